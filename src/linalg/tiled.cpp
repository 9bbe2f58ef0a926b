#include "linalg/tiled.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "linalg/double_double.h"

namespace lusi::tiled {
namespace {

using blas::Side;

// Wide enough for gemm's full rate, yet narrow enough to keep the threads evenly busy.
Index panel_width(Index n) { return std::clamp<Index>(n / 160 * 16, 64, 256); }

// An even number of equal pieces, none wider than 256.
Index piece_width(Index count) {
  const Index pieces = (count + 511) / 512 * 2;
  return count < 16 ? 16 : ((count + pieces - 1) / pieces + 3) / 4 * 4;
}

double cube(Index n) { return static_cast<double>(n) * n * n; }

// A left-looking factorisation: each panel takes update(earlier start, start, width) from every
// earlier panel as soon as that one is finished, and is then finished by factor(start, width).
// A thread that waits has always done all that it can, so no look-ahead needs arranging.
template <typename Update, typename Factor>
bool factor_by_panels(Index n, Index width, const Execution& execution, const Update& update,
                      const Factor& factor) {
  constexpr Index kFailed = std::numeric_limits<Index>::max();
  std::atomic<Index> finished = 0;  // columns
  const auto publish = [&](Index from, Index to) {
    if (to == kFailed) {
      finished = kFailed;
    } else {
      finished.compare_exchange_strong(from, to);
    }
    finished.notify_all();
  };
  execution.sized_for(cube(n) / 30).parallel_blocks(n, width, [&](Index start, Index size) {
    try {
      for (Index earlier = 0; earlier < start; earlier += width) {
        for (Index seen = finished; seen <= earlier; seen = finished) finished.wait(seen);
        if (finished == kFailed) return;
        execution.check();
        update(earlier, start, size);
      }
      publish(start, factor(start, size) ? start + size : kFailed);
    } catch (...) {
      publish(start, kFailed);
      throw;
    }
  });
  return finished != kFailed;
}

template <typename Real>
void swap_rows(View<Real> a, const std::vector<int>& pivots, Index begin, Index end) {
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = begin; i < end; ++i) std::swap(a(i, j), a(pivots[i], j));
  }
}

// Halving leaves nearly all the work to gemm, which BLAS libraries run faster than trsm.
template <typename Real>
void solve_by_halves(const ConstView<Real>& t, Triangle triangle, Op op, View<Real> b,
                     const Execution& execution) {
  const Index n = t.rows();
  if (n <= 48 || b.cols() == 1) return blas::trsm<Real>(Side::left, t, triangle, op, b);
  if (n > 512) execution.check();
  const Index top = (n / 2 + 7) / 8 * 8;
  const Index rest = n - top;
  const auto coupling =
      triangle == Triangle::upper ? t.block(0, top, top, rest) : t.block(top, 0, rest, top);
  Index start[] = {0, top};
  Index size[] = {top, rest};
  if ((triangle == Triangle::upper) != (op == Op::transposed)) {
    std::swap(start[0], start[1]);
    std::swap(size[0], size[1]);
  }
  for (const int half : {0, 1}) {
    View<Real> part = b.middleRows(start[half], size[half]);
    if (half == 1) {
      blas::gemm<Real>(-1, coupling, op, b.middleRows(start[0], size[0]), Op::plain, 1, part);
    }
    solve_by_halves<Real>(t.block(start[half], start[half], size[half], size[half]), triangle, op,
                          part, execution);
  }
}

}  // namespace

template <typename Real>
void multiply(double alpha, const ConstView<Real>& a, Op op_a, const ConstView<Real>& b, Op op_b,
              double beta, View<Real> c, const Execution& execution) {
  // Even one column has to stream all of `a` through the cache.
  const Execution sized = execution.sized_for(static_cast<double>(a.size()) * (c.cols() + 16) / 4);
  if (c.cols() >= std::min<Index>(c.rows(), 512)) {
    sized.parallel_blocks(c.cols(), piece_width(c.cols()), [&](Index j, Index size) {
      blas::gemm<Real>(
          alpha, a, op_a,
          op_b == Op::plain ? b.block(0, j, b.rows(), size) : b.block(j, 0, size, b.cols()), op_b,
          beta, c.middleCols(j, size));
    });
  } else {
    sized.parallel_blocks(c.rows(), 2 * piece_width(c.rows() / 2), [&](Index i, Index size) {
      blas::gemm<Real>(
          alpha, op_a == Op::plain ? a.block(i, 0, size, a.cols()) : a.block(0, i, a.rows(), size),
          op_a, b, op_b, beta, c.middleRows(i, size));
    });
  }
}

template <typename Real>
bool cholesky(View<Real> a, const Execution& execution) {
  const Index n = a.rows();
  const Index width = panel_width(n);
  const auto update = [&](Index earlier, Index start, Index size) {
    const Index below = start + size;
    const auto beside = a.block(start, earlier, size, width);
    blas::syrk<Real>(-1, beside, Op::plain, 1, a.block(start, start, size, size));
    blas::gemm<Real>(-1, a.block(below, earlier, n - below, width), Op::plain, beside,
                     Op::transposed, 1, a.block(below, start, n - below, size));
  };
  const auto factor = [&](Index start, Index size) {
    const Index below = start + size;
    if (!blas::potrf<Real>(a.block(start, start, size, size))) return false;
    for (Index j = start; j < below && below < n; j += 32) {  // again, gemm rather than trsm
      const Index strip = std::min<Index>(32, below - j);
      View<Real> target = a.block(below, j, n - below, strip);
      blas::gemm<Real>(-1, a.block(below, start, n - below, j - start), Op::plain,
                       a.block(j, start, strip, j - start), Op::transposed, 1, target);
      blas::trsm<Real>(Side::right, a.block(j, j, strip, strip), Triangle::lower, Op::transposed,
                       target);
    }
    return true;
  };
  return factor_by_panels(n, width, execution, update, factor);
}

