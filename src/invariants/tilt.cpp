#include "lusi/tilt.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "features/sort.h"
#include "invariants/entropy.h"
#include "invariants/targets.h"
#include "lusi/errors.h"

namespace lusi {
namespace {

constexpr double kLeastProbability = 1e-12;
constexpr std::size_t kMostNames = 8;  // in one message

Vector stated_rates(const Predicate& predicate, const std::vector<std::string>& classes) {
  if (!predicate.states_rates()) return {};
  const bool selects_rows = predicate.kind == PredicateKind::moments
                                ? predicate.degree == 0
                                : predicate.kind != PredicateKind::cross;
  require(selects_rows, "a prevalence is among all rows, or those of a group, a box or a window");
  const Index count = std::ssize(classes);
  Vector rates = Vector::Constant(count, kMissing);
  double total = 0;
  for (const auto& [label, rate] : predicate.rates) {
    require(!label.empty() || count == 2, "with ", count,
            " classes a prevalence must name its class, as in 'prevalence:", classes[0], "=0.1'");
    const Index c = label.empty() ? 1 : std::ranges::find(classes, label) - classes.begin();
    const bool known = c != count;
    require(known, "a prevalence names the class '", label, "', but the classes are '", classes[0],
            "', '", classes[1], count == 2 ? "'" : "', ...");
    require(rate > 0 && rate < 1, "the prevalence of '", classes[c], "' is ", rate,
            " but must lie strictly between 0 and 1");
    rates[c] = rate;
    total += rate;
  }
  const bool complete = std::ssize(predicate.rates) == count;
  require(complete ? std::abs(total - 1) < 1e-6 : total < 1, "the rates of a prevalence sum to ",
          total, complete ? " but must sum to 1" : " and leave nothing for the other classes");
  if (complete) return rates / total;
  if (count == 2) rates[std::isnan(rates[0]) ? 0 : 1] = 1 - total;
  return rates;
}

// The options as terms, on those training rows that take part.
struct Statement {
  PredicateSet predicates;
  std::vector<Invariant> invariants;  // one for each term
  Labels labels;

  Statement(const TiltOptions& options, const TrainingSet& set, const Indices& rows) {
    std::vector<Predicate> plain = options.invariants;
    std::vector<Vector> rates;
    for (Predicate& predicate : plain) {
      require(predicate.kind != PredicateKind::custom, "the invariant '", predicate.name,
              "' is a table of values, which this model could not apply to new rows");
      rates.push_back(stated_rates(predicate, set.classes));
      predicate.rates.clear();
    }
    predicates = PredicateSet::bind(plain, set.columns, set.cells, set.weights);
    std::vector<SparseColumn> columns =
        std::ssize(rows) == set.rows() ? predicates.evaluate_sparse(set.cells)
                                       : predicates.evaluate_sparse(take_rows(set.cells, rows));
    for (Index j = 0; j < std::ssize(columns); ++j) {
      const Index source = predicates.terms[j].source;
      const double delta = plain[source].delta.value_or(options.delta);
      require(delta >= 0 && std::isfinite(delta), "delta is ", delta, " but must be 0 or more");
      invariants.push_back({j, std::move(columns[j]), delta, rates[source], {}});
    }
    for (const Index i : rows) labels.classes.push_back(static_cast<Index>(set.targets[i]));
    labels.weights = take_rows(set.weights, rows);
    labels.class_count = std::ssize(set.classes);
  }

  Invariants with_rows() const {
    Invariants result;
    for (const Invariant& invariant : invariants) {
      if (!invariant.psi.rows.empty()) result.push_back(&invariant);
    }
    return result;
  }

