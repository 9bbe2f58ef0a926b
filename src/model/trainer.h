#pragma once

#include "lusi/lusi_model.h"

namespace lusi {

// fit_lusi, for options that leave nothing to cross-validation.
LusiModel train(const Dataset& data, const LusiOptions& options, const Execution& execution);

}  // namespace lusi
