// From a Dataset to a model: code the rows, tune, solve for each output, and report.
#include "model/trainer.h"

#include <cmath>
#include <numeric>
#include <set>

#include "linalg/tiled.h"
#include "lusi/limits.h"
#include "model/backend_choice.h"
#include "model/invariants.h"
#include "model/solutions.h"
#include "model/streaming/streamed_solver.h"
#include "model/tuning.h"

namespace lusi {
namespace {

using Status = ConstraintResult::Status;

// By the usual test of rank: a pivot no larger than the rounding errors.
bool is_singular(const Problem& problem, const Execution& execution) {
  Matrix k = problem.gram ? *problem.gram : gram_matrix(problem.kernel, *problem.points, execution);
  k.diagonal().array() -= k.rows() * kEpsilon<double> * k.diagonal().maxCoeff();
  return !tiled::cholesky(k, execution);
}

// The table of which a Trainer's data is only a sample.
struct WholeTable {
  const Sweep& sweep;
  const streaming::Pilot& pilot;
};

class Trainer {
 public:
  Trainer(const Dataset& data, const LusiOptions& options, const Execution& execution,
          const WholeTable* whole = nullptr)
      : options_(options),
        set_(data),
        execution_(execution),
        table_weight_(whole ? whole->pilot.weight : set_.weights.sum()) {
    require(options.kernel != KernelKind::precomputed || set_.cells.cols() == data.table.rows(),
            "a precomputed kernel must be square, but has ", data.table.rows(), " rows and ",
            set_.cells.cols(), " columns");
    const Matrix outputs = scaled_outputs();
    sample_ = make_sample(set_, outputs, options, coding_, execution);
    if (!whole || options.soft_invariants > 0) {
      invariants_.emplace(set_, outputs, sample_, coding_, options, model_.offset, model_.scale);
    }
    if (options.soft_invariants > 0) sample_.soft_predicates = invariants_->unit_predicates();
    model_.view = coding_.view;
    model_.features = std::move(coding_.features);
    if (model_.view != FeatureView::ranks) model_.features.forget_ranks();
    model_.columns = set_.columns;
    if (whole) {
      streamed_.emplace(whole->sweep, model_, set_, sample_, options);
      backend_ = choose_rank(sample_, whole->pilot.distinct_rows, options,
                             [&](Index rank) { return streamed_->bytes(rank); });
    } else {
      backend_ = choose_backend(sample_, options);
    }
    if (backend_.kind == BackendKind::low_rank && !options.v_weight) {
      sample_.v_weight *= backend_.rank / (whole ? whole->pilot.distinct_rows : sample_.rows());
    }
    if (options.tunes()) {
      assign_groups(sample_, set_, outputs, coding_, backend_.kind == BackendKind::chain);
    }
  }

  LusiModel run() {
    // A streamed fit needs W on the sample only for tuning, which makes its own.
    Weighting weighting = streamed_ ? Weighting() : sample_.weighting(options_);
    if (backend_.kind == BackendKind::dense) weighting.multiply_out_if_wide(execution_);
    require(streamed_ || weighs_anything(weighting, execution_),
            "the V-matrix is zero on these rows; use v_matrix=\"symmetric\"");
    place_centres();
    const Execution tuning = execution_.part(0, tuning_share());
    const BackendKind exact =
        backend_.kind == BackendKind::chain ? BackendKind::chain : BackendKind::dense;
    Tuned tuned = centres_ ? tune_low_rank(sample_, *centres_, table_weight_, options_, floor_,
                                           ceiling_, tuning)
                           : tune(sample_, options_, exact, floor_, ceiling_, tuning);

    // A rank or a bandwidth chosen without the invariants can be too stiff to meet them.
    const bool may_narrow = !options_.bandwidth && (options_.kernel == KernelKind::rbf ||
                                                    options_.kernel == KernelKind::laplace);
    bool spare_digits = options_.w_has_identity();
    for (int narrowings = !may_narrow ? 0 : centres_ ? 3 : 12;;) {
      try {
        if (backend_.kind == BackendKind::low_rank) {
          basis_ = centres_
                       ? Basis(tuned.kernel, *centres_, sample_.points, spare_digits, execution_)
                       : Basis(tuned.kernel, sample_.points, execution_);
        }
        streamed_ ? solve_streamed(tuned) : solve_outputs(weighting, tuned, narrowings == 0);
        const auto inaccurate = [&](const Solution& s) {
          return s.worst_residual() > options_.tol;
        };
        if (!basis_ || !basis_->stopped_early() || std::ranges::none_of(solutions_, inaccurate))
          break;
        spare_digits = false;
      } catch (const InfeasibleError&) {
        if (centres_ && basis_->rank() > backend_.rank / 2 &&
            backend_.rank < backend_.largest_rank) {
          backend_.rank = std::min(2 * backend_.rank, backend_.largest_rank);
          place_centres();
          continue;
        }
        if (narrowings-- == 0) throw;
        tuned.kernel.bandwidth /= 2;
        tuned.loss.reset();
      }
    }
    assemble(tuned.kernel);
    summarise(tuned);
    return std::move(model_);
  }

