// One vector register of doubles, for *.simd.cpp files only (see simd.h).
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/simd.h"

namespace lusi::simd {
inline namespace LUSI_ISA {

inline constexpr Isa kIsa = Isa::LUSI_ISA;
inline constexpr int kPackBytes = kIsa == Isa::avx512 ? 64 : kIsa == Isa::avx2 ? 32 : 16;
inline constexpr std::ptrdiff_t kLanes = kPackBytes / sizeof(double);

using Pack [[gnu::vector_size(kPackBytes)]] = double;
using Bits [[gnu::vector_size(kPackBytes)]] = std::uint64_t;

inline Pack splat(double value) { return value - Pack{}; }

inline Pack load(const double* from) {
  Pack pack;
  __builtin_memcpy(&pack, from, sizeof pack);
  return pack;
}

inline void store(double* to, Pack pack) { __builtin_memcpy(to, &pack, sizeof pack); }

// The first `count` lanes only; the others load as 0. count may be negative or above kLanes.
inline Pack load(const double* from, std::ptrdiff_t count) {
  if (count >= kLanes) return load(from);
  Pack pack{};
  for (std::ptrdiff_t i = 0; i < count; ++i) pack[i] = from[i];
  return pack;
}

inline void store(double* to, Pack pack, std::ptrdiff_t count) {
  if (count >= kLanes) return store(to, pack);
  for (std::ptrdiff_t i = 0; i < count; ++i) to[i] = pack[i];
}

inline Pack min(Pack a, Pack b) { return a < b ? a : b; }
inline Pack max(Pack a, Pack b) { return a > b ? a : b; }
inline Pack abs(Pack a) { return Pack(Bits(a) & 0x7fffffffffffffff); }

inline Pack sqrt(Pack a) {
  for (int i = 0; i < kLanes; ++i) a[i] = __builtin_sqrt(a[i]);
  return a;
}

inline double sum(Pack a) {
  double total = 0;
  for (int i = 0; i < kLanes; ++i) total += a[i];
  return total;
}

// exp of each of `Count` packs, within two units in the last place, for x <= 709. Below -200 the
// result is 0, which keeps slow subnormal numbers out of later products. Several packs at once
// hide the latency of the polynomial.
template <int Count>
[[gnu::always_inline]] inline void exp_in_place(Pack* x) {
  // x = k ln 2 + r. Adding the shifter rounds k and leaves k + 1023 in the lowest bits.
  constexpr double kShifter = 0x1.8p52 + 1023;
  // Chebyshev's interpolant of exp on |r| <= ln(2) / 2, highest power first.
  constexpr double kSeries[] = {2.5110037605963777e-08,
                                2.763263963904103e-07,
                                2.755724091857897e-06,
                                2.4801485482328494e-05,
                                0.00019841269890047113,
                                0.0013888888952314775,
                                0.008333333333319601,
                                0.0416666666664881,
                                0.1666666666666668,
                                0.5000000000000019,
                                1.0,
                                1.0};
  Pack scale[Count];
  Pack series[Count];
  for (int i = 0; i < Count; ++i) {
    const Pack shifted = x[i] * 0x1.71547652b82fep0 + kShifter;
    const Pack k = shifted - kShifter;
    const auto vanishes = x[i] < -200.0;
    scale[i] = vanishes ? Pack{} : Pack(Bits(shifted) << 52);
    x[i] = vanishes ? Pack{} : x[i] - k * 0x1.62e42fee00000p-1 - k * 0x1.a39ef35793c76p-33;
    series[i] = splat(kSeries[0]);
  }
#pragma GCC unroll 11
  for (int power = 1; power < 12; ++power) {
    for (int i = 0; i < Count; ++i) series[i] = series[i] * x[i] + kSeries[power];
  }
  for (int i = 0; i < Count; ++i) x[i] = series[i] * scale[i];
}

inline Pack exp(Pack x) {
  exp_in_place<1>(&x);
  return x;
}

}  // namespace LUSI_ISA
}  // namespace lusi::simd
