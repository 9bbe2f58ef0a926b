#include "solver/low_rank.h"

#include <algorithm>

#include "linalg/large_matrix.h"
#include "linalg/tiled.h"

namespace lusi {

using blas::Op;
using blas::Triangle;

Matrix all_features(const Basis& basis, const Rows& points, const Execution& execution) {
  Matrix features = large_matrix<double>(basis.size(), points.rows());
  basis.features(points, features, execution);
  return features;
}

Matrix weighted_gram(const Matrix& features, const Weighting& weighting,
                     const Execution& execution) {
  const Index m = features.rows();
  const Index n = features.cols();
  constexpr Index kDepth = 4096;  // rows between checks for cancellation
  Matrix gram = Matrix::Zero(m, m);
  // A product V is formed for each panel, so it gets only one.
  const Index width = weighting.product ? m : std::clamp<Index>(m / 128 * 16, 32, 192);
  execution.parallel_blocks(m, width, [&](Index first, Index size) {
    Matrix weighted = large_matrix<double>(size, n);
    weighting.multiply_on_right(features.middleRows(first, size), weighted, execution);
    for (Index i = 0; i < n; i += kDepth) {
      execution.check();
      const Index depth = std::min(kDepth, n - i);
      blas::gemm(1, features.block(first, i, m - first, depth), Op::plain,
                 weighted.middleCols(i, depth), Op::transposed, 1,
                 gram.block(first, first, m - first, size));
    }
  });
  return gram;
}

Expansion expansion_of(const Basis& basis, const Matrix& coordinates, const Execution& execution) {
  const Matrix coefficients = basis.coefficients(coordinates, execution);
  return {basis.kernel(), basis.landmarks(), coefficients.topRows(basis.rank()),
          coefficients.row(basis.rank()).transpose()};
}

std::optional<NormalEquations> NormalEquations::factor(const ConstView<>& gram, const Basis& basis,
                                                       double regularization,
                                                       const Execution& execution) {
  // The landmarks may span a constant so closely that only rounding tells it from the intercept.
  // How the two share it does not matter, so a nudge at that level may decide.
  NormalEquations equations;
  for (const double nudge : {0.0, 1e-14, 1e-12}) {
    equations.factor_ = gram;
    basis.add_penalty(regularization, equations.factor_);
    equations.factor_.diagonal() *= 1 + nudge;
    if (tiled::cholesky(equations.factor_, execution)) return equations;
  }
  return std::nullopt;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the view is written through
void NormalEquations::solve_half(View<> sides, const Execution& execution) const {
  tiled::solve(factor_, Triangle::lower, Op::plain, sides, execution);
}

Matrix NormalEquations::solve(const ConstView<>& sides, const Execution& execution) const {
  Matrix solution = sides;
  tiled::cholesky_solve(factor_, solution, execution);
  return solution;
}

Matrix LowRankSmoother::project(const ConstView<>& loads, const Execution& execution) const {
  constexpr Index kParts = 8;
  constexpr Index kRun = 64;  // rows without a load are skipped in runs of this length
  const Index part_rows = (rows() / kParts / kRun + 1) * kRun;
  std::vector<Matrix> parts(kParts, Matrix::Zero(features_.rows(), loads.cols()));
  execution.sized_for(static_cast<double>(features_.size()))
      .parallel_blocks(rows(), part_rows, [&](Index first, Index size) {
        for (Index i = first; i < first + size; i += kRun) {
          const auto run = loads.middleRows(i, std::min(kRun, first + size - i));
          if (run.isZero(0)) continue;
          blas::gemm(1, features_.middleCols(i, run.rows()), Op::plain, run, Op::plain, 1,
                     parts[first / part_rows]);
        }
      });
  for (Index k = 1; k < kParts; ++k) parts[0] += parts[k];
  return parts[0];
}

void LowRankSmoother::evaluate(const Matrix& coordinates, View<> fitted,
                               const Execution& execution) const {
  execution.sized_for(static_cast<double>(features_.size()))
      .parallel_blocks(rows(), 512, [&](Index first, Index size) {
        blas::gemm(1, features_.middleCols(first, size), Op::transposed, coordinates, Op::plain, 0,
                   fitted.middleRows(first, size));
      });
}

Function LowRankSmoother::function(const Basis& basis, const Rows& points, const Vector& w,
                                   const Vector& imbalance, const Vector& fitted,
                                   const Execution& execution) const {
  const Expansion expansion = expansion_of(basis, w, execution);
  Matrix changes(rows(), 2);
  changes.col(0).head(points_) = expansion.evaluate(points, execution) - fitted.head(points_);
  evaluate(equations_.solve(imbalance, execution), changes.col(1), execution);
  Function result{expansion.coefficients, expansion.intercepts[0]};
  if (changes.topRows(points_).allFinite())
    result.stationarity = changes.topRows(points_).cwiseAbs().maxCoeff();
  return result;
}

void LowRankSmoother::apply(const ConstView<>& loads, View<> fitted,
                            const Execution& execution) const {
  evaluate(equations_.solve(project(loads, execution), execution), fitted, execution);
}

// As products of halves the entries form a Gram matrix to the last digit, which lets the constraint
// layer tell dependent rows. It asks for its pool against the pool's newest rows.
void LowRankSmoother::entries(std::span<const Index> rows, std::span<const Index> columns,
                              View<> out, const Execution& execution) const {
  const Index count = std::ssize(rows);
  Matrix halves(features_.rows(), count);
  Index known = 0;
  for (; known < count && known_.contains(rows[known]); ++known)
    halves.col(known) = halves_.col(known_[rows[known]]);
  for (Index k = known; k < count; ++k) halves.col(k) = features_.col(rows[k]);
  equations_.solve_half(halves.rightCols(count - known), execution);
  halves_ = std::move(halves);
  known_.clear();
  for (Index k = 0; k < count; ++k) known_[rows[k]] = k;
  tiled::multiply(1, halves_, Op::transposed, halves_.rightCols(std::ssize(columns)), Op::plain, 0,
                  out, execution);
}

}  // namespace lusi
