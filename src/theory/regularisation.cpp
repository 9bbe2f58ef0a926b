#include "theory/regularisation.h"

#include <algorithm>
#include <cmath>

#include "lusi/bisection.h"
#include "lusi/distributions.h"
#include "lusi/errors.h"
#include "lusi/limits.h"

namespace lusi::theory {
namespace {

Vector log_spaced(double low, double high, Index count) {
  return Eigen::ArrayXd::LinSpaced(count, std::log(low), std::log(high)).exp();
}

double gcv(const Regulariser::Fit& fit, Index rows) {
  return static_cast<double>(rows) * std::pow(fit.residual_norm / fit.residual_freedom, 2);
}

// GCV is a weighted mean of the squared components left in the residual. Where few are left it is
// often low by chance, and its least minimum is then a solution full of noise. So minima are
// compared by the upper 99% limit of a chi-square with that many components.
double cautious_gcv(const Regulariser::Fit& fit, Index rows) {
  constexpr double kLarge = 1e10;  // kLarge Beta(k / 2, kLarge) is half a chi-square
  const double half = fit.components / 2;
  return gcv(fit, rows) * half / (kLarge * beta_quantile(0.01, half, kLarge));
}

double gamma_by_gcv(const Regulariser& problem) {
  const auto score = [&](double gamma) { return gcv(problem.fit(gamma), problem.rows); };
  Vector gammas = log_spaced(problem.least_gamma, problem.greatest_gamma, 150);
  const auto before = [](Index k) { return std::max<Index>(k - 1, 0); };
  const auto after = [&](Index k) { return std::min(k + 1, gammas.size() - 1); };
  const Vector scores = gammas.unaryExpr(score);
  Index best = 0;
  double least = kInfinity;
  for (Index k = 0; k < gammas.size(); ++k) {
    if (scores[k] > scores[before(k)] || scores[k] > scores[after(k)]) continue;
    if (const double limit = cautious_gcv(problem.fit(gammas[k]), problem.rows); limit < least) {
      least = limit;
      best = k;
    }
  }
  for (int zoom = 0; zoom < 9; ++zoom) {
    gammas = log_spaced(gammas[before(best)], gammas[after(best)], 7);
    gammas.unaryExpr(score).minCoeff(&best);
  }
  return gammas[best];
}

double gamma_by_discrepancy(const Regulariser& problem, double noise) {
  const double least = problem.fit(0).residual_norm;
  require(noise >= least, "no solution fits g within the noise ", noise,
          ": the least residual has the norm ", least);
  return least_where([&](double gamma) { return problem.fit(gamma).residual_norm >= noise; },
                     kInfinity);
}

}  // namespace

void check(const TikhonovOptions& options) {
  require(!(options.gamma && options.noise), "give gamma or noise, not both");
  require(options.gamma.value_or(0) >= 0, "gamma must not be negative or NaN");
  require(options.noise.value_or(0) >= 0, "noise must not be negative or NaN");
  require((options.path.array() > 0).all(), "the gammas of a path must be positive");
}

Tikhonov regularise(const Regulariser& problem, const TikhonovOptions& options,
                    const Execution& execution) {
  Tikhonov result{.gammas = options.path};
  if (result.gammas.size() == 0) {
    result.gammas = log_spaced(problem.least_gamma, problem.greatest_gamma, 100);
  }
  const Index points = result.gammas.size();
  require_memory(16 * static_cast<double>(points * problem.unknowns), default_memory_bytes(),
                 "the path", "give fewer gammas");

  result.gamma = options.gamma   ? *options.gamma
                 : options.noise ? gamma_by_discrepancy(problem, *options.noise)
                                 : gamma_by_gcv(problem);
  const Regulariser::Fit chosen = problem.fit(result.gamma);
  result.solution = problem.solve(result.gamma).values;
  result.residual_norm = chosen.residual_norm;
  result.degrees_of_freedom = static_cast<double>(problem.rows) - chosen.residual_freedom;

  result.solutions.resize(points, problem.unknowns);
  result.residual_norms = result.solution_norms = result.gcv = Vector(points);
  for (Index k = 0; k < points; ++k) {
    execution.report("tracing the path", static_cast<double>(k) / static_cast<double>(points));
    const Regulariser::Fit fit = problem.fit(result.gammas[k]);
    const Regulariser::Solution solution = problem.solve(result.gammas[k]);
    result.solutions.row(k) = solution.values;
    result.solution_norms[k] = solution.norm;
    result.residual_norms[k] = fit.residual_norm;
    result.gcv[k] = gcv(fit, problem.rows);
  }
  return result;
}

}  // namespace lusi::theory
