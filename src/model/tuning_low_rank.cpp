// Exact leave-one-out on a dense subsample finds the valley. The low-rank problem then walks
// downhill by its error on held-out rows. A bandwidth costs a sum over the rows, and a gamma only
// a factorisation, so each bandwidth gets its best gamma. Bandwidths are compared within the
// bounds: a wide kernel can meet them on many rows only by flattening the whole fit.
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "linalg/tiled.h"
#include "lusi/random.h"
#include "model/tuning.h"
#include "solver/constraints.h"
#include "solver/low_rank.h"

namespace lusi {
namespace {

constexpr Index kMostRows = 24'000;
// Of the trace of Psi W Psi' on the whole table. A smaller gamma gains nothing and costs digits.
constexpr double kLeastRegularization = 1e-9;
constexpr double kHeldShare = 0.25;
constexpr double kLeastGain = 3e-4;  // far below the loss's own sampling error

// Whole units, in a fixed random order, and never all of them. Returns the kept and the held rows.
std::pair<Indices, Indices> split(const Sample& sample) {
  std::vector<std::pair<std::uint64_t, Index>> keyed(sample.rows());
  for (Index i = 0; i < sample.rows(); ++i) {
    keyed[i] = {
        Random({1, static_cast<std::uint64_t>(sample.units.empty() ? i : sample.units[i])}).bits(),
        i};
  }
  std::ranges::sort(keyed);
  const std::uint64_t last_held = keyed[static_cast<Index>(kHeldShare * sample.rows())].first;
  std::pair<Indices, Indices> parts;
  for (const auto& [key, row] : keyed) {
    (key <= last_held && key < keyed.back().first ? parts.second : parts.first).push_back(row);
  }
  return parts;
}

// From 0 downwards, or else upwards, for as long as it pays. A level stretch is crossed for up to
// `patience` steps downwards. `loss` is asked once for each step.
int walk(const std::function<double(int)>& loss, int most_steps, int patience) {
  int best = 0;
  double least = loss(0);
  for (const int direction : {-1, 1}) {
    for (int step = direction; std::abs(step) <= most_steps; step += direction) {
      const double next = loss(step);
      if (next < least * (1 - kLeastGain)) {
        least = next;
        best = step;
      } else if (direction > 0 || best - step > patience || !(next < least * (1 + kLeastGain))) {
        break;
      }
    }
    if (best != 0) break;
  }
  return best;
}

// With the identity in it, W weighs a row the same in any sample. A V alone grows with the sample.
double regularization_factor(const LusiOptions& options, double from_weight, double to_weight) {
  return options.w_has_identity() ? 1 : to_weight / from_weight;
}

class HoldOut {
 public:
  HoldOut(Sample kept, Sample held, const RowMatrix& centres, double table_weight,
          const LusiOptions& options, double floor, double ceiling, const Execution& execution)
      : kept_(std::move(kept)),
        held_(std::move(held)),
        centres_(centres),
        weighting_(kept_.weighting(options)),
        loads_(weighting_.times(kept_.outputs, execution)),
        tunes_regularization_(!options.regularization),
        weighs_bounds_(options.bounded && options.tunes_bandwidth() &&
                       (floor > -kInfinity || ceiling < kInfinity)),
        least_share_(kLeastRegularization * table_weight / weight()),
        floor_(floor),
        ceiling_(ceiling) {}

  double weight() const { return kept_.weights.sum(); }

  // The best gamma for this kernel, by half decades from the given one.
  Tuned best(const Kernel& kernel, double regularization, const Execution& execution) const {
    const Basis basis(kernel, centres_, kept_.points, true, execution);  // a loss needs few digits
    const Matrix features = all_features(basis, kept_.points, execution);
    const Matrix gram = weighted_gram(features, weighting_, execution);
    Matrix sides(basis.size(), loads_.cols());
    tiled::multiply(1, features, blas::Op::plain, loads_, blas::Op::plain, 0, sides, execution);
    // A wide kernel hardly varies, but its values are near 1, and so are their rounding errors.
    const double trace =
        gram.diagonal().head(basis.rank()).sum() + (kernel.has_bandwidth() ? weight() : 0);
    const double least = tunes_regularization_ ? least_share_ * trace : 0;
    const auto gamma = [&](int step) {
      return std::max(regularization, least) * std::pow(10, step / 2.0);
    };
    std::optional<NormalEquations> chosen;
    double lowest = kInfinity;
    const auto try_step = [&](int step) {
      if (gamma(step) < least) return kInfinity;
      auto equations = NormalEquations::factor(gram, basis, gamma(step), execution);
      const double found =
          equations ? loss(basis, equations->solve(sides, execution), execution) : kInfinity;
      if (found < lowest * (1 - kLeastGain)) {
        lowest = found;
        chosen = std::move(equations);
      }
      return found;
    };
    const int step = walk(try_step, tunes_regularization_ ? 10 : 0, 0);
    if (chosen && weighs_bounds_)
      lowest = loss(basis, bounded_fit(features, *chosen, sides, execution), execution);
    return {kernel, gamma(step), lowest};
  }

