// Building W.
#include "lusi/v_matrix.h"

#include <algorithm>
#include <cmath>

#include "features/sort.h"
#include "lusi/errors.h"

namespace lusi {
namespace {

// The share of the weight above each row's value, and `tie_share` of the weight level with it.
void set_sample_tails(Weighting& w, Index k, const Rows& points, const Vector& weights,
                      double tie_share) {
  const Indices& order = w.orders[k];
  const double total = weights.sum();
  double above = 0;
  for (std::size_t begin = 0, end = 0; begin < order.size(); begin = end) {
    double tied = 0;
    for (; end < order.size() && points(order[end], k) == points(order[begin], k); ++end) {
      tied += weights[order[end]];
    }
    for (std::size_t i = begin; i < end; ++i)
      w.tails(order[i], k) = (above + tie_share * tied) / total;
    above += tied;
  }
}

void set_reference_tails(Weighting& w, Index k, const Rows& points, const Rows& reference) {
  const Indices sample = sorted_rows(reference, k);
  auto next = sample.rbegin();
  for (const Index i : w.orders[k]) {
    while (next != sample.rend() && reference(*next, k) >= points(i, k)) ++next;
    w.tails(i, k) = static_cast<double>(next - sample.rbegin()) / reference.rows();
  }
}

// -|a - b| = 2 min(a, b) - a - b, and centring removes the last two terms. With v = V w / n,
// the centred matrix is V - 1 v' - v 1' + (w'v / n) 1 1'.
void centre_and_scale(Weighting& w, const Vector& weights, double tau) {
  const double n = weights.sum();
  const Vector pull = w.times(Vector::Ones(w.rows()), Execution(1)) / n;  // w_i v_i
  const double grand = pull.sum() / n;
  double trace = -n * grand;
  for (Index i = 0; i < w.rows(); ++i) trace += weights[i] * w.tails.row(i).sum();
  if (w.rows() < 2 || !(trace > 1e-14 * n * grand) || tau == 0) {
    w = Weighting::make(VMatrix::identity, RowMatrix(), weights);
    return;
  }
  const double factor = tau * n / trace;
  w.diagonal = weights;
  w.scale *= std::sqrt(factor);
  w.low_rank.resize(w.rows(), 2);
  w.low_rank.col(0) = weights;
  w.low_rank.col(1) = pull;
  w.coupling.resize(2, 2);
  w.coupling << factor * grand, -factor, -factor, 0;
}

}  // namespace

Weighting Weighting::make(VMatrix kind, const Rows& points, const Vector& weights, double tau,
                          const Rows& reference) {
  const Index n = weights.size();
  const Index d = points.cols();
  Weighting w;
  w.low_rank.resize(n, 0);
  if (kind == VMatrix::identity || d == 0) {
    w.diagonal = weights;
    return w;
  }
  w.diagonal = Vector::Zero(n);
  w.scale = weights;
  w.product = kind == VMatrix::product && d > 1;
  w.tails.resize(n, d);
  for (Index k = 0; k < d; ++k) {
    std::ranges::reverse(w.orders.emplace_back(sorted_rows(points, k)));
    if (kind == VMatrix::symmetric) {
      set_sample_tails(w, k, points, weights, 0.5);
    } else if (kind == VMatrix::empirical && reference.rows() > 0) {
      set_reference_tails(w, k, points, reference);
    } else if (kind == VMatrix::empirical) {
      set_sample_tails(w, k, points, weights, 1);
    } else {
      const double lowest = points(w.orders[k].back(), k);
      const double highest = points(w.orders[k].front(), k);
      require(lowest >= 0 && highest <= 1, "the ", names(kind)[static_cast<int>(kind)],
              " V-matrix needs values from 0 to 1, but a feature runs from ", lowest, " to ",
              highest, "; use scaling=\"auto\"");
      for (Index i = 0; i < n; ++i) w.tails(i, k) = 1 - points(i, k);
    }
  }
  if (kind == VMatrix::empirical) w.tails /= static_cast<double>(d);
  if (kind == VMatrix::symmetric) centre_and_scale(w, weights, tau);
  return w;
}

void Weighting::soften(const ConstView<>& unit_predicates, double tau) {
  const Index old_rank = low_rank.cols();
  const Index m = unit_predicates.cols();
  if (m == 0) return;
  diagonal *= 1 - tau;
  scale *= std::sqrt(1 - tau);
  low_rank.conservativeResize(rows(), old_rank + m);
  low_rank.rightCols(m) = unit_predicates;
  Matrix wider = Matrix::Identity(old_rank + m, old_rank + m) * (tau / m);
  wider.topLeftCorner(old_rank, old_rank) = coupling * (1 - tau);
  coupling = std::move(wider);
}

void Weighting::reweight(const Vector& sigma) {
  for (Index i = 0; i < rows(); ++i) {
    diagonal[i] *= sigma[i] * sigma[i];
    if (scale.size() > 0) scale[i] *= sigma[i];
    for (Index k = 0; k < low_rank.cols(); ++k) low_rank(i, k) *= sigma[i];
  }
}

void Weighting::thin(const Vector& kept) {
  const Vector thinned = diagonal.cwiseProduct(kept);
  reweight(kept);
  diagonal = thinned;
}

Vector Weighting::diagonal_entries() const {
  Vector entries = diagonal;
  for (Index i = 0; i < rows(); ++i) {
    if (scale.size() > 0) {
      entries[i] += scale[i] * scale[i] * (product ? tails.row(i).prod() : tails.row(i).sum());
    }
    for (Index k = 0; k < low_rank.cols(); ++k) {
      for (Index l = 0; l < low_rank.cols() && low_rank(i, k) != 0; ++l) {
        if (coupling(l, k) != 0) entries[i] += low_rank(i, k) * coupling(l, k) * low_rank(i, l);
      }
    }
  }
  return entries;
}

}  // namespace lusi
