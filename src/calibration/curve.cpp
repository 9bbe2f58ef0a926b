#include "calibration/curve.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "calibration/logistic_spline.h"
#include "lusi/distributions.h"

namespace lusi {
namespace {

using Values = std::vector<double>;

constexpr double kLeastProbability = 1e-12;

// Divides increasing values by their weighted standard deviation, without overflow or underflow.
Values standardised(Values values, const Values& weights, double total) {
  const double size = std::max(std::abs(values.front()), std::abs(values.back()));
  if (size == 0) return values;
  for (double& value : values) value /= size;
  const double mean =
      std::inner_product(values.begin(), values.end(), weights.begin(), 0.0) / total;
  double variance = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    variance += weights[i] / total * std::pow(values[i] - mean, 2);
  }
  for (double& value : values) value = (value - mean) / std::max(std::sqrt(variance), 1e-30);
  return values;
}

// The normal quantile of each bin's mid-rank: the same for any increasing function of the scores.
Values normal_scores(const Values& weights, double total) {
  Values quantiles;
  double below = 0;
  for (const double weight : weights) {
    const double rank = std::clamp((below + weight / 2) / total, 1e-15, 1 - 1e-15);
    quantiles.push_back(
        std::max(normal_quantile(rank), quantiles.empty() ? -kInfinity : quantiles.back()));
    below += weight;
  }
  return quantiles;
}

// The nearest values that never decrease, in weighted squares: pool adjacent violators.
void make_monotone(Values& values, const Values& weights) {
  struct Pool {
    double mean;
    double weight;
    std::size_t end;
  };
  std::vector<Pool> pools;
  for (std::size_t i = 0; i < values.size(); ++i) {
    Pool pool{values[i], weights[i], i + 1};
    for (; !pools.empty() && pools.back().mean > pool.mean; pools.pop_back()) {
      const Pool& last = pools.back();
      const double weight = last.weight + pool.weight;
      pool = {std::lerp(last.mean, pool.mean, pool.weight / weight), weight, pool.end};
    }
    pools.push_back(pool);
  }
  values.clear();
  for (const Pool& pool : pools) values.resize(pool.end, pool.mean);
}

}  // namespace

Spline calibration_curve(const ScoreBins& bins, bool monotone) {
  const double total = std::reduce(bins.weights.begin(), bins.weights.end());
  // Few cases cannot tell a flexible curve from noise, and offering one only adds variance.
  const double most_flexible = std::clamp(total * total / 500, 1.0, 1e10);

  std::vector<Vector> members;
  Values losses;
  for (const Values& axis : {bins.scores, normal_scores(bins.weights, total)}) {
    LogisticSpline spline(bins, standardised(axis, bins.weights, total));
    for (double flexibility = 0.01; flexibility <= most_flexible; flexibility *= 10) {
      spline.fit(flexibility);
      members.push_back(spline.probabilities());
      losses.push_back(spline.leave_one_out_loss());
    }
  }

  // Weighting by the likelihood itself would trust the noise in the losses too much.
  constexpr double kTemperature = 2;
  const double least = std::ranges::min(losses);
  Values curve(bins.size());
  double shares = 0;
  for (std::size_t k = 0; k < members.size(); ++k) {
    const double share = std::exp((least - losses[k]) / kTemperature);
    shares += share;
    for (Index i = 0; i < bins.size(); ++i) curve[i] += share * members[k][i];
  }
  for (double& p : curve) p = std::clamp(p / shares, kLeastProbability, 1 - kLeastProbability);
  if (monotone) make_monotone(curve, bins.weights);
  return {0, bins.scores, std::move(curve)};
}

}  // namespace lusi
