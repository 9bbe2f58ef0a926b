// The two counts of labellings that have no closed form. Both take distinct points.
#pragma once

#include "lusi/execution.h"
#include "lusi/matrix.h"
#include "lusi/theory/capacity.h"
#include "theory/checks.h"

namespace lusi::theory {

// One of `samples` counts that share kMaxCountingSteps.
struct CountingJob {
  const Execution& execution;
  double samples = 1;

  // Refuses a count of that many steps, or gives the threads that it deserves.
  Execution admit(double steps) const {
    require_steps(
        steps * samples, kMaxCountingSteps,
        samples > 1 ? "use fewer rows, features or repetitions" : "use fewer rows or features");
    return execution.sized_for(steps);
  }
};

// C(n, 0) + ... + C(n, k): exact below 2^53, and infinite past the range of a double.
double binomial_sum(double n, double k);

// The number of monomials of total degree at most `degree`.
double monomial_count(Index features, int degree);

double count_box_labellings(const RowMatrix& points, const CountingJob& job);
double count_polynomial_labellings(const RowMatrix& points, int degree, const CountingJob& job);

}  // namespace lusi::theory
