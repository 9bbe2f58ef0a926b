#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <span>
#include <vector>

#include "lusi/metrics.h"

namespace lusi {

// 1 if the target is this class and otherwise 0, without a branch.
inline double is_class(double target, Index label) {
  return static_cast<double>(
      std::clamp<Index>(1 - std::abs(static_cast<Index>(target) - label), 0, 1));
}

// Throws unless there is a finite prediction for each row: probabilities that sum to 1, if there
// are classes.
void check_predictions(const Dataset& data, const ConstView<>& predictions);

// Each row's Brier score, or its squared error if there are no classes. A single row of predictions
// stands for every row.
std::vector<double> squared_errors(const Dataset& data, const ConstView<>& predictions);

// Weighted means over scored rows and their sampling errors, with groups as the units drawn.
class ScoredRows {
 public:
  // Throws for bad targets, weights or groups.
  ScoredRows(const Dataset& data, double confidence);

  std::size_t size() const { return weights_.size(); }
  Index rows_with_weight() const;
  // The weights sum to 1.
  double weight(std::size_t row) const { return weights_[row]; }
  double mean(std::span<const double> values) const;

  // The sum over groups of (sum of weight * value)^2, for values on `rows` and 0 elsewhere.
  double sum_of_squares(std::span<const Index> rows, std::span<const double> values) const;
  // The variance of the mean of `values`, which may be an estimate's influence function.
  double variance(std::span<const double> values) const;
  // Kish's number of equally weighted groups that `rows` are worth.
  double effective_size(std::span<const Index> rows) const;

  ConfidenceInterval symmetric_interval(double estimate, double variance) const;
  // Symmetric in the logarithm, which suits a mean of skewed losses.
  ConfidenceInterval positive_interval(double estimate, double variance) const;
  // Wilson's interval for the binomial proportion of this variance. At 0 and 1, where the variance
  // vanishes, it is that of `size` trials.
  ConfidenceInterval rate_interval(double estimate, double variance, double size) const;

  // The same for the share of `rows` in which something happened. Heavy rows in which it happened
  // not once hide its variance, so that is at least what one event of typical weight would give.
  ConfidenceInterval share_interval(double estimate, double variance,
                                    std::span<const Index> rows) const;

 private:
  double squared_sums(std::size_t count, const auto& row_and_value) const;

  std::vector<double> weights_;
  std::vector<std::size_t> groups_;  // numbered from 0; empty if each row is its own
  std::size_t group_numbers_ = 0;
  double group_count_ = 0;     // of positive weight
  double critical_value_ = 0;  // Student's t
};

}  // namespace lusi
