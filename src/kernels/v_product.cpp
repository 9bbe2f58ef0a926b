// Multiplying by W.

#include <utility>

#include "kernels/tail_sums.h"
#include "linalg/double_double.h"
#include "linalg/tiled.h"
#include "lusi/kernel.h"
#include "lusi/v_matrix.h"

namespace lusi {
namespace {

using blas::Op;

// Column k holds feature k's tails in rising order.
Matrix sorted_tails(const Weighting& w) {
  Matrix sorted(w.rows(), w.tails.cols());
  for (Index k = 0; k < sorted.cols(); ++k) {
    for (Index i = 0; i < w.rows(); ++i) sorted(i, k) = w.tails(w.orders[k][i], k);
  }
  return sorted;
}

// Rows `first` to `first + Width - 1` of m, as far as they exist, give those of
// m (diag(diagonal) + diag(scale) V diag(scale)), for a V that is a sum over features.
template <int Width, typename Real>
void multiply_strip(const Weighting& w, const Matrix& tails, const ConstView<Real>& m,
                    View<Real>& out, Index first) {
  struct alignas(Width == 1 ? alignof(Real) : 64) Lanes {
    Real lane[Width] = {};
  };
  const Index n = w.rows();
  const Index used = std::min<Index>(Width, m.rows() - first);
  std::vector<Lanes> z(n);
  std::vector<Lanes> sums(n);
  Lanes totals;
  for (Index j = 0; j < n; ++j) {
    for (Index r = 0; r < used; ++r) totals.lane[r] += z[j].lane[r] = m(first + r, j) * w.scale[j];
  }
  for (Index k = 0; k < tails.cols(); ++k) {
    if constexpr (Width == kTailLanes) {
      simd::dispatch([&](auto isa) {
        add_tail_sums_wide<isa()>(w.orders[k].data(), &tails(0, k), n, totals.lane, z[0].lane,
                                  sums[0].lane);
      });
    } else {
      add_tail_sums<Width>(w.orders[k].data(), &tails(0, k), n, totals.lane, z[0].lane,
                           sums[0].lane);
    }
  }
  for (Index j = 0; j < n; ++j) {
    for (Index r = 0; r < used; ++r) {
      out(first + r, j) = m(first + r, j) * w.diagonal[j] + sums[j].lane[r] * w.scale[j];
    }
  }
}

// The product of the minima is the INK kernel of degree 0 on the tails.
constexpr Kernel kProductOfMinima{KernelKind::ink, 0};

template <typename Real>
void multiply_by_product(const Weighting& w, const ConstView<Real>& m, View<Real>& out,
                         const Execution& execution) {
  const Index n = w.rows();
  MatrixOf<Real> scaled(m.rows(), n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < m.rows(); ++i) scaled(i, j) = m(i, j) * w.scale[j];
  }
  MatrixOf<Real> product(m.rows(), n);
  const bool few = m.rows() <= 8;
  if constexpr (std::is_same_v<Real, double>) {
    if (few) {
      product = kernel_expansion(kProductOfMinima, w.tails, Matrix(scaled.transpose()), w.tails,
                                 execution)
                    .transpose();
    }
  }
  if (!few || !std::is_same_v<Real, double>) {
    tiled::multiply<Real>(1, scaled, Op::plain,
                          gram_matrix<Real>(kProductOfMinima, w.tails, execution), Op::plain, 0,
                          product, execution);
  }
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < m.rows(); ++i) {
      out(i, j) = m(i, j) * w.diagonal[j] + product(i, j) * w.scale[j];
    }
  }
}

}  // namespace

template <typename Real>
void Weighting::multiply_on_right(const ConstView<Real>& m, View<Real> out,
                                  const Execution& execution) const {
  const Index rank = low_rank.cols();
  const MatrixOf<Real> factors = low_rank.cast<Real>();
  MatrixOf<Real> coupled(m.rows(), rank);
  if (rank > 0) {
    MatrixOf<Real> projected(m.rows(), rank);
    tiled::multiply<Real>(1, m, Op::plain, factors, Op::plain, 0, projected, execution);
    tiled::multiply<Real>(1, projected, Op::plain, MatrixOf<Real>(coupling.cast<Real>()), Op::plain,
                          0, coupled, execution);
  }

  if (scale.size() == 0) {
    for (Index j = 0; j < m.cols(); ++j) {
      for (Index i = 0; i < m.rows(); ++i) out(i, j) = m(i, j) * diagonal[j];
    }
  } else if (product) {
    multiply_by_product<Real>(*this, m, out, execution);
  } else {
    constexpr int kWide = std::is_same_v<Real, double> ? kTailLanes : 1;
    const Matrix sorted = sorted_tails(*this);
    const Index width = m.rows() > 2 && rows() <= 100'000 ? kWide : 1;
    execution.sized_for(static_cast<double>(m.size()) * (4 + tails.cols()))
        .parallel_blocks(m.rows(), width, [&](Index first, Index /*size*/) {
          (width == 1 ? multiply_strip<1, Real> : multiply_strip<kWide, Real>)(*this, sorted, m,
                                                                               out, first);
        });
  }

  if (rank > 0)
    tiled::multiply<Real>(1, coupled, Op::plain, factors, Op::transposed, 1, out, execution);
}

template <typename Real>
MatrixOf<Real> Weighting::times(const ConstView<Real>& v, const Execution& execution) const {
  MatrixOf<Real> transposed = v.transpose();
  multiply_on_right<Real>(transposed, transposed, execution);
  return transposed.transpose();
}

void Weighting::multiply_out_if_wide(const Execution& execution) {
  if (tails.cols() <= std::max<Index>(rows(), 100)) return;
  const Vector own = std::exchange(diagonal, Vector::Zero(rows()));
  const Matrix identity = Matrix::Identity(rows(), rows());
  *this = {.diagonal = own, .low_rank = identity, .coupling = times(identity, execution)};
}

template void Weighting::multiply_on_right<double>(const ConstView<>&, View<>,
                                                   const Execution&) const;
template void Weighting::multiply_on_right<DoubleDouble>(const ConstView<DoubleDouble>&,
                                                         View<DoubleDouble>,
                                                         const Execution&) const;
template Matrix Weighting::times<double>(const ConstView<>&, const Execution&) const;
template MatrixOf<DoubleDouble> Weighting::times<DoubleDouble>(const ConstView<DoubleDouble>&,
                                                               const Execution&) const;

}  // namespace lusi
