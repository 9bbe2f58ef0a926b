// The chain back end: one feature and an INK kernel, solved exactly in O(n) time and memory.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "lusi/spline.h"
#include "solver/chain_problem.h"

namespace lusi {

/// A factorised ChainProblem. Vectors have one entry for each knot.
///
/// It keeps its buffers, so factoring and solving problems of no greater size allocates nothing.
/// For the same reason it serves one thread at a time, even through its const methods.
template <class Real>
class Chain {
 public:
  /// Loads that share one pair of sweeps, at little more than the cost of one.
  static constexpr std::size_t kLanes = 4;

  Chain() = default;
  explicit Chain(const ChainProblem& problem) { factor(problem); }

  /// The problem's knots, scale and steps must outlive its use; the other arrays are copied.
  /// Throws std::invalid_argument if W leaves the intercept undetermined or the numbers overflow.
  void factor(const ChainProblem& problem);

  [[nodiscard]] std::size_t size() const { return problem_.knots.size(); }

  /// Writes the minimiser's values for each of `count` consecutive loads. They may be one array.
  void solve(const Real* loads, Real* fits, std::size_t count) const;

  /// product = W vector. They must not overlap.
  void multiply(const Real* vector, Real* product) const;

  /// Writes f^(j)(x_i) / j! of the minimiser to taylor[i * (degree + 1) + j], at the cost of one
  /// solve. Here x_0 is the origin and x_1 to x_n are the knots, even if the first is at 0.
  void taylor(const Real* load, double* taylor) const;

  /// The minimiser as a function of x.
  [[nodiscard]] Spline spline(const Real* load) const;

  void diagonals(const ChainDiagonals<Real>& out) const;

 private:
  void factor_links();
  void factor_low_rank();
  void solve_without_low_rank(const Real* loads, Real* fits, std::size_t count) const;
  void multiply_without_low_rank(const Real* vector, Real* product) const;

  /// target += sign * left * middle * right' * source, for n by k matrices and a k by k middle.
  void add_low_rank(double sign, const std::vector<Real>& left, const std::vector<Real>& middle,
                    const std::vector<Real>& right, const Real* source, Real* target) const;

  ChainProblem problem_;
  std::vector<Real> diagonal_;
  std::vector<Real> links_;

  // With Sigma_0 for W without its low-rank term, Sigma = Sigma_0 - Z M Z' (Woodbury).
  std::size_t rank_ = 0;
  std::vector<Real> low_rank_;    // U
  std::vector<Real> coupling_;    // C
  std::vector<Real> responses_;   // Z = Sigma_0 U
  std::vector<Real> correction_;  // M = (I + C U'Z)^-1 C

  mutable std::vector<Real> scratch_;
  mutable std::vector<Real> projections_;
};

}  // namespace lusi
