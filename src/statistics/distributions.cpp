#include "lusi/distributions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lusi/bisection.h"

namespace lusi {
namespace {

double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);  // std::lgamma writes to a global
}

// 1 / (1 + d1 / (1 + d2 / ...)) of the incomplete beta function, by Lentz's method. It takes
// O(sqrt(max(a, b))) terms for x < (a + 1) / (a + b + 2).
double beta_fraction(double x, double a, double b) {
  constexpr double kTiny = 1e-300;
  double value = 1;
  double upper = 1;
  double lower = 0;
  const auto append = [&](double term) {
    lower = 1 + term * lower;
    upper = 1 + term / upper;
    lower = 1 / (lower == 0 ? kTiny : lower);
    if (upper == 0) upper = kTiny;
    value *= upper * lower;
    return std::abs(upper * lower - 1);
  };
  double change = 1;
  for (std::int64_t step = 0; change > 1e-15; ++step) {
    const auto m = static_cast<double>(step);
    const double s = a + 2 * m;
    change = append(-(a + m) * (a + b + m) * x / (s * (s + 1)));
    change = std::max(change, append((m + 1) * (b - m - 1) * x / ((s + 1) * (s + 2))));
  }
  return 1 / value;
}

}  // namespace

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double normal_quantile(double p) {
  const double tail = std::min(p, 1 - p);
  const double z = least_where([&](double t) { return normal_cdf(-t) <= tail; }, 40);
  return p < 0.5 ? -z : z;
}

double log_beta(double a, double b) { return log_gamma(a) + log_gamma(b) - log_gamma(a + b); }

double beta_pdf(double x, double a, double b) {
  return std::exp((a - 1) * std::log(x) + (b - 1) * std::log1p(-x) - log_beta(a, b));
}

double log_beta_cdf(double x, double a, double b) {
  if (x <= 0) return -HUGE_VAL;
  if (x >= 1) return 0;
  const double front = a * std::log(x) + b * std::log1p(-x) - log_beta(a, b);
  if (x < (a + 1) / (a + b + 2)) return front + std::log(beta_fraction(x, a, b) / a);
  return std::log1p(-std::exp(front) * beta_fraction(1 - x, b, a) / b);
}

double beta_cdf(double x, double a, double b) { return std::exp(log_beta_cdf(x, a, b)); }

double beta_quantile(double p, double a, double b) {
  if (p >= 1) return 1;
  return least_where([&](double x) { return beta_cdf(x, a, b) >= p; }, 1);
}

double binomial_cdf(std::int64_t successes, std::int64_t trials, double p) {
  if (successes < 0) return 0;
  if (successes >= trials) return 1;
  return beta_cdf(1 - p, static_cast<double>(trials - successes),
                  static_cast<double>(successes + 1));
}

}  // namespace lusi
