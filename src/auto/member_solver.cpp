// With N = W^-1 = D^-1 - U U' and G = K + gamma N, the solution is a = P y, where
//
//     P = G^-1 - z z' / 1'z,     z = G^-1 1,     c = z'y / 1'z.
//
// Refitting with a unit B dropped from K and N changes a by -P[:, B] e, where e = P[B, B]^-1 a[B],
// and leaves G[B, :] a + c = y[B] - e. Taking the part of N out of G gives the held-out values
//
//     f[B] = y[B] - e + gamma U[B] (U'a - (P U)[B]' e).
#include "auto/member_solver.h"

#include <algorithm>
#include <cmath>

#include "linalg/tiled.h"
#include "lusi/errors.h"

namespace lusi::automatic {
namespace {

using blas::Op;
using blas::Side;
using blas::Triangle;

// The intercept is free, so a constant in K changes nothing. It keeps slow subnormal numbers out.
constexpr float kOffset = 0.01F;

// U = F C^-T, where C C' = I + F'D F, by Woodbury's identity.
Matrix noise_factor(Matrix invariants, const Vector& weights) {
  Matrix weighted = invariants;
  for (Index k = 0; k < weighted.cols(); ++k) {
    for (Index i = 0; i < weighted.rows(); ++i) weighted(i, k) *= weights[i];
  }
  Matrix inner = Matrix::Identity(invariants.cols(), invariants.cols());
  blas::gemm(1, invariants, Op::transposed, weighted, Op::plain, 1, inner);
  blas::potrf(inner);
  blas::trsm(Side::right, inner, Triangle::lower, Op::transposed, invariants);
  return invariants;
}

std::vector<Indices> positions_by_unit(const Sample& sample, const Indices& rows) {
  std::vector<std::pair<std::int64_t, Index>> sorted;
  for (Index i = 0; i < std::ssize(rows); ++i) sorted.emplace_back(sample.units[rows[i]], i);
  std::ranges::sort(sorted);
  std::vector<Indices> units;
  for (std::size_t k = 0; k < sorted.size(); ++k) {
    if (k == 0 || sorted[k].first != sorted[k - 1].first) units.emplace_back();
    units.back().push_back(sorted[k].second);
  }
  return units;
}

// P[B, B], as a lower triangle, from the inverse of G's Cholesky factor.
Matrix block_of_p(const FloatMatrix& inverse, const Vector& level, const Indices& unit) {
  const Index size = std::ssize(unit);
  Matrix columns = Matrix::Zero(inverse.rows(), size);
  Matrix block(size, size);
  for (Index k = 0; k < size; ++k) {
    const Index i = unit[k];
    std::copy_n(&inverse(i, i), inverse.rows() - i, &columns(i, k));
    for (Index j = 0; j < size; ++j) block(j, k) = -level[unit[j]] * level[i];
  }
  blas::syrk(1, columns, Op::transposed, 1, block);
  return block;
}

}  // namespace

// Halving leaves nearly all the work to products, which BLAS runs fastest.
void invert_lower(View<float> t) {
  const Index n = t.rows();
  if (n <= 32) {
    blas::trtri<float>(t, Triangle::lower);
    return;
  }
  const Index top = (n / 2 + 15) / 16 * 16;
  const Index rest = n - top;
  invert_lower(t.block(0, 0, top, top));
  invert_lower(t.block(top, top, rest, rest));
  View<float> corner = t.block(top, 0, rest, top);
  blas::trmm<float>(Side::right, t.block(0, 0, top, top), Triangle::lower, Op::plain, corner);
  blas::trmm<float>(Side::left, t.block(top, top, rest, rest), Triangle::lower, Op::plain, corner);
  corner *= -1;
}

FloatMatrix lower_gram(const Kernel& kernel, const Rows& points, double variance,
                       const Execution& execution) {
  const Index n = points.rows();
  const Index panel = n > 256 ? 64 : 32;
  FloatMatrix gram(n, n);
  Matrix values(n, panel);
  const double scale = 1 / variance;
  for (Index left = 0; left < n; left += panel) {
    const Index width = std::min(panel, n - left);
    kernel_matrix(kernel, points.bottomRows(n - left), points.middleRows(left, width),
                  values.topLeftCorner(n - left, width), execution.sized_for(0));
    for (Index j = 0; j < width; ++j) {
      for (Index i = j; i < n - left; ++i) {
        gram(left + i, left + j) = static_cast<float>(values(i, j) * scale);
      }
    }
  }
  return gram;
}

MemberSolver::MemberSolver(FloatMatrix gram, const Sample& sample, const Indices& rows,
                           const Matrix& invariants)
    : gram_(std::move(gram)),
      weights_(take_rows(sample.weights, rows)),
      base_rate_(sample.base_rate),
      outputs_(sample.outputs.cols()),
      loads_(std::ssize(rows), outputs_ + invariants.cols() + 1),
      units_(positions_by_unit(sample, rows)) {
  loads_.leftCols(outputs_) = take_rows(sample.outputs, rows);
  if (invariants.cols() > 0) {
    loads_.middleCols(outputs_, invariants.cols()) = noise_factor(invariants, weights_);
  }
  loads_.col(loads_.cols() - 1).setOnes();
}

FloatMatrix MemberSolver::factor_input(double gamma) const {
  const Index n = gram_.rows();
  FloatMatrix g(n, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = j; i < n; ++i) g(i, j) = gram_(i, j) + kOffset;
    g(j, j) += static_cast<float>(gamma / weights_[j]);
  }
  if (const Index rank = loads_.cols() - outputs_ - 1; rank > 0) {
    const FloatMatrix u = loads_.middleCols(outputs_, rank).cast<float>();
    blas::syrk<float>(-gamma, u, Op::plain, 1, g);
  }
  return g;
}

