#pragma once

#include <functional>
#include <vector>

namespace lusi {

/// Approximates an integral by the sum of weights[i] * f(nodes[i]). The nodes ascend.
struct QuadratureRule {
  std::vector<double> nodes;
  std::vector<double> weights;
};

/// The rule on [low, high] that is exact for polynomials of degree below 2 * points.
QuadratureRule gauss_legendre(int points, double low, double high);

/// The integral of f over a finite range, by splitting where the error is largest until its
/// estimate is at most tolerance * max(1, |integral|). Throws std::runtime_error if f is not finite
/// or that is not reached. A jump or kink very near the end of a part can go unseen, so integrate
/// between those that are known.
double integrate(const std::function<double(double)>& f, double low, double high,
                 double tolerance = 1e-10);

}  // namespace lusi
