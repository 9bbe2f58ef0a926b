// The O(n) loops of the chain back end, compiled for each degree, kind of W and instruction set.
#pragma once

#include <cstddef>

#include "linalg/simd.h"

namespace lusi {

// A ChainProblem without its low-rank term, as the plain pointers that vector code takes.
template <typename Real>
struct ChainArrays {
  std::ptrdiff_t n = 0;
  const double* knots = nullptr;
  const double* scale = nullptr;
  const double* steps = nullptr;
  const Real* diagonal = nullptr;
  Real* links = nullptr;  // (n + 1) * link_size
  bool polynomial = false;
  double regularization = 1;
};

// Where to write the n diagonal entries of each matrix in the exact leave-one-out formula.
template <typename Real>
struct ChainDiagonals {
  Real* sigma;      // Sigma, the map from loads to fits
  Real* smoother;   // S = Sigma W
  Real* remainder;  // B = W (I - S)
};

// chain_recursion.h describes each. Sizes are in Reals for each of the n knots and the origin.
template <typename Real>
struct ChainKernels {
  int link_size;
  int solve_scratch;  // for each lane in use
  int diagonals_scratch;
  int lanes;
  Real (*factor)(const ChainArrays<Real>&);
  // Up to `lanes` loads, each `stride` after the last, at about the cost of one. May be in place.
  void (*solve)(const ChainArrays<Real>&, std::ptrdiff_t count, const Real* loads,
                std::ptrdiff_t load_stride, Real* fits, std::ptrdiff_t fit_stride, Real* scratch);
  void (*taylor)(const ChainArrays<Real>&, const Real* load, double* taylor, Real* scratch);
  void (*diagonals)(const ChainArrays<Real>&, const ChainDiagonals<Real>&, Real* scratch);
};

template <simd::Isa kIsa>
ChainKernels<double> chain_kernels(int degree, bool cumulated);

}  // namespace lusi
