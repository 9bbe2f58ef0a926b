// What the chain back end solves, as plain views of the caller's arrays.
#pragma once

#include <span>

namespace lusi {

/// Minimise  f'Wf / 2 - load'f + gamma |f|_K^2 / 2  over f with a free intercept, where K is the INK
/// kernel of one feature and
///
///     W = diag(d) + diag(s) V diag(s) + U C U',    V_ij = sum of steps_k over k >= max(i, j).
///
/// W must be positive semi-definite, though C need not be. The product V has
/// steps_k = x_(k+1) - x_k, with 1 after the last knot.
struct ChainProblem {
  std::span<const double> knots;  ///< n values of x, strictly increasing from 0 or more.
  int degree = 1;                 ///< Of the INK kernel, 0 to 3.
  bool polynomial = false;        ///< Whether the kernel has its polynomial part.
  double regularization = 1;      ///< gamma > 0.

  std::span<const double> diagonal;  ///< d >= 0; n values, or none for zeros.
  std::span<const double> scale;     ///< s; n values, or none if there is no V.
  std::span<const double> steps;     ///< >= 0; as many as `scale`.
  std::span<const double> low_rank;  ///< U; k columns of n values, one after the other.
  std::span<const double> coupling;  ///< C; symmetric, k by k.
};

/// Where to write the n diagonal entries of each matrix in the exact leave-one-out formula.
template <class Real>
struct ChainDiagonals {
  Real* sigma;      ///< Sigma, the map from loads to fits.
  Real* smoother;   ///< S = Sigma W.
  Real* remainder;  ///< B = W (I - S).
};

}  // namespace lusi
