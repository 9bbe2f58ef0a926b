#pragma once

#include <string>
#include <vector>

#include "lusi/execution.h"
#include "lusi/matrix.h"

namespace lusi {

// With b the bandwidth and r the degree:
enum class KernelKind {
  rbf,          // exp(-|x - x'|^2 / 2b^2)
  laplace,      // exp(-sum_k |x_k - x'_k| / b)
  ink,          // the spline kernel with infinitely many knots, multiplied over features; x >= 0
  linear,       // x . x'
  poly,         // (1 + x . x' / b^2)^r
  precomputed,  // the caller's own values; the functions below refuse it
};
inline std::vector<std::string> names(KernelKind) {
  return {"rbf", "laplace", "ink", "linear", "poly", "precomputed"};
}

struct Kernel {
  static constexpr int kMaxDegree = 30;

  KernelKind kind = KernelKind::rbf;
  int degree = 1;
  double bandwidth = 1;
  // Adds 1 + xx' + ... + (xx')^r to each feature's INK kernel, which frees the derivatives at 0.
  bool ink_polynomial = false;

  bool has_bandwidth() const {
    return kind == KernelKind::rbf || kind == KernelKind::laplace || kind == KernelKind::poly;
  }
  void validate() const;

  void fields(auto&& visit) {
    visit("kind", kind);
    visit("degree", degree);
    visit("bandwidth", bandwidth);
    visit("ink_polynomial", ink_polynomial);
  }
};

// out(i, j) = K(a_i, b_j)
void kernel_matrix(const Kernel& kernel, const Rows& a, const Rows& b, View<> out,
                   const Execution& execution);

// K(x_i, x_j), whole. Throws InputError if it overflows. Real is double or DoubleDouble.
template <typename Real = double>
MatrixOf<Real> gram_matrix(const Kernel& kernel, const Rows& points, const Execution& execution);

// result(i, c) = sum_j K(query_i, centre_j) coefficients(j, c), without forming K.
Matrix kernel_expansion(const Kernel& kernel, const Rows& centres, const ConstView<>& coefficients,
                        const Rows& queries, const Execution& execution);

enum class Distance { squared, manhattan };

// out(i, j) = the distance from a_i to b_j, summed from differences and so never negative.
void distance_matrix(Distance distance, const Rows& a, const Rows& b, View<> out,
                     const Execution& execution);

// to[i] = exp(factor * from[i]), which is 0 below exp(-200). `to` may be `from`.
void scaled_exp(const double* from, double factor, double* to, Index count);

}  // namespace lusi
