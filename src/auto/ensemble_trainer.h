// Fits every member of the automatic classifier, and averages them.
#pragma once

#include "auto/ensemble.h"
#include "lusi/auto_classifier.h"

namespace lusi::automatic {

struct EnsembleFit {
  Ensemble ensemble;
  AutoSummary summary;
  Matrix held_out;  // logits for each row of the set; NaN where a row was not scored
};

EnsembleFit fit_ensemble(const TrainingSet& set, const AutoOptions& options,
                         const Execution& execution);

}  // namespace lusi::automatic
