// From a Dataset to a model: code the rows, tune, solve for each output, and report.
#include "model/trainer.h"

#include <cmath>
#include <numeric>
#include <set>

#include "linalg/tiled.h"
#include "lusi/limits.h"
#include "model/invariants.h"
#include "model/tuning.h"

namespace lusi {
namespace {

using Status = ConstraintResult::Status;

BackendKind choose_backend(const Sample& sample, const LusiOptions& options) {
  const bool chain_applies = options.kernel == KernelKind::ink && sample.points.cols() == 1 &&
                             options.degree <= Spline::kMaxDegree && options.jitter == 0;
  require(chain_applies || options.backend != BackendKind::chain,
          "the chain back end needs one numeric feature, the ink kernel of degree 3 or less, and "
          "no jitter");
  if (chain_applies && options.backend != BackendKind::dense) return BackendKind::chain;

  const bool diagonal =
      options.v_matrix == VMatrix::identity && options.soft_invariants == 0 && !options.reweight;
  const double matrices = (diagonal ? 1 : 2) * (options.tunes() ? 2 : 1) +
                          (options.v_matrix == VMatrix::product ? 3 : 0);
  require_memory(8 * matrices * sample.rows() * sample.rows(),
                 options.memory_bytes.value_or(default_memory_bytes()),
                 text("the dense back end on ", sample.rows(), " distinct rows"), "use fewer rows");
  return BackendKind::dense;
}

// By the usual test of rank: a pivot no larger than the rounding errors.
bool is_singular(const Problem& problem, const Execution& execution) {
  Matrix k = problem.gram ? *problem.gram : gram_matrix(problem.kernel, *problem.points, execution);
  k.diagonal().array() -= k.rows() * kEpsilon<double> * k.diagonal().maxCoeff();
  return !tiled::cholesky(k, execution);
}

class Trainer {
 public:
  Trainer(const Dataset& data, const LusiOptions& options, const Execution& execution)
      : options_(options), set_(data), execution_(execution) {
    require(options.kernel != KernelKind::precomputed || set_.cells.cols() == data.table.rows(),
            "a precomputed kernel must be square, but has ", data.table.rows(), " rows and ",
            set_.cells.cols(), " columns");
    const Matrix outputs = scaled_outputs();
    sample_ = make_sample(set_, outputs, options, coding_, execution);
    invariants_.emplace(set_, outputs, sample_, coding_, options, model_.offset, model_.scale);
    if (options.soft_invariants > 0) sample_.soft_predicates = invariants_->unit_predicates();
    backend_ = choose_backend(sample_, options);
    if (options.tunes()) {
      assign_groups(sample_, set_, outputs, coding_, backend_ != BackendKind::dense);
    }
  }

  LusiModel run() {
    const Weighting weighting = sample_.weighting(options_);
    require(weighs_anything(weighting, execution_),
            "the V-matrix is zero on these rows; use v_matrix=\"symmetric\"");
    Tuned tuned = tune(sample_, options_, backend_, floor_, ceiling_, execution_.part(0, 0.8));

    // A bandwidth tuned without the invariants can be too wide to meet them.
    const bool may_narrow = !options_.bandwidth && (options_.kernel == KernelKind::rbf ||
                                                    options_.kernel == KernelKind::laplace);
    for (int narrowings = may_narrow ? 12 : 0;; --narrowings) {
      try {
        solve_outputs(weighting, tuned, narrowings == 0);
        break;
      } catch (const InfeasibleError&) {
        if (narrowings == 0) throw;
        tuned.kernel.bandwidth /= 2;
        tuned.loss.reset();
      }
    }
    assemble(tuned.kernel);
    summarise(tuned);
    model_.features = std::move(coding_.features);
    if (model_.view != FeatureView::ranks) model_.features.forget_ranks();
    model_.columns = std::move(set_.columns);
    return std::move(model_);
  }

 private:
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

