// What a kind of member hands to the averaging.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lusi/execution.h"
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
inline constexpr LinkPrior kProbabilityLink{0.5, 6, 0.1, 0.1};
inline constexpr LinkPrior kLogitLink{0, 1, 30, 10};

// Members that differ in one setting, such as gamma.
class Family {
 public:
  Family(std::string name, LinkPrior link) : name(std::move(name)), link(link) {}
  virtual ~Family() = default;

  // Fits the members in one region, and fills `held_out` for the rows that it owns. Different
  // regions may be fitted at once. A family that spans all regions is fitted when it is made.
  virtual void fit_region(Index /*region*/, const Execution& /*execution*/) {}

  // Adds the sum over the members of factors[m] times their scores to the ensemble's logits.
  virtual void keep(const std::vector<double>& factors, Ensemble& ensemble) = 0;

  std::string name;
  LinkPrior link;
  double prior = 1;              // its weight beforehand, relative to the others
  std::vector<Matrix> held_out;  // for each member, its scores of rows that it has not seen
};

using Families = std::vector<std::unique_ptr<Family>>;

}  // namespace lusi::automatic
