#pragma once

#include <cstdint>

namespace lusi {

double normal_cdf(double z);
/// The z with normal_cdf(z) = p, for 0 < p < 1.
double normal_quantile(double p);

/// ln B(a, b). Here and below the shapes are positive.
double log_beta(double a, double b);
/// The density of Beta(a, b), for 0 < x < 1.
double beta_pdf(double x, double a, double b);
/// The regularised incomplete beta function; 0 for x <= 0 and 1 for x >= 1.
double beta_cdf(double x, double a, double b);
/// Its logarithm, which does not underflow far in the lower tail.
double log_beta_cdf(double x, double a, double b);
/// The x with beta_cdf(x, a, b) = p, for 0 <= p <= 1.
double beta_quantile(double p, double a, double b);

/// The probability of at most `successes` in `trials` independent trials of probability p.
double binomial_cdf(std::int64_t successes, std::int64_t trials, double p);

}  // namespace lusi
