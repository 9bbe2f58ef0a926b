#include "model/streaming/sparse_sums.h"

#include "linalg/pack.h"

namespace lusi::streaming {

// Strip by strip, so that the dense part stays in the cache and a column's sum in registers.
template <simd::Isa>
void add_sparse_product(const double* dense, SparseView sparse, std::ptrdiff_t height,
                        std::ptrdiff_t stride, double* sums) {
  using simd::kLanes;
  constexpr int kPacks = 8;
  for (std::ptrdiff_t top = 0; top < height; top += kPacks * kLanes) {
    for (std::ptrdiff_t j = 0; j < sparse.columns; ++j) {
      if (sparse.starts[j] == sparse.starts[j + 1]) continue;
      simd::Pack sum[kPacks] = {};
      for (std::ptrdiff_t k = sparse.starts[j]; k < sparse.starts[j + 1]; ++k) {
        const double* from = dense + sparse.rows[k] * stride + top;
#pragma GCC unroll 8
        for (int p = 0; p < kPacks; ++p) sum[p] += simd::load(from + p * kLanes) * sparse.values[k];
      }
      double* to = sums + j * stride + top;
#pragma GCC unroll 8
      for (int p = 0; p < kPacks; ++p)
        simd::store(to + p * kLanes, simd::load(to + p * kLanes) + sum[p]);
    }
  }
}

template void add_sparse_product<simd::kIsa>(const double*, SparseView, std::ptrdiff_t,
                                             std::ptrdiff_t, double*);

}  // namespace lusi::streaming
