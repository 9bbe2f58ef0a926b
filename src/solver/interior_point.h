// The problem of constraints.h on a chain, for when the fit lies on a bound over whole intervals.
// Thousands of bounds are then active, but each Newton step still costs O(n).
#pragma once

#include <span>

#include "lusi/spline.h"
#include "solver/chain.h"
#include "solver/constraints.h"

namespace lusi {

struct InteriorSolution {
  // `slackness` is the size of the last Newton step towards the optimum, in the units of f.
  ConstraintResult result;
  Vector fitted;
  Spline spline;       // goes through `fitted`
  Vector multipliers;  // mu, one for each invariant
  Vector load;         // load - A mu - nu
};

// The arguments are those of ConstraintLayer. It never finds a problem infeasible: the chain can
// take any values at the knots.
InteriorSolution solve_interior(const Chain<double>& chain, const ConstView<>& invariants,
                                std::span<const double> load, std::span<const double> origin,
                                const Limits& limits, const ConstraintOptions& options,
                                const Execution& execution);

}  // namespace lusi
