#include "auto/span_loops.h"

#include "linalg/pack.h"

namespace lusi::automatic::spans {
namespace {

using simd::kIsa;
using Floats [[gnu::vector_size(simd::kPackBytes)]] = float;

constexpr Size kFloats = simd::kPackBytes / sizeof(float);
constexpr Size kPacks = kIsa == simd::Isa::avx512 ? 2 : 1;  // as many as the registers hold
constexpr Size kLanes = kPacks * kFloats;

// Each lane is one vector, and x holds them entry by entry.
void squared_norms(const float* triangle, Size n, const float* x, Floats* norms) {
  for (Size end = kStrip; end < n + kStrip; end += kStrip) {
    Floats products[kStrip][kPacks] = {};
    for (Size j = 0; j < end; ++j, triangle += kStrip) {
      for (Size p = 0; p < kPacks; ++p) {
        Floats entry;
        __builtin_memcpy(&entry, x + j * kLanes + p * kFloats, sizeof entry);
        for (Size i = 0; i < kStrip; ++i) products[i][p] += triangle[i] * entry;
      }
    }
    for (const auto& row : products) {
      for (Size p = 0; p < kPacks; ++p) norms[p] += row[p] * row[p];
    }
  }
}

}  // namespace

template <simd::Isa>
void subtract_squared_norms(const float* triangle, Size n, const double* x, Size stride, Size count,
                            float* scratch, double* sums) {
  // Adding and taking away kFloor turns to zero what would become slow subnormal products.
  constexpr float kFloor = 1e-4F;
  __builtin_memset(scratch, 0, (n + kStrip) * kLanes * sizeof(float));
  for (Size first = 0; first < count; first += kLanes) {
    const Size lanes = count - first < kLanes ? count - first : kLanes;
    for (Size j = 0; j < n; ++j) {
      for (Size q = 0; q < lanes; ++q) {
        scratch[j * kLanes + q] = static_cast<float>(x[first + q + j * stride]) + kFloor - kFloor;
      }
    }
    Floats norms[kPacks] = {};
    squared_norms(triangle, n, scratch, norms);
    for (Size q = 0; q < lanes; ++q) sums[first + q] -= norms[q / kFloats][q % kFloats];
  }
}

template void subtract_squared_norms<kIsa>(const float*, Size, const double*, Size, Size, float*,
                                           double*);

}  // namespace lusi::automatic::spans