std::optional<MemberSolution> MemberSolver::solve(double gamma, bool leave_out,
                                                  const Execution& execution) const {
  const Execution serial = execution.sized_for(0);
  FloatMatrix factor = factor_input(gamma);
  if (!tiled::cholesky<float>(factor, serial)) return std::nullopt;
  FloatMatrix rounded = loads_.cast<float>();
  if (leave_out) {
    invert_lower(factor);
    blas::trmm<float>(Side::left, factor, Triangle::lower, Op::plain, rounded);
    blas::trmm<float>(Side::left, factor, Triangle::lower, Op::transposed, rounded);
  } else {
    for (Index k = 0; k < rounded.cols(); k += outputs_ == 1 ? 1 : rounded.cols()) {
      tiled::cholesky_solve<float>(
          factor, rounded.middleCols(k, outputs_ == 1 ? 1 : rounded.cols()), serial);
    }
  }

  Matrix solved = rounded.cast<double>();
  const Vector z = solved.col(solved.cols() - 1);
  const double mass = z.sum();
  if (!(mass > 0) || !std::isfinite(solved.sum())) return std::nullopt;
  MemberSolution solution;
  solution.intercepts.resize(outputs_);
  for (Index k = 0; k + 1 < solved.cols(); ++k) {
    const double intercept = solved.col(k).sum() / mass;
    solved.col(k) -= intercept * z;
    if (k < outputs_) solution.intercepts[k] = intercept;
  }
  solution.coefficients = solved.leftCols(outputs_);
  if (leave_out) hold_out(gamma, factor, solved, z / std::sqrt(mass), solution);
  return solution;
}

MemberSolution MemberSolver::solve_at_least(double gamma, bool leave_out,
                                            const Execution& execution) const {
  for (int attempt = 0; attempt < 20; ++attempt, gamma *= 10) {
    if (auto solution = solve(gamma, leave_out, execution)) return std::move(*solution);
  }
  throw Error("a member's kernel matrix could not be factorised");
}

// `solved` holds P times the loads, and P = inverse' inverse - level level'.
void MemberSolver::hold_out(double gamma, const FloatMatrix& inverse, const Matrix& solved,
                            const Vector& level, MemberSolution& solution) const {
  const Index n = inverse.rows();
  const Index rank = loads_.cols() - outputs_ - 1;
  const auto u = loads_.middleCols(outputs_, rank);
  const auto pu = solved.middleCols(outputs_, rank);
  const Matrix& a = solution.coefficients;
  Matrix ua(rank, outputs_);
  Matrix& held_out = solution.held_out = loads_.leftCols(outputs_);
  if (rank > 0) {
    blas::gemm(1, u, Op::transposed, a, Op::plain, 0, ua);
    blas::gemm(gamma, u, Op::plain, ua, Op::plain, 1, held_out);
  }

  Vector diagonal(n);
  for (Index i = 0; i < n; ++i) {
    diagonal[i] = inverse.col(i).tail(n - i).squaredNorm() - level[i] * level[i];
  }
  for (const Indices& unit : units_) {
    const Index size = std::ssize(unit);
    bool solvable = size < n && diagonal[unit[0]] > 0;
    if (solvable && size == 1) {
      const Index i = unit[0];
      const double factor = (1 + gamma * u.row(i).dot(pu.row(i))) / diagonal[i];
      for (Index c = 0; c < outputs_; ++c) held_out(i, c) -= factor * a(i, c);
      continue;
    }
    Matrix block = block_of_p(inverse, level, unit);
    solvable = solvable && blas::potrf(block);
    Matrix e = take_rows(a, unit);
    if (solvable) {
      blas::trsm(Side::left, block, Triangle::lower, Op::plain, e);
      blas::trsm(Side::left, block, Triangle::lower, Op::transposed, e);
    }
    if (solvable && rank > 0) {
      Matrix pue(rank, outputs_);
      blas::gemm(1, take_rows(pu, unit), Op::transposed, e, Op::plain, 0, pue);
      blas::gemm(gamma, take_rows(u, unit), Op::plain, pue, Op::plain, 1, e);
    }
    for (Index k = 0; k < size; ++k) {
      for (Index c = 0; c < outputs_; ++c) {
        held_out(unit[k], c) = solvable ? held_out(unit[k], c) - e(k, c) : base_rate_[c];
      }
    }
  }

  // The profile likelihood's slope in gamma has the sign of n a'N a / y'a - trace(P N).
  double trace = 0;
  double misfit = -ua.squaredNorm();
  double energy = 0;
  for (Index i = 0; i < n; ++i) {
    trace += diagonal[i] / weights_[i] - u.row(i).dot(pu.row(i));
    misfit += a.row(i).squaredNorm() / weights_[i];
    energy += a.row(i).dot(loads_.row(i).head(outputs_));
  }
  solution.wants_more_regularization = static_cast<double>(n - 1) * misfit > trace * energy;
}

}  // namespace lusi::automatic
