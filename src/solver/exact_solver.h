// Solves a Problem under its constraints, to a stated tolerance, by whatever that takes: doubles
// where they suffice, double-double where the constraints are nearly dependent, and interpolation
// where they leave only f = y.
#pragma once

#include <tuple>

#include "linalg/double_double.h"
#include "solver/constraints.h"
#include "solver/problem.h"

namespace lusi {

struct SolverSettings {
  double tolerance = 1e-7;
  Index max_steps = 1'000'000;
  double floor = -kInfinity;
  double ceiling = kInfinity;
  double memory_bytes = kInfinity;
  // Whether to interpolate in double-double rather than call the problem infeasible.
  bool interpolate_at_any_cost = true;
};

struct Solution {
  Function function;
  Vector fitted;
  Vector multipliers;
  Vector free_fit;  // without constraints; empty if f = y is forced
  ConstraintResult result;
  Indices conflict;  // the invariants to blame, if it is infeasible
  bool extended_precision = false;
  bool forced = false;

  double worst_residual() const {
    return std::max({function.stationarity, result.violation, result.slackness});
  }
};

// sqrt(f (1 - f)), the thesis's weight for a second fit. The root would turn a rounding error at a
// bound into 1e-6, so values that close count as on it.
inline double reweighting_sigma(double f) {
  const double variance = f * (1 - f);
  return variance > 1e-9 ? std::sqrt(variance) : 0;
}

// Whether W gives a constant any weight, without which the intercept is undetermined.
inline bool weighs_anything(const Weighting& weighting, const Execution& execution) {
  return weighting.times(Vector::Ones(weighting.rows()), execution).sum() > 1e-280;
}

// The constraints are solved this much more tightly than the tolerance, because nearly dependent
// ones magnify their residuals into errors of f.
inline constexpr double kSolverMargin = 0.01;

// All of a Solution but its function, for the load that the layer has.
template <typename Real>
Solution solve_on(ConstraintLayer<Real>& layer, const Limits& limits,
                  const SolverSettings& settings, const Execution& execution,
                  Index max_pool = std::numeric_limits<Index>::max());

class ExactSolver {
 public:
  // Borrows what the problem borrows, and the invariants' columns.
  ExactSolver(const Problem& problem, const Matrix& invariants, const SolverSettings& settings);
  ~ExactSolver();

  // The fit to y with lower <= a'(f - y) <= upper. Factorisations serve every call. A caller who
  // knows that the constraints leave more than f = y can skip the test for that.
  Solution solve(const Vector& y, const Vector& lower, const Vector& upper,
                 const Execution& execution, bool may_be_forced = true);

 private:
  template <typename Real>
  class AtPrecision;

  template <typename Real>
  Solution solve_at(const Vector& y, const Limits& limits, const Execution& execution);
  bool labels_are_forced(const Vector& y, const Limits& limits, const Execution& execution) const;
  Solution interpolate(const Vector& y, const Limits& limits, const Execution& execution) const;
  bool can_afford_extended(Index dense_rows, Index chain_rows) const;

  Problem problem_;
  const Matrix& invariants_;
  SolverSettings settings_;
  std::tuple<std::unique_ptr<AtPrecision<double>>, std::unique_ptr<AtPrecision<DoubleDouble>>>
      stages_;
};

}  // namespace lusi
