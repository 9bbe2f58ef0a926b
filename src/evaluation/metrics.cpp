#include "lusi/metrics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>

#include "evaluation/scored_rows.h"
#include "features/sort.h"
#include "lusi/errors.h"
#include "lusi/model.h"

namespace lusi {
namespace {

using Values = std::vector<double>;

constexpr ConfidenceInterval kUndefined{kMissing, kMissing, kMissing};

ConfidenceInterval exactly(double value) { return {value, value, value}; }

ConfidenceInterval mean_loss(const ScoredRows& sample, const Values& losses) {
  return sample.positive_interval(sample.mean(losses), sample.variance(losses));
}

// One less the ratio of two mean losses on the same rows, by the delta method.
Score skill(const char* name, const ScoredRows& sample, const Values& model,
            const Values& baseline) {
  const double reference = sample.mean(baseline);
  if (reference == 0) return {name, kUndefined, kUndefined};
  const double ratio = sample.mean(model) / reference;
  Values influence(sample.size());
  for (std::size_t i = 0; i < influence.size(); ++i) {
    influence[i] = (model[i] - ratio * baseline[i]) / reference;
  }
  const ConfidenceInterval interval = sample.positive_interval(ratio, sample.variance(influence));
  return {name, {1 - ratio, 1 - interval.high, 1 - interval.low}, exactly(0)};
}

// Calls `visit` on each run of rows with equal values, in rising order.
template <typename Visit>
void for_each_tie(const Values& values, Visit visit) {
  std::vector<Keyed> sorted(values.size());
  for (Index i = 0; i < std::ssize(sorted); ++i) sorted[i] = {sort_key(values[i]), i};
  sort_by_key(sorted);
  Indices tie;
  for (std::size_t k = 0; k < sorted.size(); ++k) {
    tie.push_back(sorted[k].row);
    if (k + 1 < sorted.size() && sorted[k + 1].key == sorted[k].key) continue;
    visit(tie);
    tie.clear();
  }
}

// Numbers narrow ranges of probability in rising order: 128 for each doubling of the distance from
// 0 or 1, down to 1e-9.
std::uint16_t cell_of(double p) {
  const auto steps = [](double distance) {
    return static_cast<int>((sort_key(0.5) - sort_key(std::max(distance, 1e-9))) >> 45);
  };
  return steps(0) + (2 * static_cast<int>(p > 0.5) - 1) * steps(std::min(p, 1 - p));
}

struct Losses {
  Values brier;
  Values log;
  Values error;
};

// A single row of probabilities stands for every row.
Losses losses(const Dataset& data, const ConstView<>& probabilities, const Indices& labels) {
  const std::size_t n = labels.size();
  Losses result{squared_errors(data, probabilities), Values(n), Values(n)};
  const Indices chosen = decide(probabilities);
  for (std::size_t i = 0; i < n; ++i) {
    const Index row = probabilities.rows() == 1 ? 0 : static_cast<Index>(i);
    result.log[i] = std::abs(
        std::log(std::max(probabilities(row, labels[i]), std::numeric_limits<double>::epsilon())));
    result.error[i] = 1 - is_class(data.targets[i], chosen[row]);
  }
  return result;
}

// The area under one class's curve. Adds each row's influence on it, which is DeLong's placement
// value, centred and divided by the weight of the row's side.
double add_area(const ScoredRows& sample, const Values& scores, const Indices& labels, int label,
                double rate, Values& influence) {
  Values placement(sample.size());
  double area = 0;
  double positives_below = 0;
  double negatives_below = 0;
  for_each_tie(scores, [&](const Indices& tie) {
    std::array<double, 2> sides{};
    for (const Index i : tie) sides[labels[i] == label] += sample.weight(i);
    const auto [negatives, positives] = sides;
    const double beaten = (negatives_below + negatives / 2) / (1 - rate);
    const std::array placements{1 - (positives_below + positives / 2) / rate, beaten};
    for (const Index i : tie) placement[i] = placements[labels[i] == label];
    area += beaten * positives / rate;
    positives_below += positives;
    negatives_below += negatives;
  });
  const std::array shares{1 - rate, rate};  // looked up, since a branch could not be predicted
  for (std::size_t i = 0; i < sample.size(); ++i) {
    influence[i] += (placement[i] - area) / shares[labels[i] == label];
  }
  return area;
}

Score auc(const ScoredRows& sample, const ConstView<>& probabilities, const Indices& labels,
          const Matrix& rates) {
  std::vector<Indices> members(rates.cols());
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (sample.weight(i) > 0) members[labels[i]].push_back(static_cast<Index>(i));
  }
  if (std::ranges::count_if(members, [](const auto& rows) { return !rows.empty(); }) < 2) {
    return {"auc", kUndefined, kUndefined};
  }
  Values influence(sample.size());
  double total = 0;
  double areas = 0;
  double smallest_class = kInfinity;
  for (int c = 0; c < rates.cols(); ++c) {
    if (members[c].empty()) continue;
    smallest_class = std::min(smallest_class, sample.effective_size(members[c]));
    if (c == 0 && rates.cols() == 2) continue;  // its curve mirrors the other's
    const Values scores(probabilities.col(c).begin(), probabilities.col(c).end());
    total += add_area(sample, scores, labels, c, rates(0, c), influence);
    ++areas;
  }
  const double variance = sample.variance(influence) / (areas * areas);
  return {"auc", sample.rate_interval(total / areas, variance, smallest_class), exactly(0.5)};
}

std::vector<Score> score_probabilities(const ScoredRows& sample, const Dataset& data,
                                       const ConstView<>& probabilities) {
  const Indices labels(data.targets.begin(), data.targets.end());
  Matrix rates = Matrix::Zero(1, probabilities.cols());
  for (std::size_t i = 0; i < labels.size(); ++i) rates(0, labels[i]) += sample.weight(i);
  rates /= rates.sum();

  const Indices rows = all_rows(data.targets.size());
  const auto error_rate = [&](const Values& errors) {
    return sample.share_interval(sample.mean(errors), sample.variance(errors), rows);
  };
  const auto brier = [&](const Values& squares) {
    ConfidenceInterval interval = mean_loss(sample, squares);
    interval.high = std::min(interval.high, probabilities.cols() == 2 ? 1.0 : 2.0);
    return interval;
  };
  const Losses model = losses(data, probabilities, labels);
  const Losses baseline = losses(data, rates, labels);
  return {{"brier", brier(model.brier), brier(baseline.brier)},
          {"log_loss", mean_loss(sample, model.log), mean_loss(sample, baseline.log)},
          {"error", error_rate(model.error), error_rate(baseline.error)},
          auc(sample, probabilities, labels, rates),
          skill("skill", sample, model.brier, baseline.brier)};
}

std::vector<Score> score_numbers(const ScoredRows& sample, const ConstView<>& predictions,
                                 const Vector& targets) {
  const std::size_t n = sample.size();
  // Errors are taken in units of the largest value, so that their squares cannot overflow.
  double unit = std::numeric_limits<double>::min();
  double origin = 0;
  for (std::size_t i = 0; i < n; ++i) {
    if (sample.weight(i) == 0) continue;
    unit = std::max({unit, std::abs(targets[i]), std::abs(predictions(i, 0))});
    origin = targets[i];
  }
  double mean = origin;  // summed about a target, so that it is exact if they are all equal
  for (std::size_t i = 0; i < n; ++i) mean += sample.weight(i) * (targets[i] - origin);

  struct Errors {
    Values squared;
    ConfidenceInterval rmse;
    ConfidenceInterval mae;
  };
  const auto errors = [&](auto predict) {
    Values absolute(n);
    Values squared(n);
    for (std::size_t i = 0; i < n; ++i) {
      absolute[i] = sample.weight(i) > 0 ? std::abs(predict(i) / unit - targets[i] / unit) : 0;
      squared[i] = absolute[i] * absolute[i];
    }
    const ConfidenceInterval s = mean_loss(sample, squared);
    const ConfidenceInterval a = mean_loss(sample, absolute);
    return Errors{squared,
                  {unit * std::sqrt(s.estimate), unit * std::sqrt(s.low), unit * std::sqrt(s.high)},
                  {unit * a.estimate, unit * a.low, unit * a.high}};
  };
  const Errors model = errors([&](std::size_t i) { return predictions(i, 0); });
  const Errors baseline = errors([&](std::size_t) { return mean; });
  return {{"rmse", model.rmse, baseline.rmse},
          {"mae", model.mae, baseline.mae},
          skill("r2", sample, model.squared, baseline.squared)};
}

}  // namespace

