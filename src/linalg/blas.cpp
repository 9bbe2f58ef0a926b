#include "linalg/blas.h"

#include <algorithm>

#include "linalg/blas_provider.h"
#include "lusi/errors.h"

namespace lusi::blas {
namespace {

// Fortran takes every argument by address.
template <typename T>
const void* address(const T& argument) {
  if constexpr (std::is_pointer_v<T>) {
    return argument;
  } else {
    return &argument;
  }
}

template <typename Real, typename... Arguments>
void call(const Routine& routine, const Arguments&... arguments) {
  void* entry = std::is_same_v<Real, double> ? routine.in_double : routine.in_float;
  reinterpret_cast<void (*)(decltype(address(arguments))...)>(entry)(address(arguments)...);
}

int rows(const auto& a) { return static_cast<int>(a.rows()); }
int cols(const auto& a) { return static_cast<int>(a.cols()); }
int stride(const auto& a) {
  return static_cast<int>(std::max<Index>({a.outerStride(), a.rows(), 1}));
}
char half(Triangle triangle) { return triangle == Triangle::upper ? 'U' : 'L'; }
char diagonal(Triangle triangle) { return triangle == Triangle::unit_lower ? 'U' : 'N'; }

}  // namespace

template <typename Real>
void gemm(double alpha, const ConstView<Real>& a, Op op_a, const ConstView<Real>& b, Op op_b,
          double beta, View<Real> c) {
  const int depth = op_a == Op::plain ? cols(a) : rows(a);
  if (c.size() == 0) return;
  if (c.cols() == 1 && op_b == Op::plain && depth > 0) {
    if (beta == 0) c.setZero();  // some releases of gemv would scale a stale NaN
    call<Real>(routines().gemv, op_a, rows(a), cols(a), Real(alpha), a.data(), stride(a), b.data(),
               1, Real(beta), c.data(), 1);
    return;
  }
  call<Real>(routines().gemm, op_a, op_b, rows(c), cols(c), depth, Real(alpha), a.data(), stride(a),
             b.data(), stride(b), Real(beta), c.data(), stride(c));
}

template <typename Real>
void syrk(double alpha, const ConstView<Real>& a, Op op, double beta, View<Real> c) {
  call<Real>(routines().syrk, 'L', op, rows(c), op == Op::plain ? cols(a) : rows(a), Real(alpha),
             a.data(), stride(a), Real(beta), c.data(), stride(c));
}

template <typename Real>
void trsm(Side side, const ConstView<Real>& t, Triangle triangle, Op op, View<Real> b) {
  if (side == Side::left && b.cols() == 1) {
    call<Real>(routines().trsv, half(triangle), op, diagonal(triangle), rows(t), t.data(),
               stride(t), b.data(), 1);
    return;
  }
  call<Real>(routines().trsm, side, half(triangle), op, diagonal(triangle), rows(b), cols(b),
             Real(1), t.data(), stride(t), b.data(), stride(b));
}

template <typename Real>
void trmm(Side side, const ConstView<Real>& t, Triangle triangle, Op op, View<Real> b) {
  call<Real>(routines().trmm, side, half(triangle), op, diagonal(triangle), rows(b), cols(b),
             Real(1), t.data(), stride(t), b.data(), stride(b));
}

template <typename Real>
bool trtri(View<Real> t, Triangle triangle) {
  int info = 0;
  call<Real>(routines().trtri, half(triangle), diagonal(triangle), rows(t), t.data(), stride(t),
             &info);
  return info == 0;
}

template <typename Real>
bool potrf(View<Real> a) {
  int info = 0;
  call<Real>(routines().potrf, 'L', rows(a), a.data(), stride(a), &info);
  return info == 0;
}

template <typename Real>
bool getrf(View<Real> a, int* pivots) {
  int info = 0;
  call<Real>(routines().getrf, rows(a), cols(a), a.data(), stride(a), pivots, &info);
  for (int i = 0; i < std::min(rows(a), cols(a)); ++i) --pivots[i];
  return info == 0;
}

template <typename Real>
VectorOf<Real> syevd(View<Real> a) {
  const Index n = a.rows();
  VectorOf<Real> values(n);
  VectorOf<Real> work(1 + 70 * n + 2 * n * n);  // LAPACK's minimum, and room to work in blocks
  std::vector<int> integers(3 + 5 * n);
  int info = 0;
  call<Real>(routines().syevd, 'V', 'L', rows(a), a.data(), stride(a), values.data(), work.data(),
             rows(work), integers.data(), static_cast<int>(integers.size()), &info);
  require<Error>(info == 0, "the eigendecomposition did not converge");
  return values;
}

Svd svd(Matrix a) {
  const Index rank = std::min(a.rows(), a.cols());
  Svd parts{Matrix(a.rows(), rank), Vector(rank), Matrix(rank, a.cols())};
  std::vector<int> integers(8 * rank);
  int info = 0;
  const auto run = [&](double* work, int size) {
    call<double>(routines().gesdd, 'S', rows(a), cols(a), a.data(), stride(a), parts.values.data(),
                 parts.u.data(), stride(parts.u), parts.vt.data(), stride(parts.vt), work, size,
                 integers.data(), &info);
  };
  double wanted = 0;
  run(&wanted, -1);
  Vector work(static_cast<Index>(wanted));
  run(work.data(), rows(work));
  require<Error>(info == 0, "the singular value decomposition did not converge");
  return parts;
}

#define LUSI_INSTANTIATE(Real)                                                                     \
  template void gemm<Real>(double, const ConstView<Real>&, Op, const ConstView<Real>&, Op, double, \
                           View<Real>);                                                            \
  template void syrk<Real>(double, const ConstView<Real>&, Op, double, View<Real>);                \
  template void trsm<Real>(Side, const ConstView<Real>&, Triangle, Op, View<Real>);                \
  template void trmm<Real>(Side, const ConstView<Real>&, Triangle, Op, View<Real>);                \
  template bool trtri<Real>(View<Real>, Triangle);                                                 \
  template bool potrf<Real>(View<Real>);                                                           \
  template bool getrf<Real>(View<Real>, int*);                                                     \
  template VectorOf<Real> syevd<Real>(View<Real>);
LUSI_INSTANTIATE(double)
LUSI_INSTANTIATE(float)

}  // namespace lusi::blas
