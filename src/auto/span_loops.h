// The vector loop behind spans.h. Unlike BLAS it rounds a row alike in a batch of any size, so
// single precision is safe in predicting.
#pragma once

#include <cstddef>

#include "linalg/simd.h"

namespace lusi::automatic::spans {

using Size = std::ptrdiff_t;

// A lower triangle is stored in strips of kStrip rows, each column by column as far as its last
// row's diagonal, with zeros where there is no entry.
inline constexpr Size kStrip = 8;
inline constexpr Size kMostLanes = 32;

constexpr Size packed_position(Size i, Size j) {
  const Size strip = i / kStrip;
  return kStrip * (kStrip * strip * (strip + 1) / 2 + j) + i % kStrip;
}
constexpr Size packed_size(Size n) {
  return packed_position((n + kStrip - 1) / kStrip * kStrip, 0);
}
constexpr Size scratch_size(Size n) { return (n + kStrip) * kMostLanes; }

// sums[q] -= |T x_q|^2 for an n x n triangle T and `count` vectors, x_q[j] = x[q + j stride].
template <simd::Isa>
void subtract_squared_norms(const float* triangle, Size n, const double* x, Size stride, Size count,
                            float* scratch, double* sums);

}  // namespace lusi::automatic::spans
