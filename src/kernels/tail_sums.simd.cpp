#include "kernels/tail_sums.h"

#include "linalg/pack.h"

namespace lusi {

template <simd::Isa>
void add_tail_sums_wide(const std::ptrdiff_t* order, const double* tails, std::ptrdiff_t n,
                        const double* totals, const double* z, double* out) {
  using simd::Pack;
  add_tail_sums<kTailLanes / simd::kLanes>(order, tails, n, reinterpret_cast<const Pack*>(totals),
                                           reinterpret_cast<const Pack*>(z),
                                           reinterpret_cast<Pack*>(out));
}

template void add_tail_sums_wide<simd::kIsa>(const std::ptrdiff_t*, const double*, std::ptrdiff_t,
                                             const double*, const double*, double*);

}  // namespace lusi
