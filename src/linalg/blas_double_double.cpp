// The routines of blas.h that the solver needs in DoubleDouble, as textbook loops.
#include <utility>

#include "linalg/blas.h"
#include "linalg/double_double.h"

namespace lusi::blas {
namespace {

using Real = DoubleDouble;

Real entry(const ConstView<Real>& a, Op op, Index i, Index j) {
  return op == Op::plain ? a(i, j) : a(j, i);
}

// Column j of c, from row `first` down, becomes that of alpha op(a) op(b) + beta c.
void update_column(double alpha, const ConstView<Real>& a, Op op_a, const ConstView<Real>& b,
                   Op op_b, double beta, View<Real>& c, Index first, Index j) {
  for (Index i = first; i < c.rows(); ++i) c(i, j) = beta == 0 ? Real(0) : c(i, j) * beta;
  for (Index k = 0; k < (op_a == Op::plain ? a.cols() : a.rows()); ++k) {
    const Real factor = entry(b, op_b, k, j) * alpha;
    if (factor == 0) continue;
    if (op_a == Op::plain) {
      for (Index i = first; i < c.rows(); ++i) c(i, j) += a(i, k) * factor;
    } else {
      for (Index i = first; i < c.rows(); ++i) c(i, j) += a(k, i) * factor;
    }
  }
}

Op flipped(Op op) { return op == Op::plain ? Op::transposed : Op::plain; }

}  // namespace

template <>
void gemm<Real>(double alpha, const ConstView<Real>& a, Op op_a, const ConstView<Real>& b, Op op_b,
                double beta, View<Real> c) {
  for (Index j = 0; j < c.cols(); ++j) update_column(alpha, a, op_a, b, op_b, beta, c, 0, j);
}

template <>
void syrk<Real>(double alpha, const ConstView<Real>& a, Op op, double beta, View<Real> c) {
  for (Index j = 0; j < c.cols(); ++j) update_column(alpha, a, op, a, flipped(op), beta, c, j, j);
}

template <>
void trsm<Real>(Side side, const ConstView<Real>& t, Triangle triangle, Op op, View<Real> b) {
  // x op(t) = b is op(t)' x' = b'.
  const bool left = side == Side::left;
  if (!left) op = flipped(op);
  const bool forward = (triangle == Triangle::upper) == (op == Op::transposed);
  const Index n = t.rows();
  for (Index j = 0; j < (left ? b.cols() : b.rows()); ++j) {
    const auto x = [&](Index i) -> Real& { return left ? b(i, j) : b(j, i); };
    for (Index step = 0; step < n; ++step) {
      const Index k = forward ? step : n - 1 - step;
      if (triangle != Triangle::unit_lower) x(k) /= t(k, k);
      const Real solved = x(k);
      for (Index i = forward ? k + 1 : 0; i < (forward ? n : k); ++i) {
        x(i) -= entry(t, op, i, k) * solved;
      }
    }
  }
}

template <>
bool potrf<Real>(View<Real> a) {
  for (Index k = 0; k < a.cols(); ++k) {
    if (!(a(k, k) > 0)) return false;
    const Real root = sqrt(a(k, k));
    for (Index i = k; i < a.rows(); ++i) a(i, k) /= root;
    for (Index j = k + 1; j < a.cols(); ++j) {
      for (Index i = j; i < a.rows(); ++i) a(i, j) -= a(i, k) * a(j, k);
    }
  }
  return true;
}

template <>
bool getrf<Real>(View<Real> a, int* pivots) {
  for (Index k = 0; k < a.cols(); ++k) {
    Index best = k;
    for (Index i = k + 1; i < a.rows(); ++i) {
      if (abs(a(i, k)) > abs(a(best, k))) best = i;
    }
    pivots[k] = static_cast<int>(best);
    for (Index j = 0; j < a.cols(); ++j) std::swap(a(k, j), a(best, j));
    if (a(k, k) == 0) return false;
    for (Index i = k + 1; i < a.rows(); ++i) a(i, k) /= a(k, k);
    for (Index j = k + 1; j < a.cols(); ++j) {
      const Real factor = a(k, j);
      for (Index i = k + 1; i < a.rows(); ++i) a(i, j) -= a(i, k) * factor;
    }
  }
  return true;
}

}  // namespace lusi::blas
