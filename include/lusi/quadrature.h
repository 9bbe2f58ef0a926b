#pragma once

#include <vector>

namespace lusi {

/// Approximates an integral by the sum of weights[i] * f(nodes[i]). The nodes ascend.
struct QuadratureRule {
  std::vector<double> nodes;
  std::vector<double> weights;
};

/// The rule on [low, high] that is exact for polynomials of degree below 2 * points.
QuadratureRule gauss_legendre(int points, double low, double high);

}  // namespace lusi
