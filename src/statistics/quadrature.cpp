#include "lusi/quadrature.h"

#include <cmath>
#include <cstddef>
#include <numbers>
#include <queue>
#include <stdexcept>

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

double integrate(const std::function<double(double)>& f, double low, double high,
                 double tolerance) {
  constexpr std::size_t kMaxParts = 100'000;
  static const QuadratureRule kRule = gauss_legendre(8, 0, 1);
  const auto estimate = [&](double from, double to) {
    double sum = 0;
    for (std::size_t i = 0; i < kRule.nodes.size(); ++i) {
      sum += kRule.weights[i] * f(from + (to - from) * kRule.nodes[i]);
    }
    if (!std::isfinite(sum)) throw std::runtime_error("the integrand is not finite");
    return sum * (to - from);
  };

  struct Part {
    double from, to, left, right, error;
    bool operator<(const Part& other) const { return error < other.error; }
  };
  std::priority_queue<Part> parts;
  double total = estimate(low, high);
  double error = 0;
  const auto refine = [&](double from, double to, double whole) {
    const double left = estimate(from, (from + to) / 2);
    const double right = estimate((from + to) / 2, to);
    const double change = left + right - whole;
    parts.push({from, to, left, right, std::abs(change)});
    total += change;
    error += std::abs(change);
  };

  refine(low, high, total);
  while (error > tolerance * std::fmax(1, std::abs(total))) {
    if (parts.size() >= kMaxParts) throw std::runtime_error("the integral does not converge");
    const Part worst = parts.top();
    parts.pop();
    error -= worst.error;
    refine(worst.from, (worst.from + worst.to) / 2, worst.left);
    refine((worst.from + worst.to) / 2, worst.to, worst.right);
  }
  return total;
}

}  // namespace lusi