 private:
  double tuning_share() const { return !options_.tunes() ? 0 : streamed_ ? 0.3 : 0.8; }

  // At full rank the rows are the landmarks.
  void place_centres() {
    centres_.reset();
    if (backend_.kind == BackendKind::low_rank && (streamed_ || backend_.rank < sample_.rows())) {
      centres_ = cluster_centres(sample_.points, backend_.rank, execution_);
    }
  }

  // Also sets the bounds, in the solver's units.
  Matrix scaled_outputs() {
    Matrix outputs = set_.outputs();
    model_.classes = set_.classes;
    if (!set_.classes.empty()) {
      require(options_.range.empty(), "a range is for regression");
      floor_ = 0;
      ceiling_ = 1;
      return outputs;
    }
    const double low = outputs.minCoeff();
    const double high = outputs.maxCoeff();
    const std::vector<double>& range = model_.range = options_.range;
    const bool closed = !range.empty() && std::isfinite(range[1] - range[0]);
    require(range.empty() || (low >= range[0] && high <= range[1]), "the targets run from ", low,
            " to ", high, ", which is outside the range");
    require(closed || !options_.reweight, "reweighting a regression needs a range with two ends");
    // Targets at the ends of a range become 0 and 1, like labels.
    const bool snug = closed && range[1] - range[0] <= 100 * (high - low);
    model_.offset = snug ? range[0] : std::midpoint(low, high);
    model_.scale = snug ? range[1] - range[0] : high > low ? high / 2 - low / 2 : 1;
    if (!range.empty()) {
      floor_ = (range[0] - model_.offset) / model_.scale;
      ceiling_ = (range[1] - model_.offset) / model_.scale;
    }
    for (double& y : outputs.col(0)) y = (y - model_.offset) / model_.scale;
    return outputs;
  }

  SolverSettings solver_settings(bool last_try) const {
    return {options_.tol,
            options_.max_iter,
            options_.bounded ? floor_ : -kInfinity,
            options_.bounded ? ceiling_ : kInfinity,
            options_.budget_bytes(),
            last_try};
  }

  void clear_solutions() {
    const bool imposed = options_.soft_invariants == 0 && options_.selection == Selection::none;
    solutions_.assign(sample_.outputs.cols(), {});
    imposed_.assign(solutions_.size(), std::vector<bool>(invariants_->count(), imposed));
  }

  // What the Invariants measure f against.
  const Matrix& targets() const { return streamed_ ? streamed_->targets() : sample_.outputs; }

  void solve_streamed(const Tuned& tuned) {
    double done = options_.bounded ? 0.7 : 0.95;
    const InvariantSums sums =
        streamed_->start(*basis_, tuned.regularization, solver_settings(true),
                         execution_.part(tuning_share(), done));
    const double range =
        set_.classes.empty() ? set_.targets.maxCoeff() - set_.targets.minCoeff() : 1;
    invariants_.emplace(sums, options_, model_.scale, range);
    clear_solutions();
    for (bool finished = false; !finished;) {
      for (Index c = 0; c < std::ssize(solutions_); ++c) {
        do {
          const auto [lower, upper] = invariants_->limits(c, imposed_[c]);
          adopt(c, streamed_->solve(c, lower, upper, execution_));
        } while (select_another(c));
      }
      const double from = std::exchange(done, std::lerp(done, 1, 0.4));
      finished = streamed_->check(solutions_, execution_.part(from, done));
    }
  }

