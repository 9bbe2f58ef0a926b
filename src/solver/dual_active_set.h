// The dual of a least-distance problem, given only the Gram matrix G of its constraints:
//
//     find mu with  v = v0 - G mu  and  lower <= v <= upper,
//     where mu_j > 0 only if v_j = upper_j, and mu_j < 0 only if v_j = lower_j.
//
// Block principal pivoting (Judice and Pires 1994) jumps near the answer when many constraints
// are violated. The method of Goldfarb and Idnani (1983) finishes: it always ends, and it takes
// dependent constraints in its stride.
#pragma once

#include <cstdint>
#include <vector>

#include "lusi/execution.h"
#include "lusi/matrix.h"

namespace lusi {

template <typename Real>
class DualActiveSet {
 public:
  enum class Ending { solved, infeasible, out_of_steps };

  struct Constraint {
    Real start = 0;  // v0
    double lower = -kInfinity;
    double upper = kInfinity;
    Real multiplier = 0;
    std::int8_t side = 0;  // while active: 1 at the upper end, -1 at the lower
  };

  // Forgets the constraints and keeps the memory.
  void clear();

  // Makes every constraint inactive. Otherwise a solve starts from the last one's active set.
  void deactivate();

  // Adds `count` constraints and returns their columns of G, for the caller to fill.
  View<Real> extend(Index count);

  // Forgets all but these constraints, which are in rising order and include the active ones.
  void retain(const Indices& kept);

  // The caller may change start, lower and upper between solves.
  std::vector<Constraint>& constraints() { return constraints_; }
  const std::vector<Constraint>& constraints() const { return constraints_; }
  const Indices& active() const { return active_; }
  Real value(Index j) const { return values_[j]; }

  // Ends when no constraint is violated by more than `tolerance`. Counts its steps down.
  Ending solve(double tolerance, Index& steps_left, const Execution& execution);

  // After an infeasible ending, constraints that cannot hold together.
  const Indices& conflict() const { return conflict_; }

 private:
  Index size() const { return std::ssize(constraints_); }
  Index rank() const { return std::ssize(active_); }
  double excess(Index j) const;
  std::int8_t violated_side(Index j) const;
  bool has_wrong_sign(Index j) const;

  void mirror_new_columns();
  void forward(Real* x) const;
  void backward(Real* x) const;
  Real project(Index j);
  void append(Index j, Real pivot);
  void remove(Index position);
  void refactor(const Indices& wanted, const Execution& execution);
  void solve_active();
  void update_values();

  void pivot_in_blocks(double tolerance, Index& steps_left, const Execution& execution);
  void drop_wrong_signs(const Execution& execution);
  bool add_violated(Index j, Index& steps_left);
  bool add_worst_few(double tolerance, Index& steps_left, const Execution& execution);

  std::vector<Constraint> constraints_;
  MatrixOf<Real> gram_;
  Index mirrored_ = 0;     // gram_ is symmetric up to here
  MatrixOf<Real> factor_;  // Cholesky's L of G on the active constraints, in their order
  Indices active_;
  Indices conflict_;
  std::vector<Real> values_;
  std::vector<Real> row_;        // L^-1 G(active, j), from project
  std::vector<Real> direction_;  // G(active, active)^-1 G(active, j), from project
};

}  // namespace lusi
