#include "evaluation/scored_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "lusi/distributions.h"
#include "lusi/errors.h"

namespace lusi {
namespace {

constexpr double kSumTolerance = 1e-3;  // leaves room for probabilities read back from text

// t^2 / (freedom + t^2) follows Beta(1/2, freedom / 2).
double student_critical_value(double confidence, double freedom) {
  if (freedom < 1) return kMissing;
  const double x = beta_quantile(confidence, 0.5, freedom / 2);
  return std::sqrt(freedom * x / (1 - x));
}

}  // namespace

void check_predictions(const Dataset& data, const ConstView<>& predictions) {
  const Index columns = std::max<Index>(std::ssize(data.classes), 1);
  require(data.classes.size() != 1, "there must be at least two classes");
  require(predictions.rows() == data.targets.size(), "there are ", data.targets.size(),
          " targets but ", predictions.rows(), " predictions");
  require(predictions.cols() == columns, "the predictions have ", predictions.cols(),
          " columns, and ", columns, " are needed");
  for (Index i = 0; i < predictions.rows(); ++i) {
    double sum = 0;
    double least = 0;
    for (Index c = 0; c < columns; ++c) {
      sum += predictions(i, c);
      least = std::min(least, predictions(i, c));
    }
    require(std::isfinite(sum), "the prediction for row ", i + 1, " is not finite");
    require(data.classes.empty() || (least == 0 && std::abs(sum - 1) <= kSumTolerance),
            "the probabilities of row ", i + 1, " must lie between 0 and 1 and sum to 1");
  }
}

std::vector<double> squared_errors(const Dataset& data, const ConstView<>& predictions) {
  std::vector<double> errors(data.targets.size());
  const double scale = data.classes.size() == 2 ? 0.5 : 1.0;
  for (Index c = 0; c < predictions.cols(); ++c) {
    for (Index i = 0; i < std::ssize(errors); ++i) {
      const double truth = data.classes.empty() ? data.targets[i] : is_class(data.targets[i], c);
      const double residual = predictions(predictions.rows() == 1 ? 0 : i, c) - truth;
      errors[i] += scale * residual * residual;
    }
  }
  return errors;
}

ScoredRows::ScoredRows(const Dataset& data, double confidence)
    : weights_(data.targets.size(), 1.0) {
  const std::size_t rows = size();
  require(rows > 0, "there are no rows to score");
  require(confidence > 0 && confidence < 1, "confidence is ", confidence,
          " but must lie strictly between 0 and 1");
  if (data.weights.size() > 0) weights_.assign(data.weights.begin(), data.weights.end());
  require(size() == rows && (data.groups.empty() || data.groups.size() == rows),
          "weights and groups must have one entry for each of the ", rows, " rows");
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  require(total > 0 && std::isfinite(total) && std::ranges::min(weights_) >= 0,
          "weights must be finite, not negative and not all zero");
  for (double& weight : weights_) weight /= total;
  const auto classes = static_cast<double>(data.classes.size());
  for (std::size_t i = 0; i < rows; ++i) {
    const double y = data.targets[i];
    require(classes == 0 ? std::isfinite(y) : y >= 0 && y < classes && y == std::floor(y),
            "the target of row ", i + 1, " is ", y, classes == 0 ? "" : ", which is not a class");
  }

  std::unordered_map<std::int64_t, std::size_t> numbers;
  for (const std::int64_t group : data.groups) {
    groups_.push_back(numbers.try_emplace(group, numbers.size()).first->second);
  }
  group_numbers_ = numbers.size();
  if (group_numbers_ == rows) groups_.clear();
  group_count_ = static_cast<double>(rows_with_weight());
  if (!groups_.empty()) {
    std::vector<bool> counts(group_numbers_);
    for (std::size_t i = 0; i < rows; ++i) {
      if (weights_[i] > 0) counts[groups_[i]] = true;
    }
    group_count_ = static_cast<double>(std::count(counts.begin(), counts.end(), true));
  }
  critical_value_ = student_critical_value(confidence, group_count_ - 1);
}

Index ScoredRows::rows_with_weight() const {
  return std::ranges::count_if(weights_, [](double weight) { return weight > 0; });
}

double ScoredRows::mean(std::span<const double> values) const {
  return std::inner_product(values.begin(), values.end(), weights_.begin(), 0.0);
}

double ScoredRows::squared_sums(std::size_t count, const auto& row_and_value) const {
  double result = 0;
  const auto add_up = [&](auto& sums) {
    for (std::size_t k = 0; k < count; ++k) {
      const auto [row, value] = row_and_value(k);
      double& sum = sums[groups_[row]];
      const double term = weights_[row] * value;
      result += term * (2 * sum + term);  // what the square of the group's sum grows by
      sum += term;
    }
  };
  if (groups_.empty()) {
    for (std::size_t k = 0; k < count; ++k) {
      const auto [row, value] = row_and_value(k);
      result += (weights_[row] * value) * (weights_[row] * value);
    }
  } else if (count > group_numbers_ / 64) {
    std::vector<double> sums(group_numbers_);
    add_up(sums);
  } else {
    std::unordered_map<std::size_t, double> sums;
    add_up(sums);
  }
  return std::max(result, 0.0);
}

double ScoredRows::sum_of_squares(std::span<const Index> rows,
                                  std::span<const double> values) const {
  return squared_sums(rows.size(), [&](std::size_t k) { return std::pair(rows[k], values[k]); });
}

double ScoredRows::variance(std::span<const double> values) const {
  const double centre = mean(values);
  return squared_sums(size(), [&](std::size_t i) { return std::pair(i, values[i] - centre); }) *
         group_count_ / (group_count_ - 1);
}

double ScoredRows::effective_size(std::span<const Index> rows) const {
  double total = 0;
  for (const Index row : rows) total += weights_[row];
  return total * total /
         squared_sums(rows.size(), [&](std::size_t k) { return std::pair(rows[k], 1.0); });
}

ConfidenceInterval ScoredRows::symmetric_interval(double estimate, double variance) const {
  const double margin = critical_value_ * std::sqrt(variance);
  return {estimate, estimate - margin, estimate + margin};
}

ConfidenceInterval ScoredRows::positive_interval(double estimate, double variance) const {
  if (estimate == 0) return symmetric_interval(0, variance);
  const double factor = std::exp(critical_value_ * std::sqrt(variance) / estimate);
  return {estimate, estimate / factor, estimate * factor};
}

ConfidenceInterval ScoredRows::rate_interval(double estimate, double variance, double size) const {
  constexpr double kRounding = 1e-9;
  const double rate = std::clamp(estimate, 0.0, 1.0);
  const double spread = rate * (1 - rate);
  const double inverse_size = spread > kRounding ? variance / spread : 1 / size;
  const double pull = critical_value_ * critical_value_ * inverse_size;
  const double centre = (rate + pull / 2) / (1 + pull);
  const double margin = std::sqrt(pull * (spread + pull / 4)) / (1 + pull);
  return {rate, std::clamp(centre - margin, 0.0, rate), std::clamp(centre + margin, rate, 1.0)};
}

ConfidenceInterval ScoredRows::share_interval(double estimate, double variance,
                                              std::span<const Index> rows) const {
  const double size = effective_size(rows);
  const double one_event = std::min(1 / size, estimate * (1 - estimate)) / size;
  return rate_interval(estimate, std::max(variance, one_event), size);
}

}  // namespace lusi