 private:
  // Roughly, and for a few outputs, which is enough to compare bandwidths.
  Matrix bounded_fit(const Matrix& features, const NormalEquations& equations, Matrix sides,
                     const Execution& execution) const {
    constexpr Index kOutputs = 3;
    constexpr double kTolerance = 0.05;
    constexpr Index kSteps = 1000;
    const LowRankSmoother smoother(features, equations, features.cols());
    const Matrix no_invariants(features.cols(), 0);
    ConstraintLayer<double> layer;
    layer.reset(smoother, no_invariants, execution);
    for (Index c = 0; c < sides.cols(); c += (sides.cols() + kOutputs - 1) / kOutputs) {
      layer.set_load({loads_.col(c).data(), static_cast<std::size_t>(loads_.rows())}, {},
                     execution);
      layer.solve({{}, {}, floor_, ceiling_}, {kTolerance, kSteps}, execution);
      sides.col(c) = smoother.project(layer.load(), execution);
    }
    return equations.solve(sides, execution);
  }

  double loss(const Basis& basis, const Matrix& coordinates, const Execution& execution) const {
    const Expansion expansion = expansion_of(basis, coordinates, execution);
    const Matrix errors =
        expansion.evaluate(held_.points, execution).cwiseMax(floor_).cwiseMin(ceiling_) -
        held_.outputs;
    const double sum = held_.weights.dot(errors.rowwise().squaredNorm()) + held_.scatter.sum();
    return std::isnan(sum) ? kInfinity : sum / held_.weights.sum();
  }

  Sample kept_;
  Sample held_;
  const RowMatrix& centres_;
  Weighting weighting_;
  Matrix loads_;
  bool tunes_regularization_;
  bool weighs_bounds_;
  double least_share_;
  double floor_;
  double ceiling_;
};

}  // namespace

Tuned tune_low_rank(const Sample& sample, const RowMatrix& centres, double table_weight,
                    const LusiOptions& options, double floor, double ceiling,
                    const Execution& execution) {
  if (!options.tunes()) return tune(sample, options, BackendKind::dense, floor, ceiling, execution);
  const Sample few =
      subsample(sample, std::min(sample.rows(), std::clamp<Index>(centres.rows() / 2, 600, 1500)));
  Tuned tuned = tune(few, options, BackendKind::dense, floor, ceiling, execution.part(0, 0.2));
  double tuned_weight = options.regularization ? table_weight : few.weights.sum();

  // Few rows often prefer the limit in which the kernel is a polynomial, a long walk from here.
  if (const double widest = std::numbers::sqrt2 * natural_bandwidth(sample, options.kernel);
      options.tunes_bandwidth() && tuned.kernel.bandwidth > widest) {
    if (!options.regularization)
      tuned.regularization *= std::pow(tuned.kernel.bandwidth / widest, 3);
    tuned.kernel.bandwidth = widest;
    tuned.loss.reset();
  }

  const Sample many = subsample(sample, std::min(sample.rows(), kMostRows));
  if (const auto [kept, held] = split(many); !held.empty() && few.rows() < sample.rows()) {
    const HoldOut hold_out(many.take(kept), many.take(held), centres, table_weight, options, floor,
                           ceiling, execution);
    tuned.regularization *= regularization_factor(options, tuned_weight, hold_out.weight());
    tuned_weight = hold_out.weight();
    std::map<int, Tuned> tried;
    const auto try_step = [&](int step) {
      execution.report("tuning", 1 - 0.8 * std::pow(0.7, tried.size()));
      Tuned from = step == 0 ? tuned : tried.at(step > 0 ? step - 1 : step + 1);
      if (step != 0) from.kernel.bandwidth *= std::exp2(step > 0 ? 0.5 : -0.5);
      return (tried[step] = hold_out.best(from.kernel, from.regularization, execution))
          .loss.value_or(kInfinity);
    };
    tuned = tried.at(walk(try_step, options.tunes_bandwidth() ? 12 : 0, 6));
    if (tuned.loss == kInfinity) tuned.loss.reset();
  }
  tuned.regularization = options.regularization.value_or(
      tuned.regularization * regularization_factor(options, tuned_weight, table_weight));
  return tuned;
}

}  // namespace lusi
