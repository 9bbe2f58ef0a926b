#include "lusi/statistics.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "lusi/distributions.h"

namespace lusi {

Description describe(std::span<const double> values) {
  const auto n = static_cast<double>(values.size());
  double mean = std::accumulate(values.begin(), values.end(), 0.0) / n;
  // A second pass removes the rounding of the first, so equal values have no spread at all.
  double excess = 0;
  for (const double value : values) excess += value - mean;
  mean += excess / n;

  double m2 = 0;
  double m3 = 0;
  double m4 = 0;
  for (const double value : values) {
    const double d = value - mean;
    m2 += d * d / n;
    m3 += d * d * d / n;
    m4 += d * d * d * d / n;
  }
  const double deviation = std::sqrt(m2 * n / (n - 1));
  return {mean, deviation, deviation / std::sqrt(n), m3 / std::pow(m2, 1.5), m4 / (m2 * m2)};
}

ConfidenceInterval mean_interval(std::span<const double> values, double confidence) {
  const Description sample = describe(values);
  const double half_width = -normal_quantile((1 - confidence) / 2) * sample.standard_error;
  return {sample.mean, sample.mean - half_width, sample.mean + half_width};
}

ConfidenceInterval median_interval(std::span<const double> values, double confidence) {
  std::vector<double> sorted(values.begin(), values.end());
  std::sort(sorted.begin(), sorted.end());
  const auto n = static_cast<std::int64_t>(sorted.size());
  const double median = (sorted[(n - 1) / 2] + sorted[n / 2]) / 2;

  // The median lies below sorted[k] if at most k values do, which has a binomial probability.
  std::int64_t covers = -1;
  std::int64_t misses = (n + 1) / 2;
  while (misses - covers > 1) {
    const std::int64_t k = (covers + misses) / 2;
    (2 * binomial_cdf(k, n, 0.5) <= 1 - confidence ? covers : misses) = k;
  }
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (covers < 0) return {median, -kInfinity, kInfinity};
  return {median, sorted[covers], sorted[n - 1 - covers]};
}

}  // namespace lusi
