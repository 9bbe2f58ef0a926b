#include "lusi/validation.h"

#include <algorithm>

#include "features/sort.h"
#include "lusi/folds.h"
#include "lusi/tilt.h"

namespace lusi {
namespace {

constexpr Index kQuantileStrata = 10;

std::vector<int> strata_of(const TrainingSet& set) {
  std::vector<int> strata(set.rows());
  if (!set.classes.empty()) {
    std::copy(set.targets.begin(), set.targets.end(), strata.begin());
    return strata;
  }
  const Indices order = sorted_rows(RowMatrix(set.targets), 0);
  for (Index k = 1; k < set.rows(); ++k) {
    const bool tied = set.targets[order[k]] == set.targets[order[k - 1]];
    strata[order[k]] = tied ? strata[order[k - 1]] : k * kQuantileStrata / set.rows();
  }
  return strata;
}

struct Split {
  std::vector<std::int64_t> units;
  std::vector<int> folds;  // -1 for a row of zero weight
  int count = 0;
};

Split split_rows(const TrainingSet& set, Index n, const ValidationOptions& options) {
  const MergedRows merged(set.cells, set.targets, set.weights);
  const std::vector<std::uint64_t> keys(merged.merged_of.begin(), merged.merged_of.end());
  const auto units = leave_out_units(keys, {set.targets.data(), keys.size()}, set.groups);
  const std::int64_t unit_count = std::ranges::max(units) + 1;
  require(unit_count >= 2, "cross-validation has no rows to leave out: they are all identical ",
          "or in one group");
  const int count = std::min<std::int64_t>(options.folds, unit_count);
  const auto folds =
      assign_folds(units, strata_of(set), {set.weights.data(), keys.size()}, count, options.seed);
  Split split{std::vector<std::int64_t>(n, -1), std::vector<int>(n, -1), count};
  for (Index i = 0; i < set.rows(); ++i) {
    split.units[set.source_rows[i]] = units[i];
    split.folds[set.source_rows[i]] = folds[i];
  }
  return split;
}

auto fit_fold(const Dataset& data, const Indices& rows, const Trainer& train,
              const Execution& execution) {
  std::vector<bool> seen(data.classes.size());
  for (std::size_t k = 0; k < rows.size() && !seen.empty(); ++k) {
    seen[static_cast<Index>(data.targets[rows[k]])] = true;
  }
  const Index classes = std::ssize(seen);
  const Index present = std::count(seen.begin(), seen.end(), true);
  const std::shared_ptr<const Model> model = present == 1 ? nullptr : train(rows, execution);
  const double half_case = 0.5 / (rows.size() + 0.5 * (classes - present));

  Indices source(classes, -1);  // each class's column in the model's predictions
  for (Index c = 0; c < classes; ++c) {
    if (!seen[c]) continue;
    source[c] =
        model ? std::ranges::find(model->classes, data.classes[c]) - model->classes.begin() : 0;
    require(!model || source[c] < std::ssize(model->classes), "a fold's model lacks the class '",
            data.classes[c], "'");
  }
  return [=](const Table& table, const Execution& e) {
    Matrix own = model ? model->predict(table, e) : Matrix::Ones(table.rows(), 1);
    if (classes == 0) return own;
    Matrix result(table.rows(), classes);
    for (Index i = 0; i < result.rows(); ++i) {
      double total = 0;
      for (const Index column : source) total += column < 0 ? 0 : own(i, column);
      const double scale = present == classes ? 1 : (1 - half_case * (classes - present)) / total;
      for (Index c = 0; c < classes; ++c) {
        result(i, c) = source[c] < 0 ? half_case : scale * own(i, source[c]);
      }
    }
    return result;
  };
}

}  // namespace

Validation cross_validate(const Dataset& data, const Trainer& train,
                          const ValidationOptions& options, const Execution& execution) {
  const Index n = data.table.rows();
  Validation result;
  result.data = data;
  result.data.weights = Vector::Zero(n);
  result.reweighted = std::ranges::any_of(options.invariants, &Predicate::states_rates);
  Split split;
  {
    const TrainingSet set(data);  // a copy of the cells, released before the fits
    split = split_rows(set, n, options);
    const Vector weights =
        result.reweighted
            ? population_weights({options.invariants, options.delta, {}}, set, execution)
            : set.weights;
    for (Index i = 0; i < set.rows(); ++i) result.data.weights[set.source_rows[i]] = weights[i];
  }
  result.data.groups = split.units;
  result.folds = split.count;
  Index planned = 0;
  for (int fold = 0; fold < split.count && (options.complete || planned < kEnoughScoredRows);
       ++fold) {
    Indices& rows = result.held_out.emplace_back().rows;
    for (Index i = 0; i < n; ++i) {
      // No model has seen a row of zero weight, so the first can predict it.
      if (std::max(split.folds[i], 0) == fold) rows.push_back(i);
    }
    planned += std::ranges::count(split.folds, fold);
  }

  result.predictions = Matrix::Constant(n, std::max<Index>(std::ssize(data.classes), 1), kMissing);
  const auto fitted = static_cast<int>(result.held_out.size());
  for (int fold = 0; fold < fitted; ++fold) {
    const Execution part = execution.part(fold / double(fitted), (fold + 1) / double(fitted));
    part.report("cross-validating", 0);
    Indices training;
    for (Index i = 0; i < n; ++i) {
      if (split.folds[i] >= 0 && split.folds[i] != fold) training.push_back(i);
    }
    HeldOut& held = result.held_out[fold];
    held.predict = fit_fold(data, training, train, part.silent());
    const Matrix predictions = held.predict(data.table.take(held.rows), part.silent());
    for (Index k = 0; k < predictions.rows(); ++k) {
      result.predictions.row(held.rows[k]) = predictions.row(k);
    }
  }

  Dataset scored{Table(), {}, data.classes, {}, {}};
  for (Index i = 0; i < n; ++i) {
    if (split.folds[i] < 0 || split.folds[i] >= fitted) continue;
    result.scored_rows.push_back(i);
    scored.groups.push_back(split.units[i]);
  }
  scored.targets = take_rows(data.targets, result.scored_rows);
  scored.weights = take_rows(result.data.weights, result.scored_rows);
  result.scores =
      score(scored, take_rows(result.predictions, result.scored_rows), options.confidence);
  return result;
}

std::vector<int> validation_folds(const Dataset& data, const ValidationOptions& options) {
  require(options.folds >= 2, "there must be at least 2 folds, not ", options.folds);
  return split_rows(TrainingSet(data), data.table.rows(), options).folds;
}

}  // namespace lusi
