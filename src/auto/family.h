// What a kind of member hands to the averaging.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lusi/matrix.h"

namespace lusi::automatic {

struct Ensemble;

// A member's scores s become logits slope (s - centre) + bias, with a normal prior on each.
struct LinkPrior {
  double centre = 0;
  double slope = 1;
  double slope_precision = 0;
  double bias_precision = 0;
};

// For scores that estimate a probability, and for those that are logits already.
inline constexpr LinkPrior kProbabilityLink{0.5, 6, 0.05, 0.1};
inline constexpr LinkPrior kLogitLink{0, 1, 30, 10};

// Members that differ in one setting, such as gamma.
struct Family {
  std::string name;
  LinkPrior link = kProbabilityLink;
  std::vector<Matrix> held_out;  // for each member, its scores of rows that it has not seen
  // Adds the sum over the members of factors[m] times their scores to the ensemble's logits.
  std::function<void(const std::vector<double>& factors, Ensemble&)> keep;
};

}  // namespace lusi::automatic
