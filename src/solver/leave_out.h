// Predictions for rows that are left out, from one factorisation. They are exact for the problem
// without constraints, with K and W frozen.
#pragma once

#include "solver/problem.h"

namespace lusi {

struct LeaveOut {
  Matrix fitted;    // with every row in
  Matrix held_out;  // each row's prediction without its block
  Vector leverage;  // S_ii
};

// `blocks` lists the sets of two or more rows that go together; every other row goes alone.
// Blocks need a back end that has them.
LeaveOut leave_out(const Backend<double>& backend, const Weighting& weighting,
                   const Matrix& outputs, const std::vector<Indices>& blocks,
                   const Execution& execution);

}  // namespace lusi
