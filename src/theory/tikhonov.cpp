// In the basis of A's singular vectors, each gamma costs O(rank).
#include "lusi/theory/tikhonov.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "linalg/blas.h"
#include "lusi/limits.h"
#include "theory/checks.h"
#include "theory/low_rank_svd.h"
#include "theory/regularisation.h"

namespace lusi::theory {

Tikhonov tikhonov(const Rows& a, const Vector& g, const TikhonovOptions& options,
                  const Execution& execution) {
  check(options);
  const auto cells = static_cast<double>(a.size());
  const auto [shorter, longer] = std::minmax({a.rows(), a.cols()});
  constexpr auto kAdvice = "discretise more coarsely";
  require_steps(cells * static_cast<double>(shorter), kMaxDecompositionSteps, kAdvice);
  require_memory(40 * cells, default_memory_bytes(), "the decomposition", kAdvice);
  require_numbers(a, "A");
  require(g.size() == a.rows(), "A has ", a.rows(), " rows, but g has ", g.size());
  require_numbers(g, "g");
  const double largest = a.cwiseAbs().maxCoeff();
  require(largest > 1e-120 && largest < 1e120 && std::isfinite(g.squaredNorm()),
          "the problem is zero, or too large or small to square; rescale it");

  Matrix matrix = a;
  std::optional<blas::Svd> leading = low_rank_svd(matrix, execution);
  const blas::Svd svd = leading ? std::move(*leading) : blas::svd(std::move(matrix));
  const Index rank = numerical_rank(svd.values, longer);
  const Eigen::ArrayXd squares = svd.values.head(rank).array().square();
  const Eigen::ArrayXd along = svd.u.leftCols(rank).transpose() * g;
  const auto spare = static_cast<double>(a.rows() - rank);
  const double outside = spare > 0 ? (g - svd.u.leftCols(rank) * along.matrix()).squaredNorm() : 0;

  const auto fit = [&](double gamma) -> Regulariser::Fit {
    const Eigen::ArrayXd left = 1 / (1 + squares / gamma);  // of each component, in the residual
    return {std::sqrt(outside + (left * along).square().sum()), spare + left.sum(),
            std::pow(spare + left.square().sum(), 2) / (spare + left.square().square().sum())};
  };
  const auto solve = [&](double gamma) -> Regulariser::Solution {
    const Vector coordinates = squares.sqrt() / (squares + gamma) * along;
    return {svd.vt.topRows(rank).transpose() * coordinates, coordinates.norm()};
  };
  // Rows to spare show how small the noise is, and it may call for far less than any square.
  const double least = squares.minCoeff() * (spare > 0 && rank == shorter ? 1e-12 : 1e-5);
  Tikhonov result = regularise({a.rows(), a.cols(), least, squares.maxCoeff() * 1e3, fit, solve},
                               options, execution);
  result.singular_values = svd.values.head(rank);
  return result;
}

}  // namespace lusi::theory
