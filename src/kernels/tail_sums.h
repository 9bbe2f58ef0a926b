// Multiplying by V_ij = min(t_i, t_j) without forming it. In order of rising t,
//
//     (V z)_i = sum over k <= i of (t_k - t_(k-1)) (z_k + z_(k+1) + ...).
#pragma once

#include <cstddef>

#include "linalg/simd.h"

namespace lusi {

// Adds V z to out, for each of `Width` interleaved vectors: z[i * Width + lane]. `totals` are
// their sums, and tails[k] belongs to row order[k].
template <int Width, typename T>
[[gnu::always_inline]] inline void add_tail_sums(const std::ptrdiff_t* order, const double* tails,
                                                 std::ptrdiff_t n, const T* totals, const T* z,
                                                 T* out) {
  T rest[Width];
  T sum[Width];
  for (int lane = 0; lane < Width; ++lane) {
    rest[lane] = totals[lane];
    sum[lane] = T{};
  }
  T previous{};
  for (std::ptrdiff_t k = 0; k < n; ++k) {
    const T tail = T{} + tails[k];
    const T step = tail - previous;
    previous = tail;
    const std::ptrdiff_t at = order[k] * Width;
    for (int lane = 0; lane < Width; ++lane) {
      sum[lane] += step * rest[lane];
      out[at + lane] += sum[lane];
      rest[lane] -= z[at + lane];
    }
  }
}

inline constexpr int kTailLanes = 16;

// The same for kTailLanes vectors of doubles, in arrays aligned to 64 bytes.
template <simd::Isa>
void add_tail_sums_wide(const std::ptrdiff_t* order, const double* tails, std::ptrdiff_t n,
                        const double* totals, const double* z, double* out);

}  // namespace lusi