  void solve_outputs(const Weighting& weighting, const Tuned& tuned, bool last_try) {
    Problem problem = problem_on(sample_, weighting, backend_, tuned.kernel, tuned.regularization);
    Vector jitter;
    model_.summary.jitter = 0;
    if (options_.jitter > 0 && (options_.jitter_mode == JitterMode::always ||
                                sample_.rows() < set_.rows() || is_singular(problem, execution_))) {
      jitter = options_.jitter * sample_.weights.cwiseInverse();  // w copies share alpha equally
      problem.jitter = &jitter;
      model_.summary.jitter = options_.jitter;
    }
    const SolverSettings settings{options_.tol,
                                  options_.max_iter,
                                  options_.bounded ? floor_ : -kInfinity,
                                  options_.bounded ? ceiling_ : kInfinity,
                                  options_.memory_bytes.value_or(default_memory_bytes()),
                                  last_try};
    const Index outputs = sample_.outputs.cols();
    solutions_.assign(outputs, {});
    imposed_.assign(outputs, std::vector<bool>(invariants_->count(),
                                               options_.soft_invariants == 0 &&
                                                   options_.selection == Selection::none));
    {
      ExactSolver solver(problem, invariants_->columns(), settings);
      for (Index c = 0; c < outputs; ++c) {
        execution_.report("solving", 0.8 + 0.2 * c / outputs);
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
    const Index earlier_steps = solutions_[c].result.steps;
    Solution& solution = solutions_[c] =
        solver.solve(sample_.outputs.col(c), lower, upper, execution_);
    solution.result.steps += earlier_steps;
    if (solution.result.status != Status::infeasible || solution.conflict.empty() ||
        solution.result.violation <= options_.tol) {
      return;
    }
    throw InfeasibleError("no function of this kernel meets the invariants ",
                          invariants_->describe(solution.conflict),
                          solution.forced
                              ? ", which together with the bounds force it through every label"
                          : options_.bounded && floor_ > -kInfinity ? " within the bounds"
                                                                    : "",
                          "; raise delta, drop some of them, or use a more flexible kernel");
  }

  bool select_another(Index c) {
    if (options_.selection == Selection::none || invariants_->count() == 0) return false;
    Vector sizes = invariants_->discrepancies(c, solutions_[c].fitted - sample_.outputs.col(c));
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
    const Index outputs = std::ssize(solutions_);
    model_.view = coding_.view;
    expansion.kernel = kernel;
    if (backend_ == BackendKind::chain) {
      for (Solution& solution : solutions_)
        expansion.splines.push_back(std::move(*solution.function.spline));
      return;
    }
    expansion.centres = sample_.points;
    expansion.coefficients.resize(sample_.rows(), outputs);
    expansion.intercepts.resize(outputs);
    for (Index c = 0; c < outputs; ++c) {
      const Function& function = solutions_[c].function;
      expansion.coefficients.col(c) = function.coefficients;
      expansion.intercepts[c] = function.intercept;
      if (function.low_parts.size() == 0) continue;
      if (expansion.low_parts.size() == 0) expansion.low_parts.setZero(sample_.rows() + 1, outputs);
      expansion.low_parts.col(c) = function.low_parts;
    }

    // A linear function needs only its slopes, and a precomputed kernel is linear in its row.
    const bool precomputed = kernel.kind == KernelKind::precomputed;
    if (!precomputed && (kernel.kind != KernelKind::linear || expansion.low_parts.size() > 0))
      return;
    RowMatrix slopes = RowMatrix::Zero(outputs, coding_.features.dimension());
    for (Index c = 0; c < outputs; ++c) {
      for (Index i = 0; i < sample_.rows(); ++i) {
        if (precomputed) {
          slopes(c, coding_.first[i]) = expansion.coefficients(i, c);
        } else {
          slopes.row(c) += expansion.coefficients(i, c) * sample_.points.row(i);
        }
      }
    }
    expansion = {
        {KernelKind::linear}, slopes, Matrix::Identity(outputs, outputs), expansion.intercepts};
    model_.summary.holds_training_rows = false;
  }

  void summarise(const Tuned& tuned) {
    LusiSummary& summary = model_.summary;
    summary.backend = backend_;
    summary.rows = set_.rows();
    summary.distinct_rows = sample_.rows();
    const Indices sources = coding_.features.source_columns();
    summary.features = std::ssize(std::set(sources.begin(), sources.end()));
    summary.regularization = tuned.regularization;
    if (tuned.kernel.has_bandwidth()) summary.bandwidth = tuned.kernel.bandwidth;
    if (tuned.loss) summary.leave_one_out = *tuned.loss * model_.scale * model_.scale;

    Residuals& worst = summary.residuals = {0, 0, 0};
    bool out_of_steps = false;
    for (const Solution& solution : solutions_) {
      worst.stationarity = std::max(worst.stationarity, solution.function.stationarity);
      worst.feasibility = std::max(worst.feasibility, solution.result.violation);
      worst.complementarity = std::max(worst.complementarity, solution.result.slackness);
      out_of_steps |= solution.result.status == Status::out_of_steps;
      summary.extended_precision |= solution.extended_precision;
      summary.forced |= solution.forced;
      summary.iterations += solution.result.steps;
      summary.active_bounds += solution.result.active_bounds;
    }
    const bool solved =
        std::max({worst.stationarity, worst.feasibility, worst.complementarity}) <= options_.tol;
    summary.status = out_of_steps ? FitStatus::max_iter
                     : solved     ? FitStatus::solved
                                  : FitStatus::inaccurate;
    if (invariants_->count() > 0) report_invariants();
  }

  void report_invariants() {
    const Index outputs = std::ssize(solutions_);
    Matrix fitted(sample_.rows(), outputs);
    for (Index c = 0; c < outputs; ++c) {
      fitted.col(c) = model_.offset + model_.scale * solutions_[c].fitted.array();
    }
    const Matrix truncated = model_.truncate(fitted);
    for (Index c = 0; c < outputs; ++c) {
      const Index shown = truncated.cols() - outputs + c;
      const Vector y = sample_.outputs.col(c);
      const Vector p = (truncated.col(shown).array() - model_.offset) / model_.scale;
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
  LusiModel model_;
  double floor_ = -kInfinity;
  double ceiling_ = kInfinity;
  Coding coding_;
  Sample sample_;
  std::optional<Invariants> invariants_;
  BackendKind backend_ = BackendKind::dense;
  std::vector<Solution> solutions_;         // for each output
  std::vector<std::vector<bool>> imposed_;  // for each output and invariant
};

}  // namespace

LusiModel train(const Dataset& data, const LusiOptions& options, const Execution& execution) {
  return Trainer(data, options, execution).run();
}

}  // namespace lusi
