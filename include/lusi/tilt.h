// Makes any classifier's probabilities q satisfy invariants, by the least change in relative
// entropy:
//
//     p_c(x) is proportional to q_c(x) exp(sum over terms j of multiplier_jc psi_j(x)).
//
// docs/invariants.md says what holds where.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lusi/dataset.h"
#include "lusi/execution.h"
#include "lusi/predicates.h"

namespace lusi {

struct TiltOptions {
  std::vector<Predicate> invariants;
  // |fitted - target| <= delta for each InvariantFit, unless its predicate has its own.
  double delta = 0;
  // Unlabelled rows from the population. Every invariant must then state its rates.
  std::optional<Table> reference;

  // Throws for what is wrong whatever the model, so that a trainer can refuse it before its work.
  void check(const TrainingSet& set) const;
};

// The rows on which the invariants hold.
enum class Population {
  training,    // no rates are stated
  reweighted,  // the training rows, reweighted to the stated rates and predicted as if unseen
  reference,
};
inline std::vector<std::string> names(Population) {
  return {"training", "reweighted", "reference"};
}

// Each number is a mean: a sum of weight * psi * value over the sum of weight * |psi|.
struct InvariantFit {
  std::string name;
  std::string label;    // the class whose probability is meant
  double observed = 0;  // of the training labels, as given
  double target = 0;
  double delta = 0;
  double before = 0;  // of the probabilities without the tilt
  double fitted = 0;
  double multiplier = 0;

  void fields(auto&& visit) {
    visit("name", name);
    visit("class", label);
    visit("observed", observed);
    visit("target", target);
    visit("delta", delta);
    visit("before", before);
    visit("fitted", fitted);
    visit("multiplier", multiplier);
  }
};

struct Tilt {
  PredicateSet predicates;
  Matrix multipliers;  // a row for each term and a column for each class
  // Each term's range in the fit, to which it is held, so that a far row cannot take a huge tilt.
  Vector lowest;
  Vector highest;
  // If not empty, q first becomes (1 - the sum of these) q + these. One for each class.
  Vector blend;

  // Tilts the probabilities of rows that are in terms of the model's columns. None becomes 0 or 1.
  void apply(const Rows& cells, Matrix& probabilities) const;

  // Throws unless `apply` is safe for such a model.
  void validate(const std::vector<Column>& columns, Index classes) const;

  void fields(auto&& visit) {
    visit("predicates", predicates);
    visit("multipliers", multipliers);
    visit("lowest", lowest);
    visit("highest", highest);
    visit("blend", blend);
  }
};

struct TiltFit {
  Tilt tilt;
  Population population = Population::training;
  std::vector<InvariantFit> invariants;
};

// What rows outside the set add, by term of the resulting tilt (see streamed_tilt.h).
struct Remainder {
  Matrix sums;         // added to the target of the sum of weight * psi * p, for each class
  Vector mass_ratios;  // the mass of all rows over that of the set
};

// `predict` gives the model's probabilities for cells in terms of the set's columns. `held_out`
// has, for each row of the set, the probabilities of a fit that left it out, or NaN. Throws
// InfeasibleError, naming a smallest set of them, if invariants contradict each other.
TiltFit fit_tilt(const TiltOptions& options, const TrainingSet& set, const Matrix& held_out,
                 const std::function<Matrix(const Rows&)>& predict,
                 const Execution& execution = Execution(), const Remainder& remainder = {});

// The same, after blending as much of the base rate into the probabilities as serves the held-out
// ones best: usually none, and at most a fifth. For a model that may be sure of its training rows.
TiltFit fit_blended_tilt(const TiltOptions& options, const TrainingSet& set, const Matrix& held_out,
                         const std::function<Matrix(const Rows&)>& predict,
                         const Execution& execution = Execution());

// The set's weights, changed as little as possible so that its labels show the rates that the
// invariants state. Scores on rows so weighted estimate those in the population.
Vector population_weights(const TiltOptions& options, const TrainingSet& set,
                          const Execution& execution = Execution());

}  // namespace lusi
