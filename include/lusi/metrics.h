// How good predictions are, with confidence intervals.
//
// These functions read a Dataset's targets, weights and groups, and not its table. A weight counts
// as that many copies of the row in each estimate. Copies are no new evidence, so scaling all
// weights changes no interval. Rows of one group may depend on each other.
#pragma once

#include <string>
#include <vector>

#include "lusi/dataset.h"
#include "lusi/statistics.h"

namespace lusi {

inline constexpr double kDefaultConfidence = 0.95;

// What the rows cannot tell is NaN: an interval from one group, the AUC of one class.
struct Score {
  std::string name;
  ConfidenceInterval model;
  ConfidenceInterval baseline;  // of the best constant: these rows' base rate, or their mean

  void fields(auto&& visit) {
    visit("name", name);
    visit("model", model);
    visit("baseline", baseline);
  }
};

// Scores what Model::predict returns. For classes:
//   brier     (p - y)^2 for two classes; summed over the classes if there are more
//   log_loss  -ln p of the true class, p being at least the machine epsilon
//   error     of the most probable class
//   auc       each class that occurs against the rest, averaged
//   skill     1 - brier / the baseline's brier
// For a number: rmse, mae and r2.
std::vector<Score> score(const Dataset& data, const ConstView<>& predictions,
                         double confidence = kDefaultConfidence);

struct ReliabilityBin {
  Index rows = 0;
  double predicted = 0;
  ConfidenceInterval observed{};

  void fields(auto&& visit) {
    visit("rows", rows);
    visit("predicted", predicted);
    visit("observed", observed);
  }
};

// The observed rate against the mean probability, in bins of rising probability: that of the second
// class if there are two, and otherwise that of the most probable class.
std::vector<ReliabilityBin> reliability(const Dataset& data, const ConstView<>& probabilities,
                                        double confidence = kDefaultConfidence);

}  // namespace lusi
