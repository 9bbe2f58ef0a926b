// The vector loops behind kernel.h.
#pragma once

#include <cstddef>

#include "linalg/simd.h"

namespace lusi::pairs {

struct Formula;
using Size = std::ptrdiff_t;

// `count` points of `dimension` features, `stride` apart.
struct Points {
  const double* data;
  Size count;
  Size dimension;
  Size stride;
};

// Scratch for `a` must hold its features for a count rounded up to a multiple of this.
inline constexpr Size kPadding = 16;

// out[i + j * out_stride] = formula(a_i, b_j)
template <simd::Isa>
void fill(const Formula& formula, Points a, Points b, double* out, Size out_stride,
          double* scratch);

// out[i + c * out_stride] += sum_j formula(a_i, b_j) weights[j + c * weights_stride]
template <simd::Isa>
void expand(const Formula& formula, Points a, Points b, const double* weights, Size weights_stride,
            Size outputs, double* out, Size out_stride, double* scratch);

template <simd::Isa>
void scaled_exp(const double* from, double factor, double* to, Size count);

}  // namespace lusi::pairs
