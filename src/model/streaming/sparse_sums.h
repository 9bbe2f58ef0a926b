#pragma once

#include <cstddef>

#include "linalg/simd.h"

namespace lusi::streaming {

// A sparse matrix by columns: column j has the entries starts[j] to starts[j + 1] - 1.
struct SparseView {
  std::ptrdiff_t columns;
  const std::ptrdiff_t* starts;
  const std::ptrdiff_t* rows;
  const double* values;
};

inline constexpr std::ptrdiff_t kStripHeight = 64;

// sums += dense * sparse. Both have columns `stride` apart, of which the first `height` entries,
// a multiple of kStripHeight, are used.
template <simd::Isa>
void add_sparse_product(const double* dense, SparseView sparse, std::ptrdiff_t height,
                        std::ptrdiff_t stride, double* sums);

}  // namespace lusi::streaming
