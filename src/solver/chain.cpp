#include "solver/chain.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "linalg/arrays.h"
#include "linalg/double_double.h"
#include "lusi/errors.h"
#include "solver/chain_recursion.h"

namespace lusi {
namespace {

struct ExtendedLane {
  using Real = DoubleDouble;
  static constexpr int kCount = 1;
};

template <typename Real>
ChainKernels<Real> find_kernels(int degree, bool cumulated) {
  if constexpr (std::is_same_v<Real, double>) {
    return simd::dispatch([&](auto isa) { return chain_kernels<isa()>(degree, cumulated); });
  } else {
    return chain::kernels_for<ExtendedLane>(degree, cumulated);
  }
}

template <typename Real>
Real* at_least(std::vector<Real>& buffer, Index size) {
  if (std::ssize(buffer) < size) buffer.resize(size);
  return buffer.data();
}

[[noreturn]] void throw_free_intercept() {
  throw InputError("the V-matrix gives a constant no weight, so the intercept is undetermined");
}

// right <- matrix^-1 right for k by k matrices stored by rows, by Gauss-Jordan with row pivoting.
template <typename Real>
void divide(Real* matrix, Real* right, Index k) {
  const auto size = [&](Index i, Index j) {
    return std::abs(static_cast<double>(matrix[i * k + j]));
  };
  for (Index j = 0; j < k; ++j) {
    Index pivot = j;
    for (Index i = j + 1; i < k; ++i) pivot = size(i, j) > size(pivot, j) ? i : pivot;
    if (!(size(pivot, j) > 0)) throw_free_intercept();
    const Real inverse = 1 / matrix[pivot * k + j];
    for (Real* side : {right, matrix}) {
      for (Index m = 0; m < k; ++m) {
        std::swap(side[pivot * k + m], side[j * k + m]);
        side[j * k + m] = side[j * k + m] * inverse;
      }
    }
    for (Index i = 0; i < k; ++i) {
      if (i == j) continue;
      const Real multiple = matrix[i * k + j];
      for (Real* side : {right, matrix}) {
        for (Index m = 0; m < k; ++m) side[i * k + m] -= multiple * side[j * k + m];
      }
    }
  }
}

}  // namespace

template <typename Real>
void Chain<Real>::factor(const ChainProblem& problem) {
  degree_ = problem.degree;
  kernels_ = find_kernels<Real>(degree_, !problem.steps.empty());
  arrays_ = {.n = std::ssize(problem.knots),
             .knots = problem.knots.data(),
             .scale = problem.scale.data(),
             .steps = problem.steps.empty() ? nullptr : problem.steps.data(),
             .polynomial = problem.polynomial,
             .regularization = problem.regularization};
  diagonal_.assign(problem.diagonal.begin(), problem.diagonal.end());
  diagonal_.resize(rows(), 0);
  rank_ = problem.low_rank.size() / rows();
  low_rank_.assign(problem.low_rank.begin(), problem.low_rank.end());
  coupling_.assign(problem.coupling.begin(), problem.coupling.end());
  factor_links();
  factor_low_rank();
}

template <typename Real>
void Chain<Real>::factor_links() {
  arrays_.diagonal = diagonal_.data();
  arrays_.links = at_least(links_, (rows() + 1) * kernels_.link_size);
  const auto curvature = static_cast<double>(kernels_.factor(arrays_));
  if (!std::isfinite(curvature)) {
    throw InputError("the INK kernel overflows on these values; scale the feature");
  }
  if (curvature > 0) return;
  if (rank_ == 0) throw_free_intercept();

  // Only the low-rank term holds the intercept. Lend the rest a unit weight at the first knot, and
  // take it back with one more column.
  diagonal_[0] += 1;
  low_rank_.resize((rank_ + 1) * rows(), 0);
  low_rank_[rank_ * rows()] = 1;
  for (Index row = rank_; row > 0; --row) {
    coupling_.insert(coupling_.begin() + row * rank_, 0);
  }
  ++rank_;
  coupling_.resize(rank_ * rank_, 0);
  coupling_.back() = -1;
  factor_links();
}

template <typename Real>
void Chain<Real>::factor_low_rank() {
  if (rank_ == 0) return;
  const Index n = rows();
  responses_.resize(low_rank_.size());
  solve_without_low_rank(rank_, low_rank_.data(), n, responses_.data(), n);
  Real* capacitance = at_least(scratch_, rank_ * rank_);
  Real* column = at_least(projections_, rank_);
  for (Index j = 0; j < rank_; ++j) {
    for (Index i = 0; i < rank_; ++i) column[i] = dot(&low_rank_[i * n], &responses_[j * n], n);
    for (Index i = 0; i < rank_; ++i) {
      capacitance[i * rank_ + j] =
          Real(i == j ? 1.0 : 0.0) + dot(&coupling_[i * rank_], column, rank_);
    }
  }
  correction_ = coupling_;
  divide(capacitance, correction_.data(), rank_);
}

template <typename Real>
void Chain<Real>::add_low_rank(double sign, const std::vector<Real>& left,
                               const std::vector<Real>& middle, const std::vector<Real>& right,
                               const Real* source, Real* target) const {
  const Index n = rows();
  Real* projections = at_least(projections_, rank_);
  for (Index j = 0; j < rank_; ++j) projections[j] = dot(&right[j * n], source, n);
  for (Index j = 0; j < rank_; ++j) {
    const Real amount = Real(sign) * dot(&middle[j * rank_], projections, rank_);
    for (Index i = 0; i < n; ++i) target[i] += amount * left[j * n + i];
  }
}

template <typename Real>
void Chain<Real>::solve_without_low_rank(Index count, const Real* loads, Index load_stride,
                                         Real* fits, Index fit_stride) const {
  const Index lanes = count > 1 ? kernels_.lanes : 1;
  Real* scratch = at_least(scratch_, (rows() + 1) * kernels_.solve_scratch * lanes);
  for (Index done = 0; done < count; done += lanes) {
    kernels_.solve(arrays_, std::min(lanes, count - done), loads + done * load_stride, load_stride,
                   fits + done * fit_stride, fit_stride, scratch);
  }
}

template <typename Real>
void Chain<Real>::solve(Index count, const Real* loads, Index load_stride, Real* fits,
                        Index fit_stride) const {
  solve_without_low_rank(count, loads, load_stride, fits, fit_stride);
  for (Index k = 0; rank_ > 0 && k < count; ++k) {
    add_low_rank(-1, responses_, correction_, low_rank_, fits + k * fit_stride,
                 fits + k * fit_stride);
  }
}

template <typename Real>
void Chain<Real>::solve(const Real* loads, Real* fits, Index count) const {
  solve(count, loads, rows(), fits, rows());
}

template <typename Real>
void Chain<Real>::apply(const ConstView<Real>& loads, View<Real> fitted,
                        const Execution& /*execution*/) const {
  solve(loads.cols(), loads.data(), loads.outerStride(), fitted.data(), fitted.outerStride());
}

template <typename Real>
void Chain<Real>::unit_responses(std::span<const Index> rows, View<Real> responses,
                                 const Execution& /*execution*/) const {
  responses.setZero();
  for (Index j = 0; j < responses.cols(); ++j) responses(rows[j], j) = 1;
  const Index stride = responses.outerStride();
  solve(responses.cols(), responses.data(), stride, responses.data(), stride);
}

template <typename Real>
void Chain<Real>::factor_stiffened(const Chain& base, const Real* extra) {
  degree_ = base.degree_;
  kernels_ = base.kernels_;
  arrays_ = base.arrays_;
  diagonal_.resize(rows());
  for (Index i = 0; i < rows(); ++i) diagonal_[i] = base.diagonal_[i] + extra[i];
  rank_ = base.rank_;
  low_rank_ = base.low_rank_;
  coupling_ = base.coupling_;
  factor_links();
  factor_low_rank();
}

template <typename Real>
void Chain<Real>::multiply_without_low_rank(const Real* vector, Real* product) const {
  const Index n = rows();
  if (arrays_.steps == nullptr) {
    for (Index i = 0; i < n; ++i) product[i] = diagonal_[i] * vector[i];
    return;
  }
  Real sum = 0;
  for (Index i = 0; i < n; ++i) product[i] = sum += Real(arrays_.scale[i]) * vector[i];
  sum = 0;
  for (Index i = n; i-- > 0;) {
    sum += Real(arrays_.steps[i]) * product[i];
    product[i] = diagonal_[i] * vector[i] + Real(arrays_.scale[i]) * sum;
  }
}

template <typename Real>
void Chain<Real>::multiply(const Real* vector, Real* product) const {
  multiply_without_low_rank(vector, product);
  add_low_rank(1, low_rank_, coupling_, low_rank_, vector, product);
}

template <typename Real>
void Chain<Real>::taylor(const Real* load, double* taylor) const {
  const Index n = rows();
  const Index width = (n + 1) * kernels_.solve_scratch;
  Real* scratch = at_least(scratch_, width + n);
  if (rank_ > 0) {
    Real* corrected = scratch + width;
    std::copy_n(load, n, corrected);
    add_low_rank(-1, low_rank_, correction_, responses_, load, corrected);
    load = corrected;
  }
  kernels_.taylor(arrays_, load, taylor, scratch);
}

template <typename Real>
Spline Chain<Real>::spline(const Real* load) const {
  std::vector<double> coefficients((rows() + 1) * (degree_ + 1));
  taylor(load, coefficients.data());
  return spline_of(std::move(coefficients));
}

template <typename Real>
Spline Chain<Real>::spline_of(std::vector<double> coefficients) const {
  std::vector<double> knots;
  knots.reserve(rows() + 1);
  if (arrays_.knots[0] > 0) {
    knots.push_back(0);
  } else {
    coefficients.erase(coefficients.begin(), coefficients.begin() + degree_ + 1);
  }
  knots.insert(knots.end(), arrays_.knots, arrays_.knots + rows());
  return {degree_, std::move(knots), std::move(coefficients)};
}

// K alpha at x is the integral up to x of (x - t)^r g(t), where g(t) adds alpha_j (x_j - t)^r over
// the knots beyond t. A backward pass gathers the moments of alpha that give g, and a forward pass
// integrates the Taylor coefficients of K alpha.
template <typename Real>
template <int kDegree>
void Chain<Real>::multiply_by_kernel(Real* vector) const {
  if constexpr (kDegree < Spline::kMaxDegree) {
    if (degree_ > kDegree) return multiply_by_kernel<kDegree + 1>(vector);
  }
  constexpr int kMost = Spline::kMaxDegree + 1;
  constexpr double kBinomial[kMost][kMost] = {{1}, {1, 1}, {1, 2, 1}, {1, 3, 3, 1}};
  constexpr int r = kDegree;
  const auto gap = [&](Index i) {
    return Real(arrays_.knots[i]) - (i > 0 ? arrays_.knots[i - 1] : 0);
  };

  Real* moments = at_least(scratch_, rows() * (r + 1));
  Real moment[kMost] = {};  // the sum of alpha_j (x_j - x_i)^k over j >= i
  for (Index i = rows(); i-- > 0;) {
    moment[0] += vector[i];
    for (int k = 0; k <= r; ++k) moments[i * (r + 1) + k] = moment[k];
    const Real h = gap(i);
    for (int pass = 0; pass < r; ++pass) {
      for (int k = r; k > pass; --k) moment[k] += h * moment[k - 1];
    }
  }

  Real factors[kMost][kMost];
  Real z[kMost] = {};
  for (int j = 0; j <= r; ++j) {
    for (int k = 0; k <= r; ++k)
      factors[j][k] = Real(kBinomial[r][j] * kBinomial[r][k]) / (2 * r - j - k + 1);
    if (arrays_.polynomial) z[j] = moment[j];
  }
  for (Index i = 0; i < rows(); ++i) {
    Real power[2 * kMost] = {1, gap(i)};
    for (int k = 2; k <= 2 * r + 1; ++k) power[k] = power[k - 1] * power[1];
    for (int pass = 0; pass < r; ++pass) {
      for (int j = r - 1; j >= pass; --j) z[j] += power[1] * z[j + 1];
    }
    for (int j = 0; j <= r; ++j) {
      for (int k = 0; k <= r; ++k) {
        z[j] += factors[j][k] * power[2 * r - j - k + 1] * moments[i * (r + 1) + k];
      }
    }
    vector[i] = z[0];
  }
}

// The gap e = K alpha - f magnifies an error in f by K W / gamma. Since Sigma (W K + gamma) alpha
// is K alpha when alpha adds up to zero, e - Sigma W e undoes that, and is the error itself.
template <typename Real>
double Chain<Real>::stationarity(const Real* load, const Real* fitted) const {
  const Index n = rows();
  std::vector<Real> gap(n);
  multiply(fitted, gap.data());
  Real unbalanced = 0;
  for (Index i = 0; i < n; ++i) unbalanced += gap[i] = load[i] - gap[i];
  gap[0] -= unbalanced;
  multiply_by_kernel(gap.data());
  const Real softness = 1 / arrays_.regularization;
  for (Index i = 0; i < n; ++i) gap[i] = gap[i] * softness - fitted[i];

  std::vector<Real> smooth(n);
  multiply(gap.data(), smooth.data());
  smooth[0] -= unbalanced;
  solve(smooth.data(), smooth.data(), 1);
  double largest = 0;
  for (Index i = 0; i < n; ++i) {
    const double error = std::abs(static_cast<double>(gap[i] - smooth[i]));
    largest = std::isnan(error) ? kInfinity : std::max(largest, error);
  }
  return largest;
}

// With Y = U - W_0 Z, the low-rank term gives S = S_0 + Z M Y' and B = B_0 + Y M Y'.
template <typename Real>
void Chain<Real>::diagonals(const ChainDiagonals<Real>& out) const {
  const Index n = rows();
  kernels_.diagonals(arrays_, out, at_least(scratch_, n * kernels_.diagonals_scratch));
  const Real* z = responses_.data();
  Real* y = at_least(scratch_, rank_ * n);
  for (Index j = 0; j < rank_; ++j) multiply_without_low_rank(z + j * n, y + j * n);
  for (Index i = 0; i < rank_ * n; ++i) y[i] = low_rank_[i] - y[i];
  for (Index j = 0; j < rank_; ++j) {
    for (Index k = 0; k < rank_; ++k) {
      const Real m = correction_[j * rank_ + k];
      for (Index i = 0; i < n; ++i) {
        out.sigma[i] -= z[j * n + i] * m * z[k * n + i];
        out.smoother[i] += z[j * n + i] * m * y[k * n + i];
        out.remainder[i] += y[j * n + i] * m * y[k * n + i];
      }
    }
  }
}

template class Chain<double>;
template class Chain<DoubleDouble>;

}  // namespace lusi
