// A flexible model gives its own training rows probabilities such as 1 - 1e-9. To move one of those
// by half a case takes a tilt of 20 logits, which would ruin every new row of its group. Blending a
// little of the base rate into the probabilities first keeps them movable by a small tilt.
#include <algorithm>
#include <cmath>
#include <utility>

#include "lusi/tilt.h"

namespace lusi {
namespace {

constexpr double kHarmless = 1.005;  // a ratio of Brier scores

// Summed over the rows that have held-out probabilities.
double held_out_loss(const Tilt& tilt, const TrainingSet& set, Matrix probabilities) {
  tilt.apply(set.cells, probabilities);
  double loss = 0;
  for (Index i = 0; i < set.rows(); ++i) {
    if (std::isnan(probabilities(i, 0))) continue;
    probabilities(i, static_cast<Index>(set.targets[i])) -= 1;
    loss += set.weights[i] * probabilities.row(i).squaredNorm();
  }
  return loss;
}

}  // namespace

TiltFit fit_blended_tilt(const TiltOptions& options, const TrainingSet& set, const Matrix& held_out,
                         const std::function<Matrix(const Rows&)>& predict,
                         const Execution& execution) {
  // A stated rate is imposed on rows that the model has not seen, which need no blend.
  if (options.invariants.empty() ||
      std::ranges::any_of(options.invariants, &Predicate::states_rates)) {
    return fit_tilt(options, set, held_out, predict, execution);
  }
  Vector base_rates = Vector::Zero(std::ssize(set.classes));
  for (Index i = 0; i < set.rows(); ++i) {
    base_rates[static_cast<Index>(set.targets[i])] += set.weights[i];
  }
  base_rates /= base_rates.sum();
  const Matrix fitted = predict(set.cells);
  const auto fit_with = [&](const Vector& blend) {
    const auto blended = [&](const Rows& cells) {
      Matrix probabilities = fitted;
      Tilt{.blend = blend}.apply(cells, probabilities);
      return probabilities;
    };
    TiltFit fit = fit_tilt(options, set, held_out, blended, execution);
    fit.tilt.blend = blend;
    return fit;
  };

  TiltFit best = fit_with({});
  double least = held_out_loss(best.tilt, set, held_out);
  const double harmless = kHarmless * held_out_loss({}, set, held_out);
  for (const double share : {0.01, 0.03, 0.1, 0.2}) {
    if (least <= harmless) break;
    TiltFit fit = fit_with(share * base_rates);
    const double loss = held_out_loss(fit.tilt, set, held_out);
    if (loss > kHarmless * least) break;
    if (loss >= least) continue;
    for (std::size_t k = 0; k < fit.invariants.size(); ++k) {
      fit.invariants[k].before = best.invariants[k].before;
    }
    best = std::move(fit);
    least = loss;
  }
  return best;
}

}  // namespace lusi
