#include "lusi/kernel.h"

#include <algorithm>
#include <cmath>

#include "kernels/gram.h"
#include "kernels/pair_formula.h"
#include "kernels/pair_loops.h"
#include "linalg/double_double.h"
#include "lusi/errors.h"

namespace lusi {
namespace {

using pairs::Finish;
using pairs::Fold;
using pairs::Formula;

Formula formula_of(const Kernel& kernel) {
  kernel.validate();
  const double b = kernel.bandwidth;
  const int r = kernel.degree;
  if (kernel.kind == KernelKind::rbf) return {Fold::squared, Finish::exp, -0.5 / (b * b)};
  if (kernel.kind == KernelKind::laplace) return {Fold::manhattan, Finish::exp, -1 / b};
  if (kernel.kind == KernelKind::linear) return {Fold::dot};
  if (kernel.kind == KernelKind::poly) return {Fold::dot, Finish::power, 1 / (b * b), r};
  require(kernel.kind == KernelKind::ink, "a precomputed kernel cannot be evaluated on points");
  Formula formula{Fold::ink, Finish::none, 1, r, kernel.ink_polynomial};
  double binomial = 1;
  for (int k = 0; k <= r; ++k) {
    formula.ink_series[k] = binomial / (2 * r - k + 1);
    binomial = binomial * (r - k) / (k + 1);
  }
  return formula;
}

pairs::Points points_of(const Rows& rows, Index begin, Index count) {
  return {rows.data() + begin * rows.outerStride(), count, rows.cols(), rows.outerStride()};
}

// Points of `a` to pack at a time: as many as stay in the second-level cache.
Index packed_rows(const Rows& a, Index most) {
  return std::clamp<Index>(16384 / (a.cols() + 1) / pairs::kPadding * pairs::kPadding,
                           pairs::kPadding, most);
}

Vector scratch_for(Index count, Index dimension) {
  return Vector((count + pairs::kPadding) * dimension);
}

Execution sized(const Execution& execution, const Rows& a, const Rows& b) {
  require(a.cols() == b.cols(), "the points have ", a.cols(), " and ", b.cols(), " features");
  return execution.sized_for(static_cast<double>(a.rows()) * b.rows() * (a.cols() + 20) / 2);
}

// Fills rows `top` onwards of `width` columns from `left`.
void fill_columns(const Formula& formula, const Rows& a, const Rows& b, View<>& out, Index top,
                  Index left, Index width, const Execution& execution) {
  const Index block = packed_rows(a, 1024);
  Vector scratch = scratch_for(std::min(block, a.rows()), a.cols());
  for (Index i = top; i < a.rows(); i += block) {
    execution.check();
    simd::dispatch([&](auto isa) {
      pairs::fill<isa()>(formula, points_of(a, i, std::min(block, a.rows() - i)),
                         points_of(b, left, width), &out(i, left), out.outerStride(),
                         scratch.data());
    });
  }
}

void fill(const Formula& formula, const Rows& a, const Rows& b, View<>& out,
          const Execution& execution) {
  const Execution threads = sized(execution, a, b);
  if (a.rows() > 4 * b.rows()) {
    threads.parallel_blocks(a.rows(), 128, [&](Index top, Index size) {
      View<> part = out.middleRows(top, size);
      fill_columns(formula, a.middleRows(top, size), b, part, 0, 0, b.rows(), execution);
    });
    return;
  }
  threads.parallel_blocks(b.rows(), 64, [&](Index left, Index width) {
    fill_columns(formula, a, b, out, 0, left, width, execution);
  });
}

// Fills the lower triangle of these columns, and a little more.
void fill_lower(const Formula& formula, const Rows& points, Matrix& gram, Index left, Index width,
                const Execution& execution) {
  View<> out = gram;
  fill_columns(formula, points, points, out, left, left, width, execution);
}

DoubleDouble extended_value(const Formula& formula, const Rows& a, Index i, const Rows& b,
                            Index j) {
  DoubleDouble value;
  pairs::with_fold(formula, [&]<Fold F>() {
    value = pairs::kStart<F>;
    for (Index k = 0; k < a.cols(); ++k) {
      value = pairs::fold<F, DoubleDouble>(formula, value, a(i, k), b(j, k));
    }
  });
  if (formula.finish != Finish::exp) {
    return formula.finish == Finish::power ? pairs::power(formula, value) : value;
  }
  return value < 1e290 ? exp(value * formula.factor) : 0;
}

void fill_lower(const Formula& formula, const Rows& points, MatrixOf<DoubleDouble>& gram,
                Index left, Index width, const Execution& execution) {
  for (Index j = left; j < left + width; ++j) {
    execution.check();
    for (Index i = j; i < points.rows(); ++i) {
      gram(i, j) = extended_value(formula, points, i, points, j);
    }
  }
}

}  // namespace

void Kernel::validate() const {
  require(degree >= 0 && degree <= kMaxDegree, "degree is ", degree, " but must be from 0 to ",
          kMaxDegree);
  require(bandwidth >= 1e-150 && bandwidth <= 1e150, "bandwidth is ", bandwidth,
          " but must be positive, from 1e-150 to 1e150");
}

void kernel_matrix(const Kernel& kernel, const Rows& a, const Rows& b, View<> out,
                   const Execution& execution) {
  fill(formula_of(kernel), a, b, out, execution);
}

void distance_matrix(Distance distance, const Rows& a, const Rows& b, View<> out,
                     const Execution& execution) {
  fill({distance == Distance::squared ? Fold::squared : Fold::manhattan}, a, b, out, execution);
}

template <typename Real>
MatrixOf<Real> gram_part(const Kernel& kernel, const Rows& points, GramPart part,
                         const Execution& execution) {
  constexpr Index kTile = 64;
  const Formula formula = formula_of(kernel);
  const Index n = points.rows();
  MatrixOf<Real> gram = large_matrix<Real>(n, n);
  const Execution threads = sized(execution, points, points);
  threads.parallel_blocks(n, kTile, [&](Index left, Index width) {
    fill_lower(formula, points, gram, left, width, execution);
    for (Index i = left; i < n && part == GramPart::whole; ++i) {
      for (Index j = left; j < std::min(left + width, i); ++j) gram(j, i) = gram(i, j);
    }
  });
  // No entry of a positive semi-definite matrix is larger than its largest diagonal entry.
  for (Index i = 0; i < n; ++i) {
    require(gram(i, i) < 1e140, "the ", names(kernel.kind)[static_cast<int>(kernel.kind)],
            " kernel overflows on these values; lower the degree, scale the columns or use "
            "another kernel");
  }
  return gram;
}

template <typename Real>
MatrixOf<Real> gram_matrix(const Kernel& kernel, const Rows& points, const Execution& execution) {
  return gram_part<Real>(kernel, points, GramPart::whole, execution);
}

template Matrix gram_part<double>(const Kernel&, const Rows&, GramPart, const Execution&);
template MatrixOf<DoubleDouble> gram_part<DoubleDouble>(const Kernel&, const Rows&, GramPart,
                                                        const Execution&);
template Matrix gram_matrix<double>(const Kernel&, const Rows&, const Execution&);
template MatrixOf<DoubleDouble> gram_matrix<DoubleDouble>(const Kernel&, const Rows&,
                                                          const Execution&);

Matrix kernel_expansion(const Kernel& kernel, const Rows& centres, const ConstView<>& coefficients,
                        const Rows& queries, const Execution& execution) {
  const Formula formula = formula_of(kernel);
  Matrix result = Matrix::Zero(queries.rows(), coefficients.cols());
  sized(execution, queries, centres)
      .parallel_blocks(queries.rows(), packed_rows(queries, 128), [&](Index begin, Index size) {
        Vector scratch = scratch_for(size, queries.cols());
        simd::dispatch([&](auto isa) {
          pairs::expand<isa()>(formula, points_of(queries, begin, size),
                               points_of(centres, 0, centres.rows()), coefficients.data(),
                               coefficients.outerStride(), coefficients.cols(),
                               result.data() + begin, result.rows(), scratch.data());
        });
      });
  return result;
}

Matrix extended_expansion(const Kernel& kernel, const Rows& centres, const Matrix& coefficients,
                          const Vector& intercepts, const Matrix& low_parts, const Rows& queries,
                          const Execution& execution) {
  const Formula formula = formula_of(kernel);
  const Index n = centres.rows();
  Matrix result(queries.rows(), coefficients.cols());
  execution.sized_for(300.0 * n * queries.rows()).parallel_for(queries.rows(), [&](Index i) {
    std::vector<DoubleDouble> values(n);
    for (Index j = 0; j < n; ++j) values[j] = extended_value(formula, queries, i, centres, j);
    for (Index c = 0; c < result.cols(); ++c) {
      DoubleDouble sum = DoubleDouble(intercepts[c]) + low_parts(n, c);
      for (Index j = 0; j < n; ++j)
        sum += values[j] * (DoubleDouble(coefficients(j, c)) + low_parts(j, c));
      result(i, c) = static_cast<double>(sum);
    }
  });
  return result;
}

void scaled_exp(const double* from, double factor, double* to, Index count) {
  simd::dispatch([&](auto isa) { pairs::scaled_exp<isa()>(from, factor, to, count); });
}

}  // namespace lusi
