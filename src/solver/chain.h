// The chain back end: one feature and an INK kernel, solved exactly in O(n) time and memory.
#pragma once

#include <span>
#include <vector>

#include "lusi/spline.h"
#include "solver/chain_kernels.h"
#include "solver/smoother.h"

namespace lusi {

// Minimise  f'Wf / 2 - load'f + gamma |f|_K^2 / 2  over f with a free intercept, where K is the INK
// kernel of one feature and
//
//     W = diag(d) + diag(s) V diag(s) + U C U',    V_ij = sum of steps_k over k >= max(i, j).
//
// W must be positive semi-definite, though C need not be. The product V has
// steps_k = x_(k+1) - x_k, with 1 after the last knot.
struct ChainProblem {
  std::span<const double> knots;  // n values of x, strictly increasing from 0 or more.
  int degree = 1;                 // Of the INK kernel, 0 to 3.
  bool polynomial = false;        // Whether the kernel has its polynomial part.
  double regularization = 1;      // gamma > 0.

  std::span<const double> diagonal;  // d >= 0; n values, or none for zeros.
  std::span<const double> scale;     // s; n values, or none if there is no V.
  std::span<const double> steps;     // >= 0; as many as `scale`.
  std::span<const double> low_rank;  // U; k columns of n values, one after the other.
  std::span<const double> coupling;  // C; symmetric, k by k.
};

// A factorised ChainProblem. Vectors have one entry for each knot.
//
// It keeps its buffers, so factoring and solving problems of no greater size allocates nothing.
// For the same reason it serves one thread at a time, even through its const methods.
template <typename Real>
class Chain final : public Smoother<Real> {
 public:
  Chain() = default;
  explicit Chain(const ChainProblem& problem) { factor(problem); }
  Chain(Chain&&) noexcept = default;
  Chain& operator=(Chain&&) noexcept = default;

  // The problem's knots, scale and steps must outlive its use; the other arrays are copied.
  // Throws InputError if W leaves the intercept undetermined or the numbers overflow.
  void factor(const ChainProblem& problem);

  // Factors another chain's problem with `extra` >= 0 added to the diagonal of W.
  void factor_stiffened(const Chain& base, const Real* extra);

  int degree() const { return degree_; }
  Index rows() const override { return arrays_.n; }
  bool ordered() const override { return true; }
  void apply(const ConstView<Real>& loads, View<Real> fitted,
             const Execution& execution) const override;
  void unit_responses(std::span<const Index> rows, View<Real> responses,
                      const Execution& execution) const override;

  // Writes the minimiser's values for each of `count` consecutive loads. They may be one array.
  // Four loads cost about as much as one.
  void solve(const Real* loads, Real* fits, Index count) const;

  // product = W vector. They must not overlap.
  void multiply(const Real* vector, Real* product) const;

  // Writes f^(j)(x_i) / j! of the minimiser to taylor[i * (degree + 1) + j], at the cost of one
  // solve. Here x_0 is the origin and x_1 to x_n are the knots, even if the first is at 0.
  void taylor(const Real* load, double* taylor) const;

  // The minimiser as a function of x.
  Spline spline(const Real* load) const;

  // The function with these coefficients, laid out as `taylor` writes them.
  Spline spline_of(std::vector<double> coefficients) const;

  // How far `fitted` is from the minimiser's values, by the kernel form of the optimality
  // conditions: f = K alpha + c, gamma alpha = load - W f and 1'alpha = 0.
  double stationarity(const Real* load, const Real* fitted) const;

  void diagonals(const ChainDiagonals<Real>& out) const;

 private:
  void factor_links();
  void factor_low_rank();
  void solve_without_low_rank(Index count, const Real* loads, Index load_stride, Real* fits,
                              Index fit_stride) const;
  void solve(Index count, const Real* loads, Index load_stride, Real* fits, Index fit_stride) const;
  template <int kDegree = 0>
  void multiply_by_kernel(Real* vector) const;
  void multiply_without_low_rank(const Real* vector, Real* product) const;

  // target += sign * left * middle * right' * source, for n by k matrices and a k by k middle.
  void add_low_rank(double sign, const std::vector<Real>& left, const std::vector<Real>& middle,
                    const std::vector<Real>& right, const Real* source, Real* target) const;

  int degree_ = 0;
  ChainKernels<Real> kernels_{};
  ChainArrays<Real> arrays_;
  std::vector<Real> diagonal_;
  std::vector<Real> links_;

  // With Sigma_0 for W without its low-rank term, Sigma = Sigma_0 - Z M Z' (Woodbury).
  Index rank_ = 0;
  std::vector<Real> low_rank_;    // U
  std::vector<Real> coupling_;    // C
  std::vector<Real> responses_;   // Z = Sigma_0 U
  std::vector<Real> correction_;  // M = (I + C U'Z)^-1 C

  mutable std::vector<Real> scratch_;
  mutable std::vector<Real> projections_;
};

}  // namespace lusi
