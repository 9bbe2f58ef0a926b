// The vector loops behind the boosted trees and their kernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/simd.h"

namespace lusi::automatic::trees {

using Size = std::ptrdiff_t;

// Rows begin to begin + count - 1, wrapping round at `rows`.
struct Window {
  Size begin;
  Size count;
  Size rows;
};

// One level of a tree. For each row, `gradients` holds `width` (2 or 4) numbers: the curvature of
// the loss and then its residuals. They are whole multiples of `unit`, since integers add faster.
struct Level {
  Window window;
  const std::uint8_t* leaves;
  int depth;
  const std::int32_t* gradients;
  float unit;
  int width;
  float ridge;
  float noise;              // added to each gain, uniformly in -noise to noise
  std::int32_t* histogram;  // scratch for 256 bins of max(8, width << depth) numbers
};

// A column as it is searched: bin b falls in slot clamp(b + offset, 0, top) >> shift.
struct Slots {
  const std::uint8_t* bins;
  int offset;
  int top;
  int shift;
  bool categorical;
};

struct Cut {
  float gain;
  int slot;  // the last on the low side, or the one level that is split off
};

// The cut with the largest sum, over the new leaves, of residual^2 / (curvature + ridge).
template <simd::Isa>
Cut best_cut(const Level& level, const Slots& slots, std::uint32_t seed);

// The state of boosting on `rows` rows. Arrays with outputs hold them row by row.
struct State {
  Size rows;
  Size outputs;
  const float* targets;
  const float* weights;
  float* odds;  // of the second of two classes; with more classes, their probabilities
};

// Fills the gradients in the window. With several outputs the residuals are projected on three
// directions: `sketch` holds 0 and those three numbers for each output. One output has width 2.
template <simd::Isa>
void fill_gradients(const State& state, Window window, const float* sketch, float unit,
                    std::int32_t* gradients);

// Adds each row's residuals, and after them its curvatures, to its leaf's 2 * outputs sums.
// Returns the sum of the squared residuals. A Leaf is a std::uint8_t or an int.
template <simd::Isa, typename Leaf>
float sum_leaves(const State& state, const Leaf* leaves, float* sums);

// Multiplies each row's odds by its leaf's factors.
template <simd::Isa, typename Leaf>
void update_odds(const State& state, const Leaf* leaves, const float* factors);

// The lower triangle of gram(i, j) = scale * the number of trees in which rows i and j share a
// leaf. `leaves` holds at most 255 trees of `stride` rows, a multiple of kLeafPadding.
inline constexpr Size kLeafPadding = 128;
template <simd::Isa>
void count_shared_leaves(const std::uint8_t* leaves, Size stride, Size trees, Size rows,
                         float scale, float* gram);

}  // namespace lusi::automatic::trees
