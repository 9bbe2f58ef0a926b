// Fits the members of the automatic classifier.
#pragma once

#include <memory>
#include <vector>

#include "auto/ensemble.h"
#include "auto/family.h"
#include "auto/sample.h"
#include "lusi/auto_classifier.h"

namespace lusi::automatic {

// `ensemble` comes with its coding, views and binning, and gets its partition here. It and the
// sample must outlive the families.
Families fit_members(const Sample& sample, Ensemble& ensemble, const AutoOptions& options,
                     const Execution& execution);

}  // namespace lusi::automatic
