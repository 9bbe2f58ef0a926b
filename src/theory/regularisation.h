// Choosing gamma and tracing its path, for any way of solving a Tikhonov problem.
#pragma once

#include <functional>

#include "lusi/theory/tikhonov.h"

namespace lusi::theory {

struct Regulariser {
  struct Fit {
    double residual_norm;
    double residual_freedom;  // rows - degrees of freedom
    double components;        // about how many independent ones make up the residual
  };
  struct Solution {
    Vector values;
    double norm;
  };

  Index rows;
  Index unknowns;
  double least_gamma;  // outside these two, the solution hardly changes
  double greatest_gamma;
  std::function<Fit(double gamma)> fit;  // for any gamma from 0 to infinity, as is the next
  std::function<Solution(double gamma)> solve;
};

void check(const TikhonovOptions& options);

Tikhonov regularise(const Regulariser& problem, const TikhonovOptions& options,
                    const Execution& execution);

}  // namespace lusi::theory
