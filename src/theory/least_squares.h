#pragma once

#include "lusi/matrix.h"

namespace lusi::theory {

// Least squares on more and more columns, by Gram-Schmidt with a second pass, so that the fits of
// nested classes cost no more than the last.
class NestedLeastSquares {
 public:
  NestedLeastSquares(Vector target, Index max_columns);

  // A column that depends on the earlier ones gets the coefficient 0, and false is returned.
  bool add(Vector column);

  Vector coefficients() const;
  const Vector& residuals() const { return residuals_; }
  // The mean squared residual of each row in the fit without it; infinite if one is undetermined.
  double leave_one_out() const;
  // |columns * coefficients|^2
  double squared_norm(const Vector& coefficients) const;

 private:
  Matrix q_;  // columns = q_ r_, with zeros in q_ and a unit column in r_ for a dependent column
  Matrix r_;
  Vector projections_;
  Vector residuals_;
  Vector leverages_;
  Index size_ = 0;
};

}  // namespace lusi::theory
