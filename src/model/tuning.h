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

// The root mean square distance between points over sqrt 2, or its counterpart for the kernel.
double natural_bandwidth(const Sample& sample, KernelKind kind);

// Whole units, in a fixed random order, until there are enough rows. Large units are thinned.
Sample subsample(const Sample& sample, Index rows);

// Predictions are truncated to [floor, ceiling] before they are scored.
Tuned tune(const Sample& sample, const LusiOptions& options, BackendKind backend, double floor,
           double ceiling, const Execution& execution);

// The same for the low-rank back end on these centres, and for a table of this total weight, of
// which the sample may be a part.
Tuned tune_low_rank(const Sample& sample, const RowMatrix& centres, double table_weight,
                    const LusiOptions& options, double floor, double ceiling,
                    const Execution& execution);

}  // namespace lusi
