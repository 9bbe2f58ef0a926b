#pragma once

#include "lusi/options.h"
#include "lusi/record.h"

namespace lusi::study {

// A candidate's options as the trainer takes them, checked. A study may write `scaling` as
// in Python, `delta` as one number
// and `invariants` as one predicate, in its short form or as a function, and a
// `selection_threshold` turns selection on. A function's predicate is named after it and has no
// values yet.
LusiOptions trainer_options(const Record& options);

// Whether a fit that fails is repeated with kStabilisingJitter.
inline bool may_stabilise(const LusiOptions& options) {
  return options.kernel == KernelKind::rbf && options.jitter == 0 && !options.invariants.empty();
}

}  // namespace lusi::study
