#pragma once

#include <vector>

#include "study/piecewise_cubic.h"

namespace lusi::study {

// The two risks of an estimate f of the conditional probability, truncated to [0, 1].
struct Risks {
  double l2;     // the L2 distance to the true probability, in Lebesgue measure
  double error;  // the probability that the decision f > 1/2 is wrong
};

// Integrates the risks on [0, 1] piece by piece, in closed form.
class ExactScores {
 public:
  // `probability` is P(y = 1 | x), within [0, 1], and `cdf` the distribution function of x.
  ExactScores(PiecewiseCubic probability, PiecewiseCubic cdf);

  Risks operator()(const PiecewiseCubic& f) const;

 private:
  // The integral of (1 - 2 probability) d cdf: what deciding 1 instead of 0 adds to the error.
  double cost_up_to(double x) const;
  double cost_within(double start, double end) const;

  PiecewiseCubic probability_;
  PiecewiseCubic cdf_;
  std::vector<double> breaks_;  // of both functions
  std::vector<double> costs_;   // cost_up_to at each of them
};

}  // namespace lusi::study
