#include "auto/ensemble_trainer.h"

#include <algorithm>
#include <cmath>

#include "auto/average.h"
#include "auto/members.h"
#include "lusi/limits.h"

namespace lusi::automatic {
namespace {

// The trees learn from all rows. The other members and the averaging use at most this many, and
// fewer if their coded features or their scores would pass these numbers of cells.
constexpr Index kMaxScoredRows = 65'536;
constexpr Index kMaxFeatureCells = 8'000'000;
constexpr Index kMaxScoreCells = 2'000'000;

Index scored_rows(const Sample& sample, Index dimension) {
  const Index by_features =
      std::max(kMaxFeatureCells, sample.cells.size()) / std::max<Index>(dimension, 1);
  const Index affordable =
      std::min({kMaxScoredRows, by_features, kMaxScoreCells / sample.outputs.cols()});
  return std::min(sample.rows(), std::max(affordable, kRegionRows));
}

Vector base_logits(const Sample& sample) {
  Vector logits(sample.base_rate.size());
  for (Index c = 0; c < logits.size(); ++c) {
    const double rate = std::clamp(sample.base_rate[c], 1e-15, 1 - 1e-15);
    logits[c] = std::log(logits.size() == 1 ? rate / (1 - rate) : rate);
  }
  return logits;
}

// Codes the columns, and returns how many rows are scored.
Index prepare(const TrainingSet& set, const Sample& sample, Ensemble& ensemble,
              const Execution& execution) {
  const Index n = std::min(sample.rows(), kMaxScoredRows);
  const Vector weights = sample.weights.head(n);
  Features features = Features::fit(set.columns, sample.cells.topRows(n), weights, execution);
  ensemble.binning = Binning::fit(set.columns, features, sample.cells);
  const Index scored = scored_rows(sample, features.dimension());
  require_memory(40.0 * scored * features.dimension(), default_memory_bytes(), "coding the columns",
                 "leave out columns, above all those with many levels");
  ensemble.cells = sample.cells.topRows(scored);
  ensemble.labels.assign(sample.labels.begin(), sample.labels.begin() + scored);
  ensemble.coding = ViewCoding::fit(std::move(features), ensemble.cells, weights, execution);
  ensemble.views = ensemble.coding.transform(ensemble.cells, execution);
  return scored;
}

}  // namespace

EnsembleFit fit_ensemble(const TrainingSet& set, const AutoOptions& options,
                         const Execution& execution) {
  require_memory(40.0 * set.rows() * std::ssize(set.classes), default_memory_bytes(),
                 "a probability for each row and class", "fit on fewer rows");
  const Sample sample(set);
  execution.report("coding columns", 0.02);
  EnsembleFit fit;
  Ensemble& ensemble = fit.ensemble;
  const Index scored = prepare(set, sample, ensemble, execution);
  fit.summary.rows = set.rows();
  fit.summary.features = std::ssize(ensemble.binning.columns);

  Families families;
  if (fit.summary.features > 0 && sample.fold_count >= 2) {
    families = fit_members(sample, ensemble, options, execution.part(0.05, 0.95));
  }
  execution.report("averaging", 0.95);
  ensemble.bias = base_logits(sample);
  Matrix logits = ensemble.bias.transpose().replicate(scored, 1);
  if (!families.empty()) {
    const Average average(families, sample, all_rows(scored), options, execution);
    logits = average.held_out_logits();
    fit.summary.members = average.keep(families, ensemble);
  }
  ensemble.drop_unused();
  fit.summary.brier = scaled_brier(logits, sample);
  fit.held_out = Matrix::Constant(set.rows(), logits.cols(), kMissing);
  for (Index i = 0; i < set.rows(); ++i) {
    const Index row = sample.row_of[i];
    if (row >= 0 && row < scored) fit.held_out.row(i) = logits.row(row);
  }
  return fit;
}

}  // namespace lusi::automatic
