// Chooses the bandwidth and gamma by leave-one-out.
#pragma once

#include "model/sample.h"
#include "solver/problem.h"

namespace lusi {

struct Tuned {
  Kernel kernel;
  double regularization = 1;
  std::optional<double> loss;  // if anything was chosen
};

// The Problem on a sample, which it borrows.
Problem problem_on(const Sample& sample, const Weighting& weighting, BackendKind backend,
                   const Kernel& kernel, double regularization);

// Predictions are truncated to [floor, ceiling] before they are scored.
Tuned tune(const Sample& sample, const LusiOptions& options, BackendKind backend, double floor,
           double ceiling, const Execution& execution);

}  // namespace lusi
