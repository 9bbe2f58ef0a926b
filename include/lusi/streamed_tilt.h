// The tilt of tilt.h, for rows that do not fit in memory.
#pragma once

#include <functional>

#include "lusi/tilt.h"

namespace lusi {

// Takes labelled rows and the model's probabilities for them, without any tilt.
using TakeBlock = std::function<void(const Dataset&, const Matrix&)>;

// Hands over all rows, a block at a time, and the same rows in the same order at every call.
using PredictedBlocks = std::function<void(const TakeBlock&)>;

// Makes the invariants hold on all the blocks' rows, in a few passes over them. `sample` is what
// the model was fitted on, and must have each level that an invariant is about. The invariants
// cannot state rates, since those are about a population and not about these rows.
TiltFit fit_streamed_tilt(const TiltOptions& options, const TrainingSet& sample,
                          const PredictedBlocks& blocks, const Execution& execution = Execution());

}  // namespace lusi
