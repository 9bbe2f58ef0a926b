// From the solver's solutions, one for each output, to what a model stores.
#pragma once

#include "lusi/summary.h"
#include "solver/exact_solver.h"

namespace lusi {

// Splines are moved out of the solutions, and need no centres.
Expansion collect_functions(std::vector<Solution>& solutions, const Kernel& kernel,
                            const RowMatrix& centres);

// An expansion in the linear kernel as its slopes, which are all that it needs.
Expansion as_slopes(const Expansion& linear);

// A precomputed kernel is linear in its row, of which coefficient i belongs to columns[i].
Expansion on_columns(const Expansion& precomputed, const Indices& columns, Index dimension);

// Sets the status, the residuals and the counts.
void report_solutions(const std::vector<Solution>& solutions, double tolerance,
                      LusiSummary& summary);

}  // namespace lusi
