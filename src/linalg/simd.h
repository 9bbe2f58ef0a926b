// Run-time choice of vector instructions.
//
// A file named *.simd.cpp is compiled once for each Isa. It defines `template <Isa> f(...)`, with
// the types of pack.h, and instantiates f<kIsa>. Callers write
//
//     simd::dispatch([&](auto isa) { f<isa()>(...); });
//
// Such a file takes plain pointers and uses no Eigen and no containers: the linker keeps one copy
// of an inline function, and must not keep one with instructions that the processor lacks.
#pragma once

#include <type_traits>

namespace lusi::simd {

enum class Isa { baseline, avx2, avx512 };

// The widest set that the processor has. The variable LUSI_SIMD may name a narrower one.
Isa best_isa();
const char* name(Isa isa);

template <typename Function>
decltype(auto) dispatch(const Function& function) {
#ifdef __x86_64__
  if (best_isa() == Isa::avx512) return function(std::integral_constant<Isa, Isa::avx512>());
  if (best_isa() == Isa::avx2) return function(std::integral_constant<Isa, Isa::avx2>());
#endif
  return function(std::integral_constant<Isa, Isa::baseline>());
}

}  // namespace lusi::simd
