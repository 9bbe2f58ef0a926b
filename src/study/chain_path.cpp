#include "study/chain_path.h"

#include <utility>

#include "lusi/errors.h"
#include "model/tuning.h"

namespace lusi::study {

void require_solved(double residual, const LusiOptions& options) {
  require(residual <= options.tol, "the solver stopped with a residual of ", residual,
          ", above tol = ", options.tol, "; raise regularization, delta or tol");
}

bool ChainPath::takes(const LusiOptions& options) {
  return options.kernel == KernelKind::ink && options.degree <= 1 && !options.scaling &&
         options.backend != BackendKind::dense && options.jitter == 0 && !options.tunes() &&
         options.delta_rule == DeltaRule::given && options.selection == Selection::none &&
         options.soft_invariants == 0;
}

ChainPath::ChainPath(const Dataset& data, LusiOptions options, const Execution& execution)
    : options_(std::move(options)),
      execution_(execution),
      set_(data),
      outputs_(set_.outputs()),
      sample_(make_sample(set_, outputs_, options_, coding_, execution)),
      targets_(sample_.outputs.col(0)) {
  plain_.weighting = sample_.weighting(options_);
}

const ChainPath::Band& ChainPath::band_for(const std::vector<double>& delta) {
  const auto [place, is_new] = bands_.try_emplace(delta);
  Band& band = place->second;
  if (is_new) {
    options_.delta = delta;
    const Invariants invariants(set_, outputs_, sample_, coding_, options_, 0, 1);
    band.columns = invariants.columns();
    std::tie(band.lower, band.upper) = invariants.limits(0, std::vector(invariants.count(), true));
  }
  return band;
}

bool ChainPath::solve(Stage& stage, const Band& band) {
  const Band* last = std::exchange(stage.band, &band);
  if (last == &band) return false;
  if (last == nullptr || last->columns != band.columns) {
    const Kernel kernel{KernelKind::ink, options_.degree, 1,
                        options_.ink_polynomial.value_or(false)};
    SolverSettings settings{options_.tol, options_.max_iter};
    if (options_.bounded) std::tie(settings.floor, settings.ceiling) = std::pair(0, 1);
    stage.solver.emplace(
        problem_on(sample_, stage.weighting, BackendKind::chain, kernel, *options_.regularization),
        band.columns, settings);
  } else {
    // The best function of a set is also the best of any subset that holds it.
    bool stands = true;
    for (Index j = 0; stands && j < band.columns.cols(); ++j) {
      const double value = band.columns.col(j).dot(stage.solution.fitted - targets_);
      stands = last->lower[j] <= band.lower[j] && band.lower[j] <= value &&
               value <= band.upper[j] && band.upper[j] <= last->upper[j];
    }
    if (stands) return false;
  }
  stage.solution = stage.solver->solve(targets_, band.lower, band.upper, execution_);
  require_solved(stage.solution.worst_residual(), options_);
  stage.reported = false;
  return true;
}

const Spline* ChainPath::fit(double regularization, const std::vector<double>& delta,
                             bool reweight) {
  if (options_.regularization != regularization) plain_.band = nullptr;
  options_.regularization = regularization;
  const Band& band = band_for(delta);
  if (solve(plain_, band)) reweighted_.band = nullptr;
  Stage& stage = reweight ? reweighted_ : plain_;
  if (reweight && reweighted_.band == nullptr) {
    stage.weighting = plain_.weighting;
    stage.weighting.reweight(plain_.solution.fitted.unaryExpr(&reweighting_sigma));
    if (plain_.solution.forced || !weighs_anything(stage.weighting, execution_)) {
      return &*plain_.solution.function.spline;
    }
  }
  solve(stage, band);
  return std::exchange(stage.reported, true) ? nullptr : &*stage.solution.function.spline;
}

}  // namespace lusi::study