std::vector<Score> score(const Dataset& data, const ConstView<>& predictions, double confidence) {
  const ScoredRows sample(data, confidence);
  check_predictions(data, predictions);
  if (data.classes.empty()) return score_numbers(sample, predictions, data.targets);
  return score_probabilities(sample, data, predictions);
}

std::vector<ReliabilityBin> reliability(const Dataset& data, const ConstView<>& probabilities,
                                        double confidence) {
  const ScoredRows sample(data, confidence);
  require(!data.classes.empty(), "reliability is a property of class probabilities");
  check_predictions(data, probabilities);
  const Indices chosen = probabilities.cols() == 2 ? Indices() : decide(probabilities);
  const auto shown = [&](Index i) { return chosen.empty() ? 1 : chosen[i]; };
  const auto p = [&](Index i) { return probabilities(i, shown(i)); };
  const Index n = probabilities.rows();

  // Bins of equal width are nearly empty where probabilities are rare, and bins of equal weight
  // crowd at 0 and 1. These are equal in the mean of the two scales.
  const double count = std::clamp(
      std::round(std::sqrt(static_cast<double>(sample.rows_with_weight())) / 2), 3., 15.);
  const auto last = static_cast<std::size_t>(count) - 1;
  // Ranks are taken among cells of the probability, so that nothing is sorted.
  std::vector<std::uint16_t> cells(n);
  for (Index i = 0; i < n; ++i) cells[i] = cell_of(p(i));
  const auto [lowest, highest] = std::ranges::minmax(cells);
  Values weights(highest - lowest + 1);
  Values sums(weights.size());
  for (Index i = 0; i < n; ++i) {
    weights[cells[i] - lowest] += sample.weight(i);
    sums[cells[i] - lowest] += sample.weight(i) * p(i);
  }
  std::vector<std::size_t> bin_of(weights.size());
  double below = 0;
  for (std::size_t k = 0; k < weights.size(); below += weights[k++]) {
    if (weights[k] == 0) continue;
    const double position = (below + weights[k] / 2 + sums[k] / weights[k]) / 2;
    bin_of[k] = std::min(static_cast<std::size_t>(position * count), last);
  }
  std::vector<Indices> members(last + 1);
  for (Index i = 0; i < n; ++i) {
    if (sample.weight(i) > 0) members[bin_of[cells[i] - lowest]].push_back(i);
  }

  std::vector<ReliabilityBin> bins;
  for (const Indices& rows : members) {
    if (rows.empty()) continue;
    double weight = 0;
    double predicted = 0;
    double observed = 0;
    Values influence(rows.size());  // at first, whether it happened
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const Index i = rows[k];
      influence[k] = is_class(data.targets[i], shown(i));
      weight += sample.weight(i);
      predicted += sample.weight(i) * p(i);
      observed += sample.weight(i) * influence[k];
    }
    for (double& value : influence) value = (value - observed / weight) / weight;
    bins.push_back(
        {std::ssize(rows), predicted / weight,
         sample.share_interval(observed / weight, sample.sum_of_squares(rows, influence), rows)});
  }
  return bins;
}

}  // namespace lusi
