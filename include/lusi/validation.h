// Scores on rows that neither the fit nor its tuning has seen.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "lusi/metrics.h"
#include "lusi/model.h"
#include "lusi/predicates.h"

namespace lusi {

struct ValidationOptions {
  int folds = 5;
  // Unless set, no more folds are fitted once kEnoughScoredRows rows are scored.
  bool complete = false;
  std::uint64_t seed = 0;
  double confidence = kDefaultConfidence;
  // The model's own. If they state a prevalence, the rows are reweighted to it before scoring,
  // since the model is then meant for that population and not for the sample.
  std::vector<Predicate> invariants;
  double delta = 0;

  void fields(auto&& visit) {
    visit("folds", folds);
    visit("complete", complete);
    visit("seed", seed);
    visit("confidence", confidence);
    visit("invariants", invariants);
    visit("delta", delta);
  }
};

inline constexpr Index kEnoughScoredRows = 5000;

// Fits a model, tuning included, to the listed rows of the Dataset.
using Trainer = std::function<std::shared_ptr<const Model>(const Indices& rows, const Execution&)>;

// Rows that a model has not seen, and that model's predictions in terms of the Dataset's classes.
struct HeldOut {
  Indices rows;
  std::function<Matrix(const Table&, const Execution&)> predict;
};

struct Validation {
  // With the weights used in scoring, and as groups the sets of rows that were left out together.
  Dataset data;
  bool reweighted = false;
  int folds = 0;
  std::vector<HeldOut> held_out;  // the folds that were fitted
  Matrix predictions;             // out of fold; NaN for the rows of other folds
  Indices scored_rows;
  std::vector<Score> scores;
};

// The folds are stratified, by class or by quantile, and keep groups and identical rows together
// (see leave_out_units). A class that a fold's training rows lack gets half a case's probability.
Validation cross_validate(const Dataset& data, const Trainer& train,
                          const ValidationOptions& options = {},
                          const Execution& execution = Execution());

// The fold in which cross_validate leaves each row out; -1 for a row of zero weight.
std::vector<int> validation_folds(const Dataset& data, const ValidationOptions& options = {});

}  // namespace lusi
