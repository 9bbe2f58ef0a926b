#include "study/chain_fits.h"

#include <utility>

#include "lusi/errors.h"
#include "model/tuning.h"

namespace lusi::study {
namespace {

// Appends the columns that `all` lacks, and returns where each one is.
Indices gather(const Matrix& columns, Matrix& all) {
  Indices places;
  for (Index j = 0; j < columns.cols(); ++j) {
    Index place = 0;
    while (place < all.cols() && all.col(place) != columns.col(j)) ++place;
    // Two copies within one band may have different limits.
    if (std::ranges::count(places, place) > 0) place = all.cols();
    if (place == all.cols()) {
      all.conservativeResize(Eigen::NoChange, place + 1);
      all.col(place) = columns.col(j);
    }
    places.push_back(place);
  }
  return places;
}

Vector spread(const Vector& limits, const Indices& places, Index size, double elsewhere) {
  Vector all = Vector::Constant(size, elsewhere);
  all(places) = limits;
  return all;
}

LusiOptions unscaled_ink() {
  LusiOptions options;
  options.scaling = false;
  options.kernel = KernelKind::ink;
  return options;
}

}  // namespace

void require_solved(double residual, const LusiOptions& options) {
  require(residual <= options.tol, "the solver stopped with a residual of ", residual,
          ", above tol = ", options.tol, "; raise regularization, delta or tol");
}

struct ChainFits::Fit {
  Solution solution;
  Vector lower;  // the limits that it was solved for
  Vector upper;
  Vector values;  // of the invariants
  Index number = 0;
  Indices candidates;

  // The best function of a set is also the best of any subset that holds it.
  bool solves(const Band& band) const {
    if (number == 0) return false;
    if (band.lower == lower && band.upper == upper) return true;
    return (lower.array() <= band.lower.array() && band.lower.array() <= values.array() &&
            values.array() <= band.upper.array() && band.upper.array() <= upper.array())
        .all();
  }
};

// One W and gamma. It keeps its first fit, which is the loosest, and its latest.
class ChainFits::Stage {
 public:
  // Borrows everything.
  Stage(const ChainFits& owner, const Weighting& weighting, const Matrix& columns,
        const LusiOptions& options)
      : owner_(owner),
        columns_(columns),
        options_(options),
        solver_(
            problem_on(owner.sample_, weighting, BackendKind::chain,
                       {KernelKind::ink, options.degree, 1, options.ink_polynomial.value_or(false)},
                       *options.regularization),
            columns,
            {options.tol, options.max_iter, options.bounded ? 0 : -kInfinity,
             options.bounded ? 1 : kInfinity}) {}

  const Matrix& columns() const { return columns_; }

  // The band's limits are for this stage's columns.
  Fit& fit(const Band& band, bool may_force_labels) {
    if (latest_.solves(band)) return latest_;
    if (first_.solves(band)) return first_;
    Fit& fit = solved_ == 0 ? first_ : latest_;
    hand_over(fit);
    fit.solution =
        solver_.solve(owner_.targets_, band.lower, band.upper, owner_.execution_, may_force_labels);
    require_solved(fit.solution.worst_residual(), options_);
    fit.lower = band.lower;
    fit.upper = band.upper;
    fit.values = columns_.transpose().lazyProduct(fit.solution.fitted - owner_.targets_);
    fit.number = ++solved_;
    return fit;
  }

  void finish() {
    hand_over(first_);
    hand_over(latest_);
  }

 private:
  void hand_over(Fit& fit) const {
    if (!fit.candidates.empty()) owner_.visit_(fit.candidates, *fit.solution.function.spline);
    fit.candidates.clear();
  }

  const ChainFits& owner_;
  const Matrix& columns_;
  const LusiOptions& options_;
  ExactSolver solver_;
  Fit first_;
  Fit latest_;
  Index solved_ = 0;
};

bool ChainFits::takes(const LusiOptions& options) {
  return options.kernel == KernelKind::ink && options.degree <= 1 && !options.scaling &&
         (options.backend == BackendKind::automatic || options.backend == BackendKind::chain) &&
         options.jitter == 0 && !options.tunes() && options.delta_rule == DeltaRule::given &&
         options.selection == Selection::none && options.soft_invariants == 0 &&
         options.range.empty() && !options.rank;
}

ChainFits::ChainFits(const Dataset& data, Completer complete, Visitor visit,
                     const Execution& execution)
    : complete_(std::move(complete)),
      visit_(std::move(visit)),
      execution_(execution),
      set_(data),
      outputs_(set_.outputs()),
      sample_(make_sample(set_, outputs_, unscaled_ink(), coding_, execution)),
      targets_(sample_.outputs.col(0)) {}

ChainFits::Band& ChainFits::band_of(const Request& request) {
  current_ = request.candidate;
  const auto [place, is_new] = bands_.try_emplace(request.band);
  Band& band = place->second;
  if (is_new) {
    const Invariants invariants(set_, outputs_, sample_, coding_, complete_(current_), 0, 1);
    band.columns = invariants.columns();
    std::tie(band.lower, band.upper) = invariants.limits(0, std::vector(invariants.count(), true));
  }
  return band;
}

void ChainFits::fit(std::span<const Request> path) {
  // One solver has the columns of all bands, and each band leaves those of the others free.
  Matrix columns(sample_.rows(), 0);
  std::map<Index, Indices> places;
  for (const Request& request : path) {
    if (places.contains(request.band)) continue;
    places[request.band] = gather(band_of(request).columns, columns);
  }
  std::map<Index, Band> widened;
  for (const auto& [band, at] : places) {
    widened[band] = {{},
                     spread(bands_[band].lower, at, columns.cols(), -kInfinity),
                     spread(bands_[band].upper, at, columns.cols(), kInfinity)};
  }

  const Weighting weighting = sample_.weighting(*path.front().options);
  Weighting reweighted;
  for (auto request = path.begin(); request != path.end();) {
    const LusiOptions& options = *request->options;
    Stage plain(*this, weighting, columns, options);
    std::optional<Stage> second;
    Index second_follows = 0;  // the number of the plain fit that gave its weights
    for (; request != path.end() && request->options->regularization == options.regularization;
         ++request) {
      Band& band = band_of(*request);
      Fit* fit = &plain.fit(widened[request->band], band.may_force_labels);
      // Neither W nor gamma has a say in this, but the bounds have.
      if (options.bounded) band.may_force_labels = fit->solution.forced;
      if (request->options->reweight && !fit->solution.forced) {
        if (!second || second_follows != fit->number ||
            second->columns().cols() != band.columns.cols() || second->columns() != band.columns) {
          if (second) second->finish();
          second.reset();
          second_follows = fit->number;
          reweighted = weighting;
          reweighted.reweight(fit->solution.fitted.unaryExpr(&reweighting_sigma));
          if (weighs_anything(reweighted, execution_)) {
            second.emplace(*this, reweighted, band.columns, options);
          }
        }
        if (second) fit = &second->fit(band, false);
      }
      fit->candidates.push_back(request->candidate);
    }
    plain.finish();
    if (second) second->finish();
    execution_.check();
  }
}

}  // namespace lusi::study
