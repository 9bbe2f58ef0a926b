#include "lusi/expansion.h"

#include "kernels/gram.h"
#include "lusi/errors.h"

namespace lusi {

Matrix Expansion::evaluate(const Rows& points, const Execution& execution) const {
  if (!splines.empty()) {
    Matrix values(points.rows(), outputs());
    for (Index c = 0; c < outputs(); ++c) {
      for (Index i = 0; i < points.rows(); ++i) values(i, c) = splines[c](points(i, 0));
    }
    return values;
  }
  if (low_parts.size() > 0) {
    return extended_expansion(kernel, centres, coefficients, intercepts, low_parts, points,
                              execution);
  }
  Matrix values = kernel_expansion(kernel, centres, coefficients, points, execution);
  for (Index c = 0; c < outputs(); ++c) values.col(c).array() += intercepts[c];
  return values;
}

void Expansion::validate(Index dimension) const {
  for (const Spline& spline : splines) spline.validate();
  if (!splines.empty()) return require(dimension == 1, "a spline has one feature");
  kernel.validate();
  const Index n = centres.rows();
  require(
      kernel.kind != KernelKind::precomputed && centres.cols() == dimension &&
          coefficients.rows() == n && coefficients.cols() == outputs() &&
          (low_parts.size() == 0 || (low_parts.rows() == n + 1 && low_parts.cols() == outputs())),
      "its coefficients do not match its centres");
}

}  // namespace lusi
