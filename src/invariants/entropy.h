#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "lusi/execution.h"

namespace lusi {

// Probability distributions of `outcomes` cells each. Cell c belongs to distribution c / outcomes,
// and its mass is its probability times the mass of that distribution.
struct Distributions {
  std::size_t outcomes = 0;
  std::vector<double> masses;      // one for each distribution
  std::vector<double> log_priors;  // one for each cell, finite, up to a constant per distribution
};

// |sum over k of values[k] * (mass of cells[k]) - target| <= width
struct MomentConstraint {
  std::vector<std::size_t> cells;
  std::vector<double> values;
  double target = 0;
  double width = 0;
};

struct EntropyProjection {
  std::vector<double> multipliers;    // one for each constraint
  std::vector<double> probabilities;  // one for each cell
};

// The distributions nearest to the priors in relative entropy that meet the constraints, to about
// 1e-10 in the mean. They are prior * exp(sum of multiplier * value), normalised. There are none if
// the constraints contradict each other or force some probability to 0.
std::optional<EntropyProjection> project(const Distributions& priors,
                                         std::span<const MomentConstraint> constraints,
                                         const Execution& execution);

}  // namespace lusi
