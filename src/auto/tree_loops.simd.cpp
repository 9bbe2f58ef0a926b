#include "auto/tree_loops.h"

#include "linalg/pack.h"

namespace lusi::automatic::trees {
namespace {

constexpr int kBytes = simd::kPackBytes > 32 ? 32 : simd::kPackBytes;
constexpr int kFloats = kBytes / sizeof(float);
constexpr float kLeastOdds = 1e-12F;

using Floats [[gnu::vector_size(kBytes)]] = float;
using Ints [[gnu::vector_size(kBytes)]] = std::int32_t;
using IntQuad [[gnu::vector_size(16)]] = std::int32_t;
using Quad [[gnu::vector_size(16)]] = float;
using Pair [[gnu::vector_size(8)]] = float;
using Bytes [[gnu::vector_size(kBytes)]] = std::uint8_t;

template <typename T>
T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <typename T>
void add(void* to, T value) {
  store(to, load<T>(to) + value);
}

template <typename T>
T least(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
T most(T a, T b) {
  return a > b ? a : b;
}

template <typename Visitor>
void for_each_range(Window window, const Visitor& visit) {
  const Size end = window.begin + window.count;
  visit(window.begin, least(end, window.rows));
  if (end > window.rows) visit(0, end - window.rows);
}

// Each slot has 2^spread cells, one for each leaf and at least a register's worth.
template <int Width>
void fill_histogram(const Level& level, const Slots& slots, int spread) {
  constexpr Size kChunk = 256;
  const auto offset = static_cast<std::int16_t>(slots.offset);
  const auto top = static_cast<std::int16_t>(slots.top);
  const int shift = slots.shift & 7;
  const auto cells_a_slot = static_cast<std::uint16_t>(1 << spread);
  std::int32_t* const histogram = level.histogram;
  for_each_range(level.window, [&](Size begin, Size end) {
    for (; begin < end; begin += kChunk) {
      const Size count = least(kChunk, end - begin);
      const std::uint8_t* bins = slots.bins + begin;
      const std::uint8_t* leaves = level.leaves + begin;
      const std::int32_t* gradients = level.gradients + begin * Width;
      std::uint16_t cells[kChunk];
      for (Size i = 0; i < count; ++i) {
        const auto moved = static_cast<std::int16_t>(bins[i] + offset);
        const auto slot = static_cast<std::uint16_t>(least(most<std::int16_t>(moved, 0), top));
        cells[i] = static_cast<std::uint16_t>((slot >> shift) * cells_a_slot + leaves[i]);
      }
#pragma GCC unroll 4
      for (Size i = 0; i < count; ++i) {
        if constexpr (Width == 2) {  // curvatures are not negative, so nothing is carried
          add(histogram + Size{2} * cells[i], load<std::uint64_t>(gradients + 2 * i));
        } else {
          add(histogram + Size{4} * cells[i], load<IntQuad>(gradients + 4 * i));
        }
      }
    }
  });
}

// Every lane gets the curvature of its cell.
template <int Width>
Floats curvatures(Floats cells) {
  Floats spread;
  for (int lane = 0; lane < kFloats; ++lane) spread[lane] = cells[lane / Width * Width];
  return spread;
}

template <int Width>
Cut best_cut_of_width(const Level& level, const Slots& slots, std::uint32_t seed) {
  const int spread = most(level.depth, Width == 2 ? 2 : 1);
  const int packs = (Width << spread) / kFloats;
  const int count = (slots.top >> slots.shift) + 1;
  __builtin_memset(level.histogram, 0, static_cast<std::size_t>(count) * packs * kBytes);
  fill_histogram<Width>(level, slots, spread);

  const auto cells = [&](int slot, int p) {
    return level.histogram + (slot * packs + p) * kFloats;
  };
  Floats gains[256];
  for (int slot = 0; slot < count; ++slot) gains[slot] = Floats{};
  for (int p = 0; p < packs; ++p) {
    Ints total{};
    for (int slot = 0; slot < count; ++slot) {
      total += load<Ints>(cells(slot, p));
      if (!slots.categorical) store(cells(slot, p), total);
    }
    for (int slot = 0; slot < count; ++slot) {
      const Ints below = load<Ints>(cells(slot, p));
      const Floats low = __builtin_convertvector(below, Floats) * level.unit;
      const Floats high = __builtin_convertvector(total - below, Floats) * level.unit;
      const Floats a = curvatures<Width>(low) + level.ridge;
      const Floats b = curvatures<Width>(high) + level.ridge;
      gains[slot] += (low * low * b + high * high * a) / (a * b);
    }
  }
  Cut best{-1e30F, 0};
  for (int slot = 0; slot < count - (slots.categorical ? 0 : 1); ++slot) {
    seed = seed * 1664525 + 1013904223;
    float gain = level.noise * 0x1p-31F * static_cast<float>(static_cast<std::int32_t>(seed));
    for (int lane = 0; lane < kFloats; ++lane) {
      if (lane % Width != 0) gain += gains[slot][lane];
    }
    best.slot = gain > best.gain ? slot : best.slot;
    best.gain = most(gain, best.gain);
  }
  return best;
}

}  // namespace

template <simd::Isa>
Cut best_cut(const Level& level, const Slots& slots, std::uint32_t seed) {
  return level.width == 2 ? best_cut_of_width<2>(level, slots, seed)
                          : best_cut_of_width<4>(level, slots, seed);
}

template <simd::Isa>
void fill_gradients(const State& state, Window window, const float* sketch, float unit,
                    std::int32_t* gradients) {
  const State s = state;
  const float scale = 1 / unit;
  for_each_range(window, [&](Size begin, Size end) {
    for (Size i = begin; i < end && s.outputs == 1; ++i) {
      const float q = 1 / (1 + s.odds[i]);
      const float p = s.odds[i] * q;
      gradients[2 * i] = static_cast<std::int32_t>(scale * s.weights[i] * p * q);
      gradients[2 * i + 1] = static_cast<std::int32_t>(scale * s.weights[i] * (s.targets[i] - p));
    }
    for (Size i = begin; i < end && s.outputs > 1; ++i) {
      Quad cell{};
      float curvature = 0;
      for (Size c = 0; c < s.outputs; ++c) {
        const float p = s.odds[i * s.outputs + c];
        cell += (s.targets[i * s.outputs + c] - p) * load<Quad>(sketch + 4 * c);
        curvature += p * (1 - p);
      }
      cell[0] = curvature / 2;
      store(gradients + 4 * i, __builtin_convertvector(cell * (scale * s.weights[i]), IntQuad));
    }
  });
}

template <simd::Isa, typename Leaf>
float sum_leaves(const State& state, const Leaf* leaves, float* sums) {
  const State s = state;
  float squares = 0;
  for (Size i = 0; i < s.rows && s.outputs == 1; ++i) {
    const float q = 1 / (1 + s.odds[i]);
    const float p = s.odds[i] * q;
    const float residual = s.targets[i] - p;
    add(sums + Size{2} * leaves[i], Pair{residual, p * q} * s.weights[i]);
    squares += s.weights[i] * residual * residual;
  }
  for (Size i = 0; i < s.rows && s.outputs > 1; ++i) {
    float* __restrict leaf = sums + 2 * s.outputs * leaves[i];
    const float* __restrict p = s.odds + i * s.outputs;
    const float* __restrict y = s.targets + i * s.outputs;
    const float weight = s.weights[i];
    float square = 0;
    for (Size c = 0; c < s.outputs; ++c) {
      leaf[c] += weight * (y[c] - p[c]);
      leaf[s.outputs + c] += weight * p[c] * (1 - p[c]);
      square += (y[c] - p[c]) * (y[c] - p[c]);
    }
    squares += weight * square;
  }
  return squares;
}

template <simd::Isa, typename Leaf>
void update_odds(const State& state, const Leaf* leaves, const float* factors) {
  const State s = state;
  for (Size i = 0; i < s.rows && s.outputs == 1; ++i) {
    s.odds[i] = least(most(s.odds[i] * factors[leaves[i]], kLeastOdds), 1 / kLeastOdds);
  }
  for (Size i = 0; i < s.rows && s.outputs > 1; ++i) {
    float* __restrict p = s.odds + i * s.outputs;
    const float* __restrict factor = factors + leaves[i] * s.outputs;
    float total = 0;
    for (Size c = 0; c < s.outputs; ++c) total += p[c] * factor[c];
    const float scale = 1 / total;
    for (Size c = 0; c < s.outputs; ++c) p[c] = most(p[c] * factor[c] * scale, kLeastOdds);
  }
}

template <simd::Isa>
void count_shared_leaves(const std::uint8_t* leaves, Size stride, Size trees, Size rows,
                         float scale, float* gram) {
  constexpr int kPacks = kLeafPadding / kBytes;
  for (Size top = 0; top < rows; top += kLeafPadding) {
    for (Size j = 0; j < least(top + kLeafPadding, rows); ++j) {
      Bytes counts[kPacks] = {};
      for (Size tree = 0; tree < trees; ++tree) {
        const std::uint8_t* others = leaves + tree * stride + top;
        const std::uint8_t leaf = leaves[tree * stride + j];
        for (int p = 0; p < kPacks; ++p)
          counts[p] -= Bytes(load<Bytes>(others + p * kBytes) == leaf);
      }
      std::uint8_t shared[kLeafPadding];
      __builtin_memcpy(shared, counts, sizeof shared);
      for (Size i = 0; i < least(kLeafPadding, rows - top); ++i) {
        gram[j * rows + top + i] = scale * static_cast<float>(shared[i]);
      }
    }
  }
}

template Cut best_cut<simd::kIsa>(const Level&, const Slots&, std::uint32_t);
template void fill_gradients<simd::kIsa>(const State&, Window, const float*, float, std::int32_t*);
template float sum_leaves<simd::kIsa>(const State&, const std::uint8_t*, float*);
template void update_odds<simd::kIsa>(const State&, const std::uint8_t*, const float*);
template float sum_leaves<simd::kIsa>(const State&, const int*, float*);
template void update_odds<simd::kIsa>(const State&, const int*, const float*);
template void count_shared_leaves<simd::kIsa>(const std::uint8_t*, Size, Size, Size, float, float*);

}  // namespace lusi::automatic::trees
