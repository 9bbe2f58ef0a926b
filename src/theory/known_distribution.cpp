#include "lusi/theory/known_distribution.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "lusi/limits.h"
#include "lusi/random.h"
#include "lusi/statistics.h"
#include "theory/checks.h"
#include "theory/expectation.h"
#include "theory/least_squares.h"

namespace lusi::theory {
namespace {

constexpr double kMaxSimulationSteps = 1e11;
constexpr double kStepsToDraw = 100;
constexpr int kMaxPower = 30;

void check(const KnownDistribution& d) {
  require(d.low < d.high && std::isfinite(d.high - d.low), "low must be below high, not ", d.low,
          " and ", d.high);
  require(d.noise.value_or(0) >= 0 && std::isfinite(d.noise.value_or(0)),
          "noise must be finite and not negative");
  require(std::min(d.shape_a, d.shape_b) > 0 && d.shape_a + d.shape_b <= 1e5,
          "the shapes must be positive, with a sum of at most 1e5");
}

Vector evaluate(const Curve& curve, const Vector& x, std::string_view name) {
  Vector values = curve(x);
  require(values.size() == x.size(), name, " gave ", values.size(), " values for ", x.size(),
          " points");
  for (Index i = 0; i < x.size(); ++i) {
    require(std::isfinite(values[i] * values[i]), name, " is ", values[i], " at x = ", x[i]);
  }
  return values;
}

Vector means(const KnownDistribution& d, const Vector& x) {
  Vector values = evaluate(d.target, x, "the target");
  require(d.noise || (values.minCoeff() >= 0 && values.maxCoeff() <= 1),
          "the target of labels is a probability, so it must stay within 0 and 1");
  return values;
}

double variance(const KnownDistribution& d, double mean) {
  return d.noise ? *d.noise * *d.noise : mean * (1 - mean);
}

// Refuses a simulation that fits `terms` coefficients to each training set, if it is too large.
void check_simulation(Index rows, Index repetitions, Index terms) {
  require(repetitions >= 2, "repetitions must be at least 2, not ", repetitions);
  const auto n = static_cast<double>(rows);
  const auto sets = static_cast<double>(repetitions);
  const auto p = static_cast<double>(terms);
  constexpr auto kAdvice = "use fewer rows or repetitions";
  require_steps(sets * (n + 20) * (kStepsToDraw + p * p), kMaxSimulationSteps, kAdvice);
  require_memory(8 * (n + sets) * (p + 8), default_memory_bytes(), "the simulation", kAdvice);
}

Mise summarise(const KnownDistribution& d, Vector risks, Vector empirical_risks) {
  const Description risk = describe({risks.data(), risks.data() + risks.size()});
  return {risk.mean,
          risk.standard_error,
          empirical_risks.mean(),
          functional_risk(d, d.target),
          std::move(risks),
          std::move(empirical_risks)};
}

Sample draw(const KnownDistribution& d, Index rows, Random random) {
  Vector x(rows);
  for (double& value : x) {
    value = d.low +
            (d.high - d.low) * (d.uniform() ? random.uniform() : random.beta(d.shape_a, d.shape_b));
  }
  Vector y = means(d, x);
  for (double& value : y) {
    value = d.noise ? value + *d.noise * random.normal() : (random.uniform() < value ? 1 : 0);
  }
  return {x, y};
}

// Least squares of y on the powers of x, with each row multiplied by its scale.
NestedLeastSquares fit_powers(const Vector& x, const Vector& y, const Vector& scales,
                              const std::vector<int>& powers) {
  NestedLeastSquares fit(y.cwiseProduct(scales), std::ssize(powers));
  for (const int power : powers) {
    Vector column = scales;
    for (int k = 0; k < power; ++k) column.array() *= x.array();
    require(fit.add(column), "x^", power, " depends on the other powers to within rounding: ",
            "use fewer, more rows, or a range around 0");
  }
  return fit;
}

}  // namespace

Sample draw_sample(const KnownDistribution& distribution, Index rows, std::uint64_t seed) {
  check(distribution);
  require(rows >= 1, "rows must be at least 1, not ", rows);
  require_memory(32 * static_cast<double>(rows), default_memory_bytes(), "the sample",
                 "use fewer rows");
  return draw(distribution, rows, {seed, 0});
}

double functional_risk(const KnownDistribution& distribution, const Curve& hypothesis) {
  check(distribution);
  const auto losses = [&](const Vector& x, double of_square) {
    const Vector truth = means(distribution, x);
    Vector expected = (truth - evaluate(hypothesis, x, "the hypothesis")).cwiseAbs2();
    for (Index i = 0; i < x.size(); ++i) {
      expected[i] += variance(distribution, truth[i]) + of_square * truth[i] * truth[i];
    }
    return expected;
  };
  // A little of the target's square keeps the rule from chasing the rounding of an exact fit.
  const auto [nodes, weights] =
      expectation_rule(distribution, [&](const Vector& x) { return losses(x, 1e-8); });
  return weights.dot(losses(nodes, 0));
}

Mise estimate_mise(const KnownDistribution& distribution, const Learner& learner, Index rows,
                   Index repetitions, std::uint64_t seed, const Execution& execution) {
  check(distribution);
  require(rows >= 1, "rows must be at least 1, not ", rows);
  check_simulation(rows, repetitions, 0);
  Vector risks(repetitions);
  Vector empirical_risks(repetitions);
  for (Index set = 0; set < repetitions; ++set) {
    execution.report("fitting", static_cast<double>(set) / static_cast<double>(repetitions));
    const Sample sample = draw(distribution, rows, {seed, static_cast<std::uint64_t>(set)});
    const Curve hypothesis = learner(sample);
    risks[set] = functional_risk(distribution, hypothesis);
    empirical_risks[set] =
        (sample.y - evaluate(hypothesis, sample.x, "the hypothesis")).cwiseAbs2().mean();
  }
  return summarise(distribution, risks, empirical_risks);
}

RiskDecomposition decompose_risk(const KnownDistribution& distribution,
                                 const std::vector<int>& powers, Index rows, Index repetitions,
                                 std::uint64_t seed, const Execution& execution) {
  check(distribution);
  const Index terms = std::ssize(powers);
  require(terms > 0 && std::ranges::min(powers) >= 0 && std::ranges::max(powers) <= kMaxPower,
          "give at least one power, each from 0 to ", kMaxPower);
  require(rows >= terms, "rows must be at least the number of powers, ", terms, ", not ", rows);
  check_simulation(rows, repetitions, terms);

  // The risk of a fit exceeds the noise by its squared distance from the target, which at the nodes
  // of a rule is a weighted least-squares problem.
  const double reach = std::max(-distribution.low, distribution.high);
  const int highest = std::ranges::max(powers);
  double scale = 0;  // of the target, from the first nodes
  const auto [nodes, weights] = expectation_rule(distribution, [&](const Vector& x) -> Vector {
    const Eigen::ArrayXd truth = means(distribution, x);
    if (scale == 0) scale = std::max(truth.abs().maxCoeff(), std::numeric_limits<double>::min());
    return (truth / scale + 1).square() + (x.array() / reach).pow(2 * highest);
  });
  const NestedLeastSquares best =
      fit_powers(nodes, means(distribution, nodes), weights.cwiseSqrt(), powers);
  const Vector best_coefficients = best.coefficients();
  const double approximation_error = best.residuals().squaredNorm();
  const double best_risk = functional_risk(distribution, distribution.target) + approximation_error;

  RowMatrix coefficients(repetitions, terms);
  Vector excesses(repetitions);
  Vector empirical_risks(repetitions);
  for (Index set = 0; set < repetitions; ++set) {
    execution.report("fitting", static_cast<double>(set) / static_cast<double>(repetitions));
    const auto [x, y] = draw(distribution, rows, {seed, static_cast<std::uint64_t>(set)});
    const NestedLeastSquares fit = fit_powers(x, y, Vector::Ones(rows), powers);
    const Vector fitted = fit.coefficients();
    coefficients.row(set) = fitted;
    excesses[set] = best.squared_norm(fitted - best_coefficients);
    empirical_risks[set] = fit.residuals().cwiseAbs2().mean();
  }
  return {summarise(distribution, best_risk + excesses.array(), empirical_risks),
          best_coefficients,
          best_risk,
          approximation_error,
          excesses.mean(),
          coefficients};
}

}  // namespace lusi::theory
