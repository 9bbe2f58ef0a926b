// Lanes run over the points of `a`, which are first packed feature by feature; each feature of
// `b` is broadcast. A tile of 2 registers by 4 points stays in registers across all features.
#include "kernels/pair_loops.h"

#include "linalg/pack.h"

namespace lusi::pairs {
// Built-in vectors have no namespace, so the formulas must see these before they are defined.
using simd::abs, simd::max, simd::min;
}  // namespace lusi::pairs

#include "kernels/pair_formula.h"

namespace lusi::pairs {
namespace {

using simd::kLanes, simd::Pack;

constexpr Size kPanel = 2 * kLanes;
constexpr Size kWidth = 4;
static_assert(kPadding % kPanel == 0);

Size least(Size a, Size b) { return a < b ? a : b; }

// The last point is repeated to fill the last panel.
void pack_panels(const Points& a, double* packed) {
  for (Size start = 0; start < a.count; start += kPanel, packed += kPanel * a.dimension) {
    for (Size lane = 0; lane < kPanel; ++lane) {
      const double* point = a.data + least(start + lane, a.count - 1) * a.stride;
      for (Size k = 0; k < a.dimension; ++k) packed[k * kPanel + lane] = point[k];
    }
  }
}

// tile[2 j + half] = formula(half of the panel, b_(first + j))
template <Fold F>
[[gnu::always_inline]] inline void compute_tile(const Formula& formula, const double* panel,
                                                const Points& b, Size first, Pack* tile) {
  const double* points[kWidth];
  for (Size j = 0; j < kWidth; ++j) {
    points[j] = b.data + least(first + j, b.count - 1) * b.stride;
    tile[2 * j] = tile[2 * j + 1] = simd::splat(kStart<F>);
  }
  for (Size k = 0; k < b.dimension; ++k, panel += kPanel) {
    const Pack top = simd::load(panel);
    const Pack bottom = simd::load(panel + kLanes);
#pragma GCC unroll 4
    for (Size j = 0; j < kWidth; ++j) {
      const Pack feature = simd::splat(points[j][k]);
      tile[2 * j] = fold<F>(formula, tile[2 * j], top, feature);
      tile[2 * j + 1] = fold<F>(formula, tile[2 * j + 1], bottom, feature);
    }
  }
  if (F == Fold::dot && formula.finish == Finish::power) {
#pragma GCC unroll 8
    for (Size t = 0; t < 2 * kWidth; ++t) tile[t] = power(formula, tile[t]);
  }
  if ((F == Fold::squared || F == Fold::manhattan) && formula.finish == Finish::exp) {
    for (Size t = 0; t < 2 * kWidth; ++t) tile[t] *= formula.factor;
    simd::exp_in_place<kWidth>(tile);
    simd::exp_in_place<kWidth>(tile + kWidth);
  }
}

template <Fold F>
void fill_with(const Formula& formula, const double* packed, Size count, const Points& b,
               double* out, Size out_stride) {
  for (Size first = 0; first < b.count; first += kWidth) {
    for (Size i = 0; i < count; i += kPanel) {
      Pack tile[2 * kWidth];
      compute_tile<F>(formula, packed + i * b.dimension, b, first, tile);
#pragma GCC unroll 4
      for (Size j = 0; j < kWidth; ++j) {
        if (first + j >= b.count) break;
        double* column = out + (first + j) * out_stride + i;
        simd::store(column, tile[2 * j], count - i);
        simd::store(column + kLanes, tile[2 * j + 1], count - i - kLanes);
      }
    }
  }
}

void fill_packed(const Formula& formula, const double* packed, Size count, const Points& b,
                 double* out, Size out_stride) {
  with_fold(formula, [&]<Fold F>() { fill_with<F>(formula, packed, count, b, out, out_stride); });
}

// out[0 .. count) += sum_j values[j] weights[j], where each values[j] is a panel.
void add_weighted(const double* values, const double* weights, Size terms, double* out,
                  Size count) {
  Pack sums[2 * kWidth] = {};
  const auto add = [&](Size j, Size slot) {
    sums[2 * slot] += simd::load(values + j * kPanel) * weights[j];
    sums[2 * slot + 1] += simd::load(values + j * kPanel + kLanes) * weights[j];
  };
  Size j = 0;
  for (; j + kWidth <= terms; j += kWidth) {
    for (Size slot = 0; slot < kWidth; ++slot) add(j + slot, slot);
  }
  for (; j < terms; ++j) add(j, 0);
  for (Size half = 0; half < 2; ++half, out += kLanes, count -= kLanes) {
    const Pack total = (sums[half] + sums[2 + half]) + (sums[4 + half] + sums[6 + half]);
    simd::store(out, simd::load(out, count) + total, count);
  }
}

}  // namespace

template <simd::Isa>
void fill(const Formula& formula, Points a, Points b, double* out, Size out_stride,
          double* scratch) {
  pack_panels(a, scratch);
  fill_packed(formula, scratch, a.count, b, out, out_stride);
}

template <simd::Isa>
void expand(const Formula& formula, Points a, Points b, const double* weights, Size weights_stride,
            Size outputs, double* out, Size out_stride, double* scratch) {
  constexpr Size kChunk = 128;  // so that a chunk of values stays in the first-level cache
  alignas(64) double values[kChunk * kPanel];
  pack_panels(a, scratch);
  for (Size first = 0; first < b.count; first += kChunk) {
    const Points chunk{b.data + first * b.stride, least(kChunk, b.count - first), b.dimension,
                       b.stride};
    for (Size i = 0; i < a.count; i += kPanel) {
      fill_packed(formula, scratch + i * a.dimension, kPanel, chunk, values, kPanel);
      for (Size c = 0; c < outputs; ++c) {
        add_weighted(values, weights + c * weights_stride + first, chunk.count,
                     out + c * out_stride + i, a.count - i);
      }
    }
  }
}

template <simd::Isa>
void scaled_exp(const double* from, double factor, double* to, Size count) {
  for (Size i = 0; i < count; i += kWidth * kLanes) {
    Pack packs[kWidth];
#pragma GCC unroll 4
    for (Size t = 0; t < kWidth; ++t) {
      const Size at = least(i + t * kLanes, count);
      packs[t] = min(simd::load(from + at, count - at) * factor, simd::splat(709));
    }
    simd::exp_in_place<kWidth>(packs);
#pragma GCC unroll 4
    for (Size t = 0; t < kWidth; ++t) {
      const Size at = least(i + t * kLanes, count);
      simd::store(to + at, packs[t], count - at);
    }
  }
}

template void fill<simd::kIsa>(const Formula&, Points, Points, double*, Size, double*);
template void expand<simd::kIsa>(const Formula&, Points, Points, const double*, Size, Size, double*,
                                 Size, double*);
template void scaled_exp<simd::kIsa>(const double*, double, double*, Size);

}  // namespace lusi::pairs