template <typename Real>
bool lu(View<Real> a, std::vector<int>& pivots, const Execution& execution) {
  const Index n = a.rows();
  const Index width = panel_width(n);
  pivots.resize(n);
  const auto update = [&](Index earlier, Index start, Index size) {
    const Index below = earlier + width;
    swap_rows<Real>(a.middleCols(start, size), pivots, earlier, below);
    View<Real> top = a.block(earlier, start, width, size);
    solve_by_halves<Real>(a.block(earlier, earlier, width, width), Triangle::unit_lower, Op::plain,
                          top, execution);
    blas::gemm<Real>(-1, a.block(below, earlier, n - below, width), Op::plain, top, Op::plain, 1,
                     a.block(below, start, n - below, size));
  };
  const auto factor = [&](Index start, Index size) {
    const bool regular = blas::getrf<Real>(a.block(start, start, n - start, size), &pivots[start]);
    for (Index i = start; i < start + size; ++i) pivots[i] += static_cast<int>(start);
    return regular;
  };
  if (!factor_by_panels(n, width, execution, update, factor)) return false;
  execution.sized_for(5.0 * n * n).parallel_blocks(n, width, [&](Index start, Index size) {
    swap_rows<Real>(a.middleCols(start, size), pivots, start + size, n);
  });
  return true;
}

template <typename Real>
void solve(const ConstView<Real>& t, Triangle triangle, Op op, View<Real> b,
           const Execution& execution) {
  execution.sized_for(static_cast<double>(t.size()) * b.cols() / 4)
      .parallel_blocks(b.cols(), piece_width(b.cols()), [&](Index j, Index size) {
        solve_by_halves<Real>(t, triangle, op, b.middleCols(j, size), execution);
      });
}

template <typename Real>
void cholesky_solve(const ConstView<Real>& factor, View<Real> b, const Execution& execution) {
  solve<Real>(factor, Triangle::lower, Op::plain, b, execution);
  solve<Real>(factor, Triangle::lower, Op::transposed, b, execution);
}

template <typename Real>
void lu_solve(const ConstView<Real>& factors, const std::vector<int>& pivots, Op op, View<Real> b,
              const Execution& execution) {
  if (op == Op::plain) {
    swap_rows<Real>(b, pivots, 0, b.rows());
    solve<Real>(factors, Triangle::unit_lower, op, b, execution);
    solve<Real>(factors, Triangle::upper, op, b, execution);
    return;
  }
  solve<Real>(factors, Triangle::upper, op, b, execution);
  solve<Real>(factors, Triangle::unit_lower, op, b, execution);
  for (Index j = 0; j < b.cols(); ++j) {
    for (Index i = b.rows() - 1; i >= 0; --i) std::swap(b(i, j), b(pivots[i], j));
  }
}

template <typename Real>
MatrixOf<Real> lower_inverse(const ConstView<Real>& t, Triangle triangle,
                             const Execution& execution) {
  const Index n = t.rows();
  MatrixOf<Real> inverse(n, n);
  execution.sized_for(cube(n) / 12).parallel_blocks(n, panel_width(n), [&](Index j, Index size) {
    inverse.middleCols(j, size).setZero();
    for (Index i = j; i < j + size; ++i) inverse(i, i) = 1;
    solve_by_halves<Real>(t.block(j, j, n - j, n - j), triangle, Op::plain,
                          inverse.block(j, j, n - j, size), execution);
  });
  return inverse;
}

template <typename Real>
MatrixOf<Real> lu_inverse(const ConstView<Real>& factors, const std::vector<int>& pivots,
                          const Execution& execution) {
  MatrixOf<Real> inverse = lower_inverse<Real>(factors, Triangle::unit_lower, execution);
  solve<Real>(factors, Triangle::upper, Op::plain, inverse, execution);
  const Index n = inverse.rows();
  for (Index j = n - 1; j >= 0; --j) {
    if (pivots[j] != j)
      std::swap_ranges(&inverse(0, j), &inverse(0, j) + n, &inverse(0, pivots[j]));
  }
  return inverse;
}

#define LUSI_INSTANTIATE(Real)                                                                     \
  template void multiply<Real>(double, const ConstView<Real>&, Op, const ConstView<Real>&, Op,     \
                               double, View<Real>, const Execution&);                              \
  template bool cholesky<Real>(View<Real>, const Execution&);                                      \
  template bool lu<Real>(View<Real>, std::vector<int>&, const Execution&);                         \
  template void solve<Real>(const ConstView<Real>&, Triangle, Op, View<Real>, const Execution&);   \
  template void cholesky_solve<Real>(const ConstView<Real>&, View<Real>, const Execution&);        \
  template void lu_solve<Real>(const ConstView<Real>&, const std::vector<int>&, Op, View<Real>,    \
                               const Execution&);                                                  \
  template MatrixOf<Real> lower_inverse<Real>(const ConstView<Real>&, Triangle, const Execution&); \
  template MatrixOf<Real> lu_inverse<Real>(const ConstView<Real>&, const std::vector<int>&,        \
                                           const Execution&);
LUSI_INSTANTIATE(double)
LUSI_INSTANTIATE(float)
LUSI_INSTANTIATE(DoubleDouble)

}  // namespace lusi::tiled