  void solve_outputs(const Weighting& weighting, const Tuned& tuned, bool last_try) {
    Problem problem =
        problem_on(sample_, weighting, backend_.kind, tuned.kernel, tuned.regularization);
    if (basis_) problem.basis = &*basis_;
    Vector jitter;
    model_.summary.jitter = 0;
    if (options_.jitter > 0 && (options_.jitter_mode == JitterMode::always ||
                                sample_.rows() < set_.rows() || is_singular(problem, execution_))) {
      jitter = options_.jitter * sample_.weights.cwiseInverse();  // w copies share alpha equally
      problem.jitter = &jitter;
      model_.summary.jitter = options_.jitter;
    }
    const SolverSettings settings = solver_settings(last_try);
    const Index outputs = sample_.outputs.cols();
    clear_solutions();
    {
      ExactSolver solver(problem, invariants_->columns(), settings);
      for (Index c = 0; c < outputs; ++c) {
        execution_.report("solving",
                          std::lerp(tuning_share(), 1, static_cast<double>(c) / outputs));
        do {
          solve(solver, c);
        } while (select_another(c));
      }
    }
    for (Index c = 0; c < outputs && options_.reweight; ++c) {
      Weighting reweighted = weighting;
      reweighted.reweight(sigmas(solutions_[c].fitted));
      if (solutions_[c].forced || !weighs_anything(reweighted, execution_)) continue;
      problem.weighting = &reweighted;
      ExactSolver solver(problem, invariants_->columns(), settings);
      solve(solver, c);
    }
  }

  void solve(ExactSolver& solver, Index c) {
    const auto [lower, upper] = invariants_->limits(c, imposed_[c]);
    adopt(c, solver.solve(sample_.outputs.col(c), lower, upper, execution_));
  }

  void adopt(Index c, Solution found) {
    found.result.steps += solutions_[c].result.steps;
    const Solution& solution = solutions_[c] = std::move(found);
    if (solution.result.status != Status::infeasible || solution.conflict.empty() ||
        solution.result.violation <= options_.tol) {
      return;
    }
    throw InfeasibleError(
        "no function of this kernel ", centres_ ? text("at rank ", basis_->rank(), " ") : "",
        "meets the invariants ", invariants_->describe(solution.conflict),
        solution.forced ? ", which together with the bounds force it through every label"
        : options_.bounded && floor_ > -kInfinity ? " within the bounds"
                                                  : "",
        "; raise delta, drop some of them, or use a more flexible kernel",
        centres_ && basis_->rank() == centres_->rows() ? " or a higher rank" : "");
  }

  bool select_another(Index c) {
    if (options_.selection == Selection::none || invariants_->count() == 0) return false;
    Vector sizes = invariants_->discrepancies(c, solutions_[c].fitted - targets().col(c));
    for (Index j = 0; j < sizes.size(); ++j) sizes[j] = imposed_[c][j] ? 0 : sizes[j];
    Index worst = 0;
    if (sizes.maxCoeff(&worst) <= options_.selection_threshold) return false;
    imposed_[c][worst] = true;
    return true;
  }

  Vector sigmas(const Vector& fitted) const {
    Vector sigma(fitted.size());
    for (Index i = 0; i < fitted.size(); ++i) {
      sigma[i] = reweighting_sigma((fitted[i] - floor_) / (ceiling_ - floor_));
    }
    if (!options_.reweight_map) return sigma;
    sigma = options_.reweight_map(sigma);
    require(sigma.size() == fitted.size() && sigma.allFinite() && sigma.minCoeff() >= 0,
            "the reweighting function must return one finite value of 0 or more for each of its "
            "inputs");
    return sigma;
  }

  void assemble(const Kernel& kernel) {
    Expansion& expansion = model_.expansion;
    expansion =
        collect_functions(solutions_, kernel, centres_ ? basis_->landmarks() : sample_.points);
    const bool precomputed = kernel.kind == KernelKind::precomputed;
    if (precomputed || (kernel.kind == KernelKind::linear && expansion.low_parts.size() == 0)) {
      expansion = precomputed ? on_columns(expansion, coding_.first, model_.features.dimension())
                              : as_slopes(expansion);
      model_.summary.holds_training_rows = false;
    }
  }

