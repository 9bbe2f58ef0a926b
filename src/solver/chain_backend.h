// The chain back end as the trainer sees it.
#pragma once

#include "solver/chain.h"
#include "solver/problem.h"

namespace lusi {

// A Problem with one feature as the chain takes it. `steps` is filled, and must outlive the result.
ChainProblem chain_problem(const Problem& problem, std::vector<double>& steps);

}  // namespace lusi