  std::string describe(const Invariant& invariant, const std::vector<std::string>& classes) const {
    std::string result = text("'", predicates.terms[invariant.term].name, "'");
    std::string rates;
    for (Index c = classes.size() == 2; c < invariant.rates.size(); ++c) {
      if (std::isnan(invariant.rates[c])) continue;
      rates += text(rates.empty() ? "" : ", ", classes[c], " at ", invariant.rates[c]);
    }
    return rates.empty() ? result : text(result, " (", rates, ")");
  }
};

// The rows on which the invariants are to hold.
struct Audience {
  Population population;
  std::vector<SparseColumn> psi;  // for each term
  RowMatrix probabilities;
};

struct Solution {
  Targets targets;
  Matrix multipliers;  // a row for each invariant
  RowMatrix probabilities;
};

std::optional<Solution> impose(const Invariants& invariants, Targets targets,
                               const Audience& audience, const Execution& execution) {
  const RowMatrix& q = audience.probabilities;
  const Index classes = q.cols();
  Distributions rows{static_cast<std::size_t>(classes),
                     {targets.weights.begin(), targets.weights.end()},
                     {q.data(), q.data() + q.size()}};
  for (double& prior : rows.log_priors) prior = std::log(std::max(prior, kLeastProbability));

  std::vector<MomentConstraint> constraints;
  std::vector<std::pair<Index, Index>> places;
  for (Index j = 0; j < std::ssize(invariants); ++j) {
    const SparseColumn& psi = audience.psi[invariants[j]->term];
    const double mass = mass_of(psi, targets.weights);
    for (Index c = classes == 2; c < classes; ++c) {
      if (std::isnan(targets.means[j][c])) continue;
      MomentConstraint& constraint = constraints.emplace_back(MomentConstraint{
          {}, psi.values, mass * targets.means[j][c], mass * invariants[j]->delta});
      if (invariants[j]->remainder.size() > 0) constraint.target += invariants[j]->remainder[c];
      for (const Index i : psi.rows) constraint.cells.push_back(i * classes + c);
      places.emplace_back(j, c);
    }
  }
  const auto projection = project(rows, constraints, execution);
  if (!projection) return std::nullopt;
  Solution solution{
      std::move(targets), Matrix::Zero(std::ssize(invariants), classes),
      Eigen::Map<const RowMatrix>(projection->probabilities.data(), q.rows(), classes)};
  for (std::size_t k = 0; k < places.size(); ++k) {
    solution.multipliers(places[k].first, places[k].second) = projection->multipliers[k];
  }
  return solution;
}

std::optional<Solution> solve(const Invariants& invariants, const Labels& labels,
                              const Audience& audience, const Execution& execution) {
  if (audience.population == Population::reference) {
    Targets targets{Vector::Ones(audience.probabilities.rows()), {}};
    for (const Invariant* invariant : invariants) targets.means.push_back(invariant->rates);
    return impose(invariants, std::move(targets), audience, execution);
  }
  for (const Softening softening : {Softening::own_target, Softening::groups, Softening::classes}) {
    std::optional<Targets> targets = find_targets(invariants, labels, softening, execution);
    if (!targets) continue;
    if (auto solution = impose(invariants, std::move(*targets), audience, execution))
      return solution;
  }
  return std::nullopt;
}

// Drops invariants, in ever smaller blocks, for as long as the rest still cannot be met.
InfeasibleError contradiction_among(Invariants suspects, const Statement& statement,
                                    const std::vector<std::string>& classes,
                                    const std::function<bool(const Invariants&)>& can_be_met) {
  for (std::size_t block = suspects.size(); block > 1;) {
    block = (block + 1) / 2;
    for (std::size_t begin = 0; begin < suspects.size();) {
      Invariants rest = suspects;
      rest.erase(rest.begin() + begin, rest.begin() + std::min(begin + block, rest.size()));
      if (can_be_met(rest)) {
        begin += block;
      } else {
        suspects = std::move(rest);
      }
    }
    if (suspects.size() > 4 * kMostNames && suspects.size() / block > 4 * kMostNames) break;
  }
  std::string list;
  for (std::size_t k = 0; k < std::min(suspects.size(), kMostNames); ++k) {
    const char* joint = k == 0 ? "" : k + 1 == suspects.size() ? " and " : ", ";
    list += joint + statement.describe(*suspects[k], classes);
  }
  if (suspects.size() > kMostNames) list += text(" and ", suspects.size() - kMostNames, " more");
  return InfeasibleError("the invariants ", list,
                         " contradict each other on these rows; drop one, or allow them a delta");
}

// Only some rows of a large table have held-out probabilities. An invariant that has none of those
// rows takes the model's own probabilities for its few, so that it is not passed over.
Matrix reach_every_invariant(Matrix held_out, const TiltOptions& options, const TrainingSet& set,
                             const std::function<Matrix(const Rows&)>& predict) {
  if (!held_out.hasNaN()) return held_out;
  const Statement statement(options, set, all_rows(set.rows()));
  Indices rows;
  for (const Invariant& invariant : statement.invariants) {
    const Indices& own = invariant.psi.rows;
    if (std::ranges::all_of(own, [&](Index i) { return std::isnan(held_out(i, 0)); })) {
      rows.insert(rows.end(), own.begin(), own.end());
    }
  }
  if (rows.empty()) return held_out;
  const Matrix seen = predict(take_rows(set.cells, rows));
  for (Index k = 0; k < seen.rows(); ++k) held_out.row(rows[k]) = seen.row(k);
  return held_out;
}

Audience audience_of(const TiltOptions& options, const TrainingSet& set, const Statement& statement,
                     const std::function<Matrix(const Rows&)>& predict, const Matrix& held_out) {
  if (options.reference) {
    const RowMatrix cells =
        Recoder(*options.reference, set.columns).read(0, options.reference->rows());
    return {Population::reference, statement.predicates.evaluate_sparse(cells), predict(cells)};
  }
  Audience audience{Population::training, {}, {}};
  for (const Invariant& invariant : statement.invariants) audience.psi.push_back(invariant.psi);
  if (std::ranges::any_of(options.invariants, &Predicate::states_rates)) {
    // A model is surer of the rows that it has seen than it will be of the population's.
    audience.population = Population::reweighted;
    audience.probabilities = held_out;
  } else {
    audience.probabilities = predict(set.cells);
  }
  return audience;
}

}  // namespace

void TiltOptions::check(const TrainingSet& set) const {
  const Statement statement(*this, set, all_rows(set.rows()));
  require(!reference || !invariants.empty(), "reference rows need a prevalence to hold on them");
  std::vector<SparseColumn> on_reference;
  if (reference) {
    on_reference = statement.predicates.evaluate_sparse(
        Recoder(*reference, set.columns).read(0, reference->rows()));
  }
  for (const Invariant& invariant : statement.invariants) {
    const std::string& name = statement.predicates.terms[invariant.term].name;
    require(!reference || invariant.stated(), "the invariant '", name,
            "' takes its rate from labels, ",
            "which reference rows lack; state its prevalence, or leave out the reference");
    const SparseColumn& psi = reference ? on_reference[invariant.term] : invariant.psi;
    require(!invariant.stated() || !psi.rows.empty(), "a prevalence is stated for '", name,
            "', but no ", reference ? "reference" : "training", " row is in it");
  }
}

TiltFit fit_tilt(const TiltOptions& options, const TrainingSet& set, const Matrix& held_out,
                 const std::function<Matrix(const Rows&)>& predict, const Execution& execution,
                 const Remainder& remainder) {
  options.check(set);
  if (options.invariants.empty()) return {};
  execution.report("imposing invariants", 0);
  Indices rows = all_rows(set.rows());
  const bool reweighted =
      !options.reference && std::ranges::any_of(options.invariants, &Predicate::states_rates);
  Matrix unseen;
  if (reweighted) {
    unseen = reach_every_invariant(held_out, options, set, predict);
    std::erase_if(rows, [&](Index i) { return std::isnan(unseen(i, 0)); });
    unseen = take_rows(unseen, rows);
  }
  Statement statement(options, set, rows);
  const Audience audience = audience_of(options, set, statement, predict, unseen);
  Invariants invariants;
  for (Invariant& invariant : statement.invariants) {
    if (audience.psi[invariant.term].rows.empty()) continue;
    if (const Index j = std::ssize(invariants); j < remainder.sums.rows()) {
      invariant.remainder = remainder.sums.row(j);
      invariant.delta *= remainder.mass_ratios[j];
    }
    invariants.push_back(&invariant);
  }
  const auto attempt = [&](const Invariants& some) {
    return solve(some, statement.labels, audience, execution);
  };
  const std::optional<Solution> solution = attempt(invariants);
  if (!solution) {
    throw contradiction_among(invariants, statement, set.classes,
                              [&](const Invariants& some) { return attempt(some).has_value(); });
  }

  const Index count = std::ssize(invariants);
  const Index classes = std::ssize(set.classes);
  TiltFit fit{{{}, solution->multipliers, Vector(count), Vector(count)}, audience.population, {}};
  const RowMatrix labels = indicators(statement.labels);
  for (Index j = 0; j < count; ++j) {
    const Invariant& invariant = *invariants[j];
    const Term& term =
        fit.tilt.predicates.terms.emplace_back(statement.predicates.terms[invariant.term]);
    const SparseColumn& psi = audience.psi[invariant.term];
    fit.tilt.lowest[j] = std::min(std::ranges::min(psi.values), 0.0);
    fit.tilt.highest[j] = std::max(std::ranges::max(psi.values), 0.0);
    const Vector observed = means_of(invariant.psi, statement.labels.weights, labels);
    const Vector before = means_of(psi, solution->targets.weights, audience.probabilities);
    const Vector fitted = means_of(psi, solution->targets.weights, solution->probabilities);
    for (Index c = classes == 2; c < classes; ++c) {
      const double target = solution->targets.means[j][c];
      if (std::isnan(target)) continue;
      fit.invariants.push_back({term.name, set.classes[c], observed[c], target, invariant.delta,
                                before[c], fitted[c], solution->multipliers(j, c)});
    }
  }
  return fit;
}

Vector population_weights(const TiltOptions& options, const TrainingSet& set,
                          const Execution& execution) {
  const Statement statement(options, set, all_rows(set.rows()));
  const auto attempt = [&](const Invariants& some) {
    return find_targets(some, statement.labels, Softening::own_target, execution);
  };
  std::optional<Targets> targets = attempt(statement.with_rows());
  if (!targets) {
    throw contradiction_among(statement.with_rows(), statement, set.classes,
                              [&](const Invariants& some) { return attempt(some).has_value(); });
  }
  return std::move(targets->weights);
}

void Tilt::apply(const Rows& cells, Matrix& probabilities) const {
  for (Index c = 0; c < blend.size(); ++c) {
    probabilities.col(c) = (1 - blend.sum()) * probabilities.col(c).array() + blend[c];
  }
  if (predicates.terms.empty()) return;
  const Index classes = probabilities.cols();
  RowMatrix logits = RowMatrix::Zero(cells.rows(), classes);
  const std::vector<SparseColumn> columns = predicates.evaluate_sparse(cells);
  for (Index j = 0; j < std::ssize(columns); ++j) {
    for (std::size_t k = 0; k < columns[j].rows.size(); ++k) {
      const double psi = std::fmin(std::fmax(columns[j].values[k], lowest[j]), highest[j]);
      for (Index c = 0; c < classes; ++c) logits(columns[j].rows[k], c) += multipliers(j, c) * psi;
    }
  }
  for (Index i = 0; i < logits.rows(); ++i) {
    const std::span<double> row(&logits(i, 0), classes);
    const double top = std::ranges::max(row);
    double total = 0;
    for (Index c = 0; c < classes; ++c) {
      total += row[c] = std::max(probabilities(i, c), kLeastProbability) * std::exp(row[c] - top);
    }
    for (Index c = 0; c < classes; ++c) {
      probabilities(i, c) = kLeastProbability + (1 - classes * kLeastProbability) * row[c] / total;
    }
  }
}

void Tilt::validate(const std::vector<Column>& columns, Index classes) const {
  const Index count = std::ssize(predicates.terms);
  require(
      blend.size() == 0 || (blend.size() == classes && blend.minCoeff() >= 0 && blend.sum() < 1),
      "its blend is not a share of each class");
  if (count == 0) return;
  predicates.validate(columns);
  require(multipliers.rows() == count && multipliers.cols() == classes && lowest.size() == count &&
              highest.size() == count,
          "its invariants do not match their multipliers");
}

}  // namespace lusi
