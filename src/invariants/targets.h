// What the invariants ask of the probabilities, given the training labels.
#pragma once

#include <optional>
#include <vector>

#include "lusi/tilt.h"

namespace lusi {

// One term of a predicate, on the labelled rows.
struct Invariant {
  Index term = 0;
  SparseColumn psi;
  double delta = 0;
  Vector rates;      // by class, NaN where not stated; empty if they are to be observed
  Vector remainder;  // by class, added to the target's sum; empty for none

  bool stated() const { return rates.size() > 0; }
};
using Invariants = std::vector<const Invariant*>;

struct Labels {
  Indices classes;  // for each row
  Vector weights;
  Index class_count = 0;
};

// A finite tilt cannot reach a probability of 0 or 1, which exact targets sometimes demand. These
// are the ways out, from the one that changes least.
enum class Softening {
  // The target of a group that lacks some classes gives them half a case.
  own_target,
  // That half case is written into the labels, so that overlapping invariants agree about it.
  groups,
  // Each class also gives half a case to the others, as when the predicates separate the classes.
  classes,
};

struct Targets {
  Vector weights;             // of the labelled rows, in the population
  std::vector<Vector> means;  // for each invariant, by class; NaN where it asks nothing
};

// Empty if no positive weights give the labels the stated rates.
std::optional<Targets> find_targets(const Invariants& invariants, const Labels& labels,
                                    Softening softening, const Execution& execution);

// The sum of weight * |psi|.
double mass_of(const SparseColumn& psi, const Vector& weights);

// Each column's sum of weight * psi * value, over mass_of(psi, weights).
Vector means_of(const SparseColumn& psi, const Vector& weights, const Rows& values);

// A column for each class.
RowMatrix indicators(const Labels& labels);

}  // namespace lusi
