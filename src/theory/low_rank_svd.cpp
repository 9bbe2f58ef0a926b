// Random combinations of a's columns span its range once some of them depend on the others.
#include "theory/low_rank_svd.h"

#include <algorithm>
#include <limits>

#include "linalg/tiled.h"
#include "lusi/random.h"

namespace lusi::theory {

std::optional<blas::Svd> low_rank_svd(const Matrix& a, const Execution& execution) {
  constexpr Index kSpare = 16;
  const auto product = [&](const Matrix& left, blas::Op op, const Matrix& right) {
    Matrix result(op == blas::Op::plain ? left.rows() : left.cols(), right.cols());
    const auto operations = static_cast<double>(left.size() * right.cols());
    tiled::multiply(1, left, op, right, blas::Op::plain, 0, result,
                    execution.sized_for(operations));
    return result;
  };
  const auto [shorter, longer] = std::minmax({a.rows(), a.cols()});
  Random random{0};
  for (Index width = 64; 8 * width <= shorter; width *= 3) {
    const Matrix mix = Matrix::NullaryExpr(a.cols(), width, [&] { return random.uniform() - 0.5; });
    const blas::Svd range = blas::svd(product(a, blas::Op::plain, mix));
    // The sketch's values scatter about a's, so it is held to a finer rounding.
    if (numerical_rank(range.values, longer / 16) > width - kSpare) continue;
    blas::Svd svd = blas::svd(product(range.u, blas::Op::transposed, a));
    svd.u = product(range.u, blas::Op::plain, svd.u);
    return svd;
  }
  return std::nullopt;
}

Index numerical_rank(const Vector& values, Index size) {
  const double rounding = static_cast<double>(size) * std::numeric_limits<double>::epsilon();
  return (values.array() > values[0] * rounding).count();
}

}  // namespace lusi::theory
