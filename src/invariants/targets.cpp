#include "invariants/targets.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "invariants/entropy.h"

namespace lusi {
namespace {

constexpr double kRounding = 1e-12;

// The classes' weights among some rows, and the share of them that half a case makes. A case is a
// weight of 1, or the lightest row if weights are smaller.
struct Tally {
  std::vector<double> weights;
  double half_case = 0;

  Tally(const Indices& rows, const Labels& labels) : weights(labels.class_count) {
    double total = 0;
    double one_case = 1;
    for (const Index i : rows) {
      weights[labels.classes[i]] += labels.weights[i];
      total += labels.weights[i];
      one_case = std::min(one_case, labels.weights[i]);
    }
    half_case = 0.5 * one_case / total;
  }

  bool lacks(Index c) const { return weights[c] == 0; }
};

// The probability that an invariant's rows should give each class that they lack, by class.
Vector shares_of_absent(const Invariant& invariant, const Labels& labels) {
  const Index classes = labels.class_count;
  const Tally tally(invariant.psi.rows, labels);
  Vector shares = Vector::Zero(classes);
  const bool is_group = std::ranges::all_of(invariant.psi.values, [](double v) { return v == 1; });
  if (!is_group && !invariant.stated()) return shares;

  // The labels say nothing of a class that they lack, so a stated rate stands in for them.
  double unstated_rate = 1;
  double free_absent = 0;
  bool free_present = false;
  for (Index c = 0; c < classes; ++c) {
    if (invariant.stated() && !std::isnan(invariant.rates[c])) {
      unstated_rate -= invariant.rates[c];
      shares[c] = tally.lacks(c) ? invariant.rates[c] : 0;
    } else if (tally.lacks(c)) {
      ++free_absent;
    } else {
      free_present = true;
    }
  }
  const double left = !invariant.stated() ? std::max(tally.half_case - invariant.delta, 0.0)
                      : free_present      ? 0
                                          : unstated_rate;
  for (Index c = 0; c < classes; ++c) {
    if (tally.lacks(c) && shares[c] == 0) shares[c] = left / free_absent;
  }
  return shares;
}

RowMatrix soft_labels(const Invariants& invariants, const Labels& labels, Softening softening) {
  const Index n = std::ssize(labels.classes);
  RowMatrix soft = RowMatrix::Zero(n, labels.class_count);
  if (softening == Softening::classes) {
    std::vector<Indices> members(labels.class_count);
    for (Index i = 0; i < n; ++i) members[labels.classes[i]].push_back(i);
    for (const Indices& rows : members) {
      const double share = Tally(rows, labels).half_case / (labels.class_count - 1);
      for (const Index i : rows) soft.row(i).setConstant(share);
    }
  }
  // Stated rates come last and overrule the rest.
  for (const bool stated : {false, true}) {
    for (const Invariant* invariant : invariants) {
      if (invariant->stated() != stated || (!stated && softening == Softening::own_target))
        continue;
      const Vector shares = shares_of_absent(*invariant, labels);
      for (Index c = 0; c < shares.size(); ++c) {
        if (shares[c] == 0) continue;
        for (const Index i : invariant->psi.rows) {
          soft(i, c) = stated ? shares[c] : std::max(soft(i, c), shares[c]);
        }
      }
    }
  }
  for (Index i = 0; i < n; ++i) {
    soft(i, labels.classes[i]) = 0;
    const double others = soft.row(i).sum();
    if (others >= 1) soft.row(i) *= 0.5 / others;
    soft(i, labels.classes[i]) = 1 - soft.row(i).sum();
  }
  return soft;
}

// Raking: the weights nearest to the given ones with sum of weight * psi * (label - rate) = 0. For
// a prevalence alone they scale each class, which is right if the sample was drawn class by class.
std::optional<Vector> reweight(const Invariants& invariants, const Labels& labels,
                               const RowMatrix& soft, const Execution& execution) {
  std::vector<MomentConstraint> constraints;
  // side is 0 for that equation, and -1 or 1 for a sum of that sign: a range as wide as a sum can
  // be.
  const auto add = [&](const SparseColumn& psi, Index c, double rate, double side) {
    MomentConstraint& constraint = constraints.emplace_back();
    for (std::size_t k = 0; k < psi.rows.size(); ++k) {
      const double excess = soft(psi.rows[k], c) - rate;
      if (std::abs(excess) < kRounding) continue;
      constraint.cells.push_back(psi.rows[k]);
      constraint.values.push_back(psi.values[k] * excess);
    }
    constraint.target = side;
    constraint.width = std::abs(side);
  };
  for (const Invariant* invariant : invariants) {
    for (Index c = labels.class_count == 2; c < invariant->rates.size(); ++c) {
      const double rate = invariant->rates[c];
      if (std::isnan(rate)) continue;
      if (invariant->delta == 0) add(invariant->psi, c, rate, 0);
      if (invariant->delta > 0) {
        add(invariant->psi, c, std::max(rate - invariant->delta, 0.0), 1);
        add(invariant->psi, c, std::min(rate + invariant->delta, 1.0), -1);
      }
    }
  }
  if (constraints.empty()) return labels.weights;
  Distributions rows{static_cast<std::size_t>(soft.rows()), {1.0}, {}};
  for (const double weight : labels.weights) rows.log_priors.push_back(std::log(weight));
  const auto raked = project(rows, constraints, execution);
  if (!raked) return std::nullopt;
  return Vector(labels.weights.sum() *
                Eigen::Map<const Vector>(raked->probabilities.data(), soft.rows()));
}

}  // namespace

double mass_of(const SparseColumn& psi, const Vector& weights) {
  double mass = 0;
  for (std::size_t k = 0; k < psi.rows.size(); ++k) {
    mass += weights[psi.rows[k]] * std::abs(psi.values[k]);
  }
  return mass;
}

Vector means_of(const SparseColumn& psi, const Vector& weights, const Rows& values) {
  Vector sums = Vector::Zero(values.cols());
  for (std::size_t k = 0; k < psi.rows.size(); ++k) {
    const Index i = psi.rows[k];
    for (Index c = 0; c < sums.size(); ++c) sums[c] += weights[i] * psi.values[k] * values(i, c);
  }
  return sums / mass_of(psi, weights);
}

RowMatrix indicators(const Labels& labels) {
  return soft_labels({}, labels, Softening::own_target);
}

std::optional<Targets> find_targets(const Invariants& invariants, const Labels& labels,
                                    Softening softening, const Execution& execution) {
  const RowMatrix soft = soft_labels(invariants, labels, softening);
  std::optional<Vector> weights = reweight(invariants, labels, soft, execution);
  if (!weights) return std::nullopt;
  Targets targets{std::move(*weights), {}};
  for (const Invariant* invariant : invariants) {
    Vector& means = targets.means.emplace_back(invariant->rates);
    if (invariant->stated()) continue;
    means = means_of(invariant->psi, targets.weights, soft);
    if (softening != Softening::own_target) continue;
    const Vector shares = shares_of_absent(*invariant, labels);
    for (Index c = 0; c < means.size(); ++c) {
      means[c] = shares[c] > 0 ? shares[c] : means[c] * (1 - shares.sum());
    }
  }
  return targets;
}

}  // namespace lusi
