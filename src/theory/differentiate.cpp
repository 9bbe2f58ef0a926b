// The minimiser of |f - g|^2 + gamma * integral of f''^2 is a cubic spline: the chain back end's
// fit with the INK kernel of degree 1, found in O(n) for each gamma.
#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/double_double.h"
#include "solver/chain.h"
#include "theory/checks.h"
#include "theory/regularisation.h"

namespace lusi::theory {

Tikhonov differentiate(const Vector& t, const Vector& g, const TikhonovOptions& options,
                       const Execution& execution) {
  check(options);
  const Index n = t.size();
  require(n >= 4 && g.size() == n, "t and g need one length of at least 4, not ", n, " and ",
          g.size());
  require_numbers(t, "t");
  require_numbers(g, "g");
  const double span = t[n - 1] - t[0];
  for (Index i = 1; i < n; ++i) {
    require(t[i] - t[0] > t[i - 1] - t[0], "t must increase from row to row, but does not at row ",
            i + 1);
  }
  require(span > 1e-60 && span < 1e60 && std::isfinite(g.squaredNorm()),
          "t or g is too large or small to square; rescale it");

  // The kernel's norm also counts f'(0)^2. Shrinking t to a span of 2^-50 makes that vanish beside
  // the integral, and taking out the least-squares line first saves digits.
  const double shrink = std::exp2(-50 - std::ilogb(span));
  const Vector knots = (t.array() - t[0]) * shrink;
  const Vector centred = knots.array() - knots.mean();
  Vector curve = g.array() - g.mean();
  const double slope = curve.dot(centred) / centred.squaredNorm();
  curve -= slope * centred;

  // Gamma has the unit of a cubed gap. Far below the widest one's, doubles lose the derivative.
  Vector gaps = t.tail(n - 1) - t.head(n - 1);
  std::ranges::sort(gaps);
  const double widest = std::pow(gaps[n - 2], 3);
  const double lowest = std::max(std::pow(gaps[0], 3) * 1e-12, widest * 1e-26);
  const double greatest = static_cast<double>(n) * std::pow(span, 3);
  const Vector ones = Vector::Ones(n);
  RowMatrix taylor(n + 1, 2);  // f and f' at the origin, then at the knots
  Eigen::ArrayXd left(n);      // 1 - leverage
  double smoothed_at = 0;
  const auto smooth_with = [&]<typename Real>(Chain<Real>& chain) {
    chain.factor({.knots = {knots.data(), knots.data() + n},
                  .polynomial = true,
                  .regularization = smoothed_at * std::pow(shrink, 3),
                  .diagonal = {ones.data(), ones.data() + n}});
    chain.taylor(VectorOf<Real>(curve.cast<Real>()).data(), taylor.data());
    MatrixOf<Real> diagonals(n, 3);
    chain.diagonals({&diagonals(0, 0), &diagonals(0, 1), &diagonals(0, 2)});
    for (Index i = 0; i < n; ++i) left[i] = static_cast<double>(1 - diagonals(i, 1));
  };
  Chain<double> plain;
  Chain<DoubleDouble> precise;
  const auto smooth = [&](double gamma) {
    execution.check();
    gamma = std::clamp(gamma, lowest, greatest * 1e6);
    if (std::exchange(smoothed_at, gamma) == gamma) return;
    gamma < widest * 1e-8 ? smooth_with(precise) : smooth_with(plain);
  };

  const auto fit = [&](double gamma) -> Regulariser::Fit {
    if (gamma == 0) return {0, 0, 1};
    smooth(gamma);
    // Each component of the residual takes up about two of the rows that have any.
    return {(curve - taylor.col(0).tail(n)).norm(), left.sum(),
            std::max(1.0, std::pow(left.sum(), 2) / left.square().sum() / 2)};
  };
  const auto solve = [&](double gamma) -> Regulariser::Solution {
    smooth(gamma);
    const Vector fitted = taylor.col(0).tail(n);
    return {(taylor.col(1).tail(n).array() + slope) * shrink,
            std::sqrt(std::max((curve - fitted).dot(fitted), 0.0) / smoothed_at)};
  };
  const double least = std::max(std::pow(gaps[n / 2], 3) * 1e-5, lowest);
  return regularise({n, n, least, greatest, fit, solve}, options, execution);
}

}  // namespace lusi::theory
