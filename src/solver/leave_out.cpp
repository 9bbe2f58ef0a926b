// Dropping a set of rows from W is the same as keeping W, letting their targets move freely by a,
// and cancelling their part of the load by b. With r = f - y, both conditions are linear:
//
//     H a - Sigma b = r,     B a + H'b = W r,     on those rows,
//
// and a is then the error of the held-out prediction. For one row,
// a = (h r + Sigma W r) / (h^2 + Sigma B).
#include "solver/leave_out.h"

#include "linalg/tiled.h"

namespace lusi {
namespace {

Matrix block_errors(const LeaveOutBlock& block, const Matrix& residuals, const Matrix& weighted) {
  const Index k = residuals.rows();
  const Execution serial(1);
  Matrix system(2 * k, 2 * k);
  Matrix sides(2 * k, residuals.cols());
  for (Index i = 0; i < k; ++i) {
    for (Index j = 0; j < k; ++j) {
      system(i, j) = system(k + j, k + i) = block.h(i, j);
      system(i, k + j) = -block.sigma(i, j);
      system(k + i, j) = block.b(i, j);
    }
    sides.row(i) = residuals.row(i);
    sides.row(k + i) = weighted.row(i);
  }
  std::vector<int> pivots;
  if (!tiled::lu(system, pivots, serial)) return Matrix::Constant(k, sides.cols(), kMissing);
  tiled::lu_solve(system, pivots, blas::Op::plain, sides, serial);
  return sides.topRows(k);
}

}  // namespace

LeaveOutParts collect_parts(Index rows, std::function<LeaveOutEntry(Index, Index)> entry) {
  LeaveOutParts parts{Vector(rows), Vector(rows), Vector(rows), {}};
  for (Index i = 0; i < rows; ++i) {
    const LeaveOutEntry own = entry(i, i);
    parts.sigma[i] = own.sigma;
    parts.h[i] = own.h;
    parts.b[i] = own.b;
  }
  parts.block = [entry = std::move(entry)](const Indices& members) {
    const Index k = std::ssize(members);
    LeaveOutBlock block{Matrix(k, k), Matrix(k, k), Matrix(k, k)};
    for (Index j = 0; j < k; ++j) {
      for (Index i = 0; i < k; ++i) {
        const LeaveOutEntry pair = entry(members[i], members[j]);
        block.sigma(i, j) = pair.sigma;
        block.h(i, j) = pair.h;
        block.b(i, j) = pair.b;
      }
    }
    return block;
  };
  return parts;
}

LeaveOut leave_out(const Backend<double>& backend, const Weighting& weighting,
                   const Matrix& outputs, const std::vector<Indices>& blocks,
                   const Execution& execution) {
  const Index n = outputs.rows();
  LeaveOut result{Matrix(n, outputs.cols()), outputs, Vector(n)};
  backend.smoother().apply(weighting.times(outputs, execution), result.fitted, execution);
  const Matrix residuals = result.fitted - outputs;
  const Matrix weighted = weighting.times(residuals, execution);
  const LeaveOutParts parts = backend.leave_out_parts(execution);
  for (Index i = 0; i < n; ++i) {
    const double h = parts.h[i];
    const double sigma = parts.sigma[i];
    result.leverage[i] = 1 - h;
    for (Index c = 0; c < outputs.cols(); ++c) {
      result.held_out(i, c) +=
          (h * residuals(i, c) + sigma * weighted(i, c)) / (h * h + sigma * parts.b[i]);
    }
  }
  execution.sized_for(static_cast<double>(n) * n).parallel_for(std::ssize(blocks), [&](Index k) {
    const Indices& rows = blocks[k];
    const Matrix errors =
        block_errors(parts.block(rows), take_rows(residuals, rows), take_rows(weighted, rows));
    for (Index i = 0; i < errors.rows(); ++i)
      result.held_out.row(rows[i]) = outputs.row(rows[i]) + errors.row(i);
  });
  return result;
}

}  // namespace lusi
