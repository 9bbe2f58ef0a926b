#include "lusi/calibrator.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "calibration/curve.h"
#include "lusi/errors.h"

namespace lusi {
namespace {

constexpr double kLargestScore = 1e300;  // differences of scores must be finite

struct StoredCurve {
  std::vector<double> scores;
  std::vector<double> probabilities;

  void fields(auto&& visit) {
    visit("scores", scores);
    visit("probabilities", probabilities);
  }
};

void check_shape(const std::vector<Column>& columns, const std::vector<std::string>& classes) {
  for (const Column& column : columns) {
    require(!column.levels, "scores must be numbers, but column '", column.name, "' holds text");
  }
  if (classes.empty()) {
    require(columns.size() == 1, "there are ", columns.size(),
            " columns of scores, so the targets must be class labels");
  } else {
    require(columns.size() == classes.size() || (columns.size() == 1 && classes.size() == 2),
            "there are ", classes.size(), " classes and ", columns.size(),
            " columns of scores; give one column for each class, or one for two classes");
  }
}

void check_training_set(const TrainingSet& set) {
  for (Index i = 0; i < set.rows(); ++i) {
    const Index row = set.source_rows[i] + 1;
    require(!set.classes.empty() || (set.targets[i] >= 0 && set.targets[i] <= 1),
            "the target of row ", row, " is ", set.targets[i],
            "; targets must be class labels or between 0 and 1");
    for (Index j = 0; j < set.cells.cols(); ++j) {
      require(!std::isnan(set.cells(i, j)), "the score of row ", row, " is missing (NaN)");
      require(std::abs(set.cells(i, j)) <= kLargestScore, "the score of row ", row, " is ",
              set.cells(i, j), "; the largest size allowed is ", kLargestScore);
    }
  }
}

}  // namespace

Calibrator Calibrator::fit(const Dataset& data, const CalibratorOptions& options,
                           const Execution& execution) {
  TrainingSet set(data);
  check_shape(data.table.columns(), set.classes);
  check_training_set(set);
  // Each row is at least one case on average: weights that were scaled to add up to 1 must not
  // pass for a single case, which would leave the curve flat.
  if (const double mean = set.weights.mean(); mean < 1) set.weights /= mean;

  Calibrator model;
  model.columns = set.columns;
  model.classes = set.classes;
  const Index columns = set.cells.cols();
  model.curves_.resize(columns);
  const double operations = 1e3 * static_cast<double>((set.rows() + 1000) * columns);
  execution.sized_for(operations).parallel_for(columns, [&](Index j) {
    execution.report("calibrating", static_cast<double>(j) / columns);
    Vector indicator;
    if (columns > 1) indicator = (set.targets.array() == static_cast<double>(j)).cast<double>();
    const ScoreBins bins(set.cells, j, columns > 1 ? indicator : set.targets, set.weights);
    model.curves_[j] = calibration_curve(bins, options.monotone);
  });
  return model;
}

Matrix Calibrator::predict_cells(const Rows& cells, const Execution& /*execution*/) const {
  require(!cells.hasNaN(), "a score is missing (NaN)");
  const Index n = cells.rows();
  const Index outputs = std::max<Index>(std::ssize(classes), 1);
  Matrix probabilities(n, outputs);
  const Index first = outputs - cells.cols();
  for (Index j = 0; j < cells.cols(); ++j) {
    probabilities.col(first + j) = cells.col(j);
    const std::span<double> column(probabilities.col(first + j).data(), n);
    curves_[j].evaluate(column, column);
  }
  for (Index i = 0; outputs > 1 && i < n; ++i) {
    if (first == 1) {
      probabilities(i, 0) = 1 - probabilities(i, 1);
    } else {
      probabilities.row(i) /= probabilities.row(i).sum();
    }
  }
  return probabilities;
}

Record Calibrator::state() const {
  std::vector<StoredCurve> stored;
  stored.reserve(curves_.size());
  for (const Spline& curve : curves_) stored.push_back({curve.knots(), curve.taylor()});
  return to_record(stored);
}

void Calibrator::restore(const Record& state) {
  check_shape(columns, classes);
  curves_.clear();
  for (StoredCurve& curve : from_record<std::vector<StoredCurve>>(state, "curves")) {
    require(std::ranges::all_of(curve.probabilities, [](double p) { return p > 0 && p < 1; }),
            "a calibration curve must lie between 0 and 1");
    curves_.emplace_back(0, std::move(curve.scores), std::move(curve.probabilities));
  }
  require(curves_.size() == columns.size(), "there must be one curve for each column");
}

}  // namespace lusi