  void summarise(const Tuned& tuned) {
    LusiSummary& summary = model_.summary;
    summary.backend = backend_.kind;
    if (basis_) summary.rank = basis_->rank();
    if (streamed_) summary.passes = streamed_->passes();
    summary.rows = set_.rows();
    summary.distinct_rows = sample_.rows();
    const Indices sources = model_.features.source_columns();
    summary.features = std::ssize(std::set(sources.begin(), sources.end()));
    summary.regularization = tuned.regularization;
    if (tuned.kernel.has_bandwidth()) summary.bandwidth = tuned.kernel.bandwidth;
    if (options_.v_matrix == VMatrix::symmetric) summary.v_weight = sample_.v_weight;
    if (tuned.loss) summary.leave_one_out = *tuned.loss * model_.scale * model_.scale;

    report_solutions(solutions_, options_.tol, summary);
    if (invariants_->count() > 0) report_invariants();
  }

  // The fitted values as predict gives them, in the solver's units.
  Matrix truncated_fits() const {
    const Index outputs = std::ssize(solutions_);
    Matrix fitted(sample_.rows(), outputs);
    for (Index c = 0; c < outputs; ++c) fitted.col(c) = solutions_[c].fitted;
    return truncated_outputs(model_, fitted);
  }

  void report_invariants() {
    const Index outputs = std::ssize(solutions_);
    const Matrix truncated = streamed_ ? streamed_->truncated() : truncated_fits();
    for (Index c = 0; c < outputs; ++c) {
      const Index shown = std::ssize(set_.classes) - outputs + c;
      const Vector y = targets().col(c);
      const Vector p = truncated.col(c);
      const auto label = set_.classes.empty() ? std::nullopt : std::optional(set_.classes[shown]);
      for (InvariantReport& report : invariants_->report(c, label, solutions_[c], imposed_[c],
                                                         solutions_[c].fitted - y, p - y)) {
        model_.summary.invariants.push_back(std::move(report));
      }
    }
  }

  const LusiOptions& options_;
  TrainingSet set_;
  const Execution& execution_;
  double table_weight_;
  LusiModel model_;
  double floor_ = -kInfinity;
  double ceiling_ = kInfinity;
  Coding coding_;
  Sample sample_;
  std::optional<Invariants> invariants_;
  BackendChoice backend_;
  std::optional<RowMatrix> centres_;  // if the rank is below the rows
  std::optional<Basis> basis_;
  std::optional<streaming::StreamedSolver> streamed_;
  std::vector<Solution> solutions_;         // for each output
  std::vector<std::vector<bool>> imposed_;  // for each output and invariant
};

}  // namespace

LusiModel train(const Dataset& data, const LusiOptions& options, const Execution& execution) {
  const Index columns = std::ssize(data.table.columns());
  if (data.table.rows() < pilot_rows(options, columns) || streaming_obstacle(options, columns)) {
    return Trainer(data, options, execution).run();
  }
  const auto sweep = [&](const Pass& pass, const Execution& part) {
    Tally total;
    pass.add(total, data, part);
    return total;
  };
  return fit_lusi_streamed(sweep, columns, options, execution);
}

LusiModel fit_lusi_streamed(const Sweep& sweep, Index columns, const LusiOptions& options,
                            const Execution& execution) {
  options.validate();
  const auto obstacle = streaming_obstacle(options, columns);
  require(!obstacle, obstacle.value_or(""), " needs all rows in memory at once");
  const streaming::Survey survey{pilot_rows(options, columns), options.invariants,
                                 !options.scaling};
  const streaming::Pilot pilot =
      survey.finish(sweep(Pass({.survey = survey}), execution.part(0, 0.05)).findings().draws);
  const WholeTable whole{sweep, pilot};
  const Execution rest = execution.part(0.05, 1);
  LusiModel model = Trainer(pilot.data, options, rest, pilot.complete ? nullptr : &whole).run();
  model.summary.rows = pilot.rows;
  if (!pilot.complete) model.summary.distinct_rows = pilot.rows;
  return model;
}

}  // namespace lusi
