#include "linalg/simd.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace lusi::simd {
namespace {

Isa supported_isa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    return Isa::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Isa::avx2;
#endif
  return Isa::baseline;
}

}  // namespace

const char* name(Isa isa) {
  constexpr const char* kNames[] = {"baseline", "avx2", "avx512"};
  return kNames[static_cast<int>(isa)];
}

Isa best_isa() {
  static const Isa best = [] {
    const char* cap = std::getenv("LUSI_SIMD");
    for (const Isa isa : {Isa::baseline, Isa::avx2}) {
      if (cap && std::strcmp(cap, name(isa)) == 0) return std::min(isa, supported_isa());
    }
    return supported_isa();
  }();
  return best;
}

}  // namespace lusi::simd
