// The constraint layer. Over any back end it solves
//
//     minimise    f'W f / 2 - load'f + gamma |f|_K^2 / 2
//     subject to  lower_j <= a_j'(f - origin) <= upper_j     (the invariants)
//                 floor <= f_i <= ceiling                    (the bounds)
//
// The answer is f = Sigma (load - A mu - nu), for multipliers mu and nu of which few are not zero.
// The layer keeps a pool of the constraints that have ever been violated, solves the dual problem
// on the pool, and adds what the new f violates, until f violates nothing.
#pragma once

#include <span>
#include <vector>

#include "solver/dual_active_set.h"
#include "solver/smoother.h"

namespace lusi {

struct Limits {
  std::span<const double> lower;  // one for each invariant; infinite ends are allowed
  std::span<const double> upper;
  double floor = -kInfinity;
  double ceiling = kInfinity;
};

struct ConstraintOptions {
  // |f_i - bound| <= tolerance, and |a'(f - origin) - end| <= tolerance |a|_1, count as equal.
  double tolerance = 1e-9;
  Index max_steps = 1'000'000;
  // The most bounds in the pool, whose Gram matrix is dense.
  Index max_pool = std::numeric_limits<Index>::max();
};

struct ConstraintResult {
  enum class Status {
    solved,
    inaccurate,  // rounding errors keep the residuals above the tolerance
    infeasible,  // or too nearly so for this precision
    out_of_steps,
    crowded,  // the pool would pass max_pool
  };
  Status status = Status::inaccurate;
  Index steps = 0;
  Index active_bounds = 0;
  // Measured on f itself, in the units of the tolerance.
  double violation = kInfinity;  // of any constraint
  double slackness = kInfinity;  // the distance of an active constraint from its end
  // How far f differed from what the Gram matrix foretold. Where this is near the tolerance, f
  // may be further off than the residuals suggest, and more precision is advisable.
  double noise = 0;
};

// Keeps its memory from one problem to the next. Real is double or DoubleDouble.
template <typename Real>
class ConstraintLayer {
 public:
  // Starts on a back end, with the columns a_j. Both must outlive their use.
  void reset(const Smoother<Real>& smoother, const ConstView<>& invariants,
             const Execution& execution);

  // Starts on a load, such as another class. The pool stays. An empty origin is 0.
  void set_load(std::span<const Real> load, std::span<const double> origin,
                const Execution& execution);

  // Puts the bounds on these rows into the pool, as a guess of the active set.
  void propose(const Indices& rows, const Execution& execution);

  // Starts from the last solve's active set, so a run of similar limits is cheap.
  ConstraintResult solve(const Limits& limits, const ConstraintOptions& options,
                         const Execution& execution);

  // Of the last solve:
  const VectorOf<Real>& fitted() const { return fitted_; }
  const VectorOf<Real>& load() const {
    return load_;
  }  // load - A mu - nu, for which f = Sigma load
  double multiplier(Index invariant) const;
  const VectorOf<Real>& free_fit() const { return free_fit_; }  // without constraints
  // The invariants among the constraints that could not hold together.
  Indices conflict() const;

 private:
  Index invariants() const { return std::ssize(scales_); }
  Real invariant_value(Index j, const Real* f) const;
  void evaluate(const Execution& execution);
  void measure(ConstraintResult& result);
  double choose_candidates(const Limits& limits, double tolerance);
  void admit_candidates(const Limits& limits, const Execution& execution);
  bool has_few_dimensions() const { return smoother_->dimension() < smoother_->bounded_rows(); }
  void forget_slack_bounds();

  const Smoother<Real>* smoother_ = nullptr;
  const double* columns_ = nullptr;  // the a_j
  Index column_stride_ = 0;
  std::vector<double> scales_;  // 1 / |a_j|_1; the pool holds the scaled invariants, then bounds
  MatrixOf<Real> responses_;    // Sigma a_j, scaled
  DualActiveSet<Real> pool_;
  Indices pooled_rows_;
  std::vector<char> is_pooled_;
  std::vector<std::pair<double, Index>> candidates_;  // excess and row

  std::vector<Real> origins_;      // a_j'origin, scaled
  std::vector<Real> free_values_;  // the invariants' values without constraints
  VectorOf<Real> free_load_;
  VectorOf<Real> free_fit_;
  VectorOf<Real> load_;
  VectorOf<Real> fitted_;
};

}  // namespace lusi
