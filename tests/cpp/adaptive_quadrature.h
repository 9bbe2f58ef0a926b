#pragma once

#include <cmath>
#include <functional>
#include <queue>
#include <stdexcept>

#include "lusi/quadrature.h"

namespace lusi {

// The integral of f over a finite range, by splitting where the error is largest until its
// estimate is at most tolerance * max(1, |integral|). Throws std::runtime_error if f is not finite
// or that is not reached. A jump or kink very near the end of a part can go unseen, so integrate
// between those that are known.
inline double integrate(const std::function<double(double)>& f, double low, double high,
                        double tolerance = 1e-10) {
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
