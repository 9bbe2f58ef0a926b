// BLAS and LAPACK on Eigen blocks, on the calling thread. Real is double unless given:
// gemm<float>(...). gemm, syrk, trsm, potrf and getrf also take DoubleDouble.
// For large matrices see tiled.h, which uses all threads and can be cancelled.
#pragma once

#include "lusi/matrix.h"

namespace lusi::blas {

enum class Op : char { plain = 'N', transposed = 'T' };
enum class Side : char { left = 'L', right = 'R' };
enum class Triangle { lower, unit_lower, upper };

// c = alpha op(a) op(b) + beta c
template <typename Real = double>
void gemm(double alpha, const ConstView<Real>& a, Op op_a, const ConstView<Real>& b, Op op_b,
          double beta, View<Real> c);

// The lower triangle of c = alpha op(a) op(a)' + beta c
template <typename Real = double>
void syrk(double alpha, const ConstView<Real>& a, Op op, double beta, View<Real> c);

// b = op(t)^-1 b on the left, or b op(t)^-1 on the right
template <typename Real = double>
void trsm(Side side, const ConstView<Real>& t, Triangle triangle, Op op, View<Real> b);

// b = op(t) b on the left, or b op(t) on the right
template <typename Real = double>
void trmm(Side side, const ConstView<Real>& t, Triangle triangle, Op op, View<Real> b);

// Inverts a triangle in place; false if it is singular.
template <typename Real = double>
bool trtri(View<Real> t, Triangle triangle);

// Cholesky's L over the lower triangle; false unless a is positive definite.
template <typename Real = double>
bool potrf(View<Real> a);

// a = P L U in place. Row i was swapped with row pivots[i], counted from 0; false if singular.
template <typename Real = double>
bool getrf(View<Real> a, int* pivots);

// Ascending eigenvalues of the symmetric matrix in a's lower triangle; a becomes the eigenvectors.
template <typename Real = double>
VectorOf<Real> syevd(View<Real> a);

// a = u diag(values) vt, thin, with descending values.
struct Svd {
  Matrix u;
  Vector values;
  Matrix vt;
};
Svd svd(Matrix a);

}  // namespace lusi::blas
