#include "lusi/theory/srm.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lusi/theory/bounds.h"
#include "theory/checks.h"

namespace lusi::theory {
namespace {

Guarantee guarantee(const Candidate& candidate, double rows, double delta, double ceiling) {
  const auto& [mean, least, greatest] = candidate.losses;
  require(greatest <= ceiling, "the ceiling ", ceiling,
          " does not bound the loss: ", candidate.name, " has a loss of ", greatest,
          " on the sample");
  require(least >= candidate.loss_floor, "the floor ", candidate.loss_floor,
          " does not bound the loss: ", candidate.name, " has a loss of ", least, " on the sample");
  // Just past the VC dimension, its limit is above the count of all labellings.
  const double log_growth =
      std::min(candidate.growth.value_or(growth_limit(candidate.vc_dimension, 2 * rows)),
               2 * rows * std::numbers::ln2);
  Inequality inequality = growth(0, ceiling - candidate.loss_floor);
  inequality.log_factor += log_growth;
  const double confidence = solve(inequality, {.rows = rows, .delta = delta}).epsilon;
  return {log_growth, confidence, mean + confidence, mean + confidence >= ceiling};
}

}  // namespace

Losses summarise_losses(Problem problem, const Vector& targets, const Vector& predictions) {
  require(predictions.size() > 0, "there are no rows");
  require(problem == Problem::density || targets.size() == predictions.size(), "there are ",
          predictions.size(), " predictions for ", targets.size(), " targets");
  Losses losses{0, kInfinity, -kInfinity};
  for (Index i = 0; i < predictions.size(); ++i) {
    const double miss = (problem == Problem::density ? 0 : targets[i]) - predictions[i];
    require(!std::isnan(miss), "the target or prediction of row ", i + 1, " is missing");
    double loss = miss;
    if (problem == Problem::classification) loss = miss == 0 ? 0 : 1;
    if (problem == Problem::regression) loss = miss * miss;
    losses = {losses.mean + loss, std::min(losses.least, loss), std::max(losses.greatest, loss)};
  }
  losses.mean /= static_cast<double>(predictions.size());
  return losses;
}

std::optional<double> loss_ceiling(const SelectionOptions& options) {
  const Problem problem = options.problem;
  require(options.delta > 0 && options.delta < 1, "delta must be between 0 and 1, not ",
          options.delta);
  if (problem == Problem::classification) {
    require(options.ceiling.value_or(1) == 1, "the ceiling of the 0-1 loss is 1");
    return 1;
  }
  require(options.ceiling || options.criterion == Criterion::leave_one_out,
          "the guaranteed risk needs a bounded loss: ", "give its ceiling, the greatest possible ",
          problem == Problem::regression ? "squared error" : "-ln(density)",
          ", or select by leave-one-out");
  require(std::isfinite(options.ceiling.value_or(0)), "the ceiling must be finite");
  return options.ceiling;
}

Selection select(const Structure& structure, Index rows, const SelectionOptions& options) {
  const std::optional<double> ceiling = loss_ceiling(options);
  const bool by_leave_one_out = options.criterion == Criterion::leave_one_out;
  require(!structure.empty(), "the structure has no classes");
  const double delta = options.delta / static_cast<double>(structure.size());
  Selection selection;
  std::vector<double> scores;
  for (const Candidate& candidate : structure) {
    if (ceiling) {
      selection.guarantees.push_back(
          guarantee(candidate, static_cast<double>(rows), delta, *ceiling));
    }
    require(candidate.leave_one_out || !by_leave_one_out, candidate.name,
            " has no leave-one-out risk");
    scores.push_back(by_leave_one_out ? candidate.leave_one_out.value_or(kInfinity)
                                      : selection.guarantees.back().guaranteed_risk);
  }
  selection.selected = std::ranges::min_element(scores) - scores.begin();
  return selection;
}

}  // namespace lusi::theory
