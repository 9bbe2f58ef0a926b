#include "solver/chain_kernels.h"

#include "linalg/pack.h"
#include "solver/chain_recursion.h"

namespace lusi {
namespace {

// At most four lanes: more would seldom be filled, and each takes memory.
constexpr int kBytes = simd::kPackBytes < 32 ? simd::kPackBytes : 32;

// One value of several loads. Its type is private to this file, and so is all code made for it.
struct Lanes {
  using Real = double;
  using Vector [[gnu::vector_size(kBytes)]] = double;
  static constexpr int kCount = kBytes / sizeof(double);
};

}  // namespace

template <simd::Isa kIsa>
ChainKernels<double> chain_kernels(int degree, bool cumulated) {
  return chain::kernels_for<Lanes>(degree, cumulated);
}

template ChainKernels<double> chain_kernels<simd::kIsa>(int, bool);

}  // namespace lusi
