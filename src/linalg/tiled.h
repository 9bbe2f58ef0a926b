// Dense algebra cut into panels, so that it uses every thread and can be cancelled. The panels
// depend on the sizes alone, so results do not depend on the threads. Real is double unless given.
#pragma once

#include "linalg/blas.h"
#include "lusi/execution.h"

namespace lusi::tiled {

using blas::Op;
using blas::Triangle;

// c = alpha op(a) op(b) + beta c
template <typename Real = double>
void multiply(double alpha, const ConstView<Real>& a, Op op_a, const ConstView<Real>& b, Op op_b,
              double beta, View<Real> c, const Execution& execution);

// Cholesky's L over the lower triangle; the strict upper triangle is left alone.
// False unless a is positive definite.
template <typename Real = double>
bool cholesky(View<Real> a, const Execution& execution);

// a = P L U in place, as blas::getrf; false if a is singular.
template <typename Real = double>
bool lu(View<Real> a, std::vector<int>& pivots, const Execution& execution);

// b = op(t)^-1 b
template <typename Real = double>
void solve(const ConstView<Real>& t, Triangle triangle, Op op, View<Real> b,
           const Execution& execution);

// b = a^-1 b, from the result of cholesky(a).
template <typename Real = double>
void cholesky_solve(const ConstView<Real>& factor, View<Real> b, const Execution& execution);

// b = op(a)^-1 b, from the result of lu(a).
template <typename Real = double>
void lu_solve(const ConstView<Real>& factors, const std::vector<int>& pivots, Op op, View<Real> b,
              const Execution& execution);

// The inverse of a lower triangle, with zeros above the diagonal.
template <typename Real = double>
MatrixOf<Real> lower_inverse(const ConstView<Real>& t, Triangle triangle,
                             const Execution& execution);

// a^-1, from the result of lu(a).
template <typename Real = double>
MatrixOf<Real> lu_inverse(const ConstView<Real>& factors, const std::vector<int>& pivots,
                          const Execution& execution);

}  // namespace lusi::tiled
