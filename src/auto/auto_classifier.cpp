#include "lusi/auto_classifier.h"

#include <cmath>

#include "auto/ensemble_trainer.h"
#include "auto/stacking.h"

namespace lusi {
namespace {

using automatic::Ensemble;

constexpr double kLeastProbability = 1e-9;

Matrix class_probabilities(const Matrix& logits) {
  Matrix p = automatic::probabilities_of(logits);
  if (p.cols() == 1) {
    p.conservativeResize(Eigen::NoChange, 2);
    p.col(1) = p.col(0);
    p.col(0) = 1 - p.col(1).array();
  }
  return p.array() * (1 - kLeastProbability * p.cols()) + kLeastProbability;
}

struct Stored {
  AutoSummary summary;
  Ensemble ensemble;
  Tilt tilt;

  void fields(auto&& visit) {
    visit("summary", summary);
    visit("ensemble", ensemble);
    visit("tilt", tilt);
  }
};

}  // namespace

Matrix AutoModel::predict_cells(const Rows& cells, const Execution& execution) const {
  Matrix probabilities = class_probabilities(ensemble->logits(cells, execution));
  tilt.apply(cells, probabilities);
  return probabilities;
}

Record AutoModel::state() const {
  Record::Fields fields;
  fields.emplace_back("summary", to_record(summary));
  fields.emplace_back("ensemble", to_record(*ensemble));
  fields.emplace_back("tilt", to_record(tilt));
  return {std::move(fields)};
}

void AutoModel::restore(const Record& state) {
  auto stored = from_record<Stored>(state, "state");
  stored.ensemble.restore(columns, std::ssize(classes));
  stored.tilt.validate(columns, std::ssize(classes));
  tilt = std::move(stored.tilt);
  summary = std::move(stored.summary);
  ensemble = std::make_shared<Ensemble>(std::move(stored.ensemble));
}

AutoFit fit_auto(const Dataset& data, const AutoOptions& options, const Execution& execution) {
  require(!data.classes.empty(), "the automatic model is a classifier, but there are no classes");
  const TrainingSet set(data);
  options.tilt.check(set);
  auto fitted = automatic::fit_ensemble(set, options, execution);

  AutoFit fit;
  fit.model.columns = set.columns;
  fit.model.classes = set.classes;
  fit.model.summary = std::move(fitted.summary);
  fit.model.ensemble = std::make_shared<Ensemble>(std::move(fitted.ensemble));
  Matrix held_out = class_probabilities(fitted.held_out);
  fit.held_out = Matrix::Constant(data.table.rows(), held_out.cols(), kMissing);
  for (Index i = 0; i < set.rows(); ++i) {
    if (std::isnan(fitted.held_out(i, 0))) held_out.row(i).setConstant(kMissing);
    fit.held_out.row(set.source_rows[i]) = held_out.row(i);
  }

  const auto predict = [&](const Rows& cells) { return fit.model.predict_cells(cells, execution); };
  TiltFit tilted = fit_blended_tilt(options.tilt, set, held_out, predict, execution.part(0.97, 1));
  fit.model.tilt = std::move(tilted.tilt);
  fit.model.summary.population = tilted.population;
  fit.model.summary.invariants = std::move(tilted.invariants);
  return fit;
}

}  // namespace lusi
