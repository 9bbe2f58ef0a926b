// Mercer's expansion K(x, x') = sum_j lambda_j e_j(x) e_j(x'), with the e_j orthonormal under the
// distribution that a sample stands for (Nystrom's method).
#pragma once

#include "lusi/execution.h"
#include "lusi/kernel.h"
#include "lusi/matrix.h"

namespace lusi::theory {

class MercerExpansion {
 public:
  static constexpr Index kMaxPoints = 5000;

  MercerExpansion(const Kernel& kernel, const Rows& sample,
                  const Execution& execution = Execution());

  // Descending, without those that are zero to rounding.
  const Vector& eigenvalues() const { return eigenvalues_; }

  // e_j(x_i) for the first `terms` eigenvalues. None is negative at the sample's first row.
  Matrix eigenfunctions(const Rows& x, Index terms, const Execution& execution = Execution()) const;
  // sqrt(lambda_j) e_j(x_i): the dot products of its rows are the kernel's values.
  Matrix feature_map(const Rows& x, Index terms, const Execution& execution = Execution()) const;

  // The least RKHS norm of a function with these values on the sample; infinite if none comes
  // within 1e-5 of them, relative to their length.
  double norm_of_values(const Vector& values) const;
  // The RKHS norm of sum_i coefficients[i] K(., x_i).
  double norm_of_expansion(const Vector& coefficients) const;

 private:
  Vector components(const Vector& on_sample) const;

  Kernel kernel_;
  RowMatrix sample_;
  Vector eigenvalues_;  // of K / rows
  Matrix eigenvectors_;
};

}  // namespace lusi::theory
