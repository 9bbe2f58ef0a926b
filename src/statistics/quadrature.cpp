#include "lusi/quadrature.h"

#include <cmath>
#include <numbers>

namespace lusi {

QuadratureRule gauss_legendre(int points, double low, double high) {
  QuadratureRule rule{std::vector<double>(points), std::vector<double>(points)};
  const double half = (high - low) / 2;
  for (int i = 0; 2 * i < points; ++i) {
    // Newton's method on the Legendre polynomial, from an asymptotic estimate of its root.
    double x = std::cos(std::numbers::pi * (i + 0.75) / (points + 0.5));
    double slope = 0;
    for (int step = 0; step < 6; ++step) {
      double value = 1;
      double previous = 0;
      for (int k = 1; k <= points; ++k) {
        const double next = ((2 * k - 1) * x * value - (k - 1) * previous) / k;
        previous = value;
        value = next;
      }
      slope = points * (x * value - previous) / (x * x - 1);
      x -= value / slope;
    }
    rule.nodes[i] = low + half * (1 - x);
    rule.nodes[points - 1 - i] = low + half * (1 + x);
    rule.weights[i] = rule.weights[points - 1 - i] = 2 * half / ((1 - x * x) * slope * slope);
  }
  return rule;
}

}  // namespace lusi
