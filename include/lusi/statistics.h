#pragma once

#include <span>

namespace lusi {

/// What independent draws say of their distribution. What they cannot say is NaN: the spread of one
/// value, the shape of equal values.
struct Description {
  double mean;
  double standard_deviation;  ///< with n - 1 in the denominator
  double standard_error;      ///< of the mean
  double skewness;            ///< m3 / m2^1.5, from central moments
  double kurtosis;            ///< m4 / m2^2, which is 3 for a normal distribution
};

Description describe(std::span<const double> values);

struct ConfidenceInterval {
  double estimate;
  double low;
  double high;

  void fields(auto&& visit) {
    visit("estimate", estimate);
    visit("low", low);
    visit("high", high);
  }
};

/// The mean, with the normal interval that covers its expectation with probability `confidence`.
ConfidenceInterval mean_interval(std::span<const double> values, double confidence);

/// The median of at least one value, with the narrowest symmetric pair of order statistics that
/// covers the true median with at least that probability, whatever the distribution. The ends are
/// infinite if there are too few values for that.
ConfidenceInterval median_interval(std::span<const double> values, double confidence);

}  // namespace lusi
