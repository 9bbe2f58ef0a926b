#pragma once

#include <vector>

#include "lusi/kernel.h"
#include "lusi/spline.h"

namespace lusi {

// Fitted functions of a point: f_c(x) = sum_j K(x, centre_j) coefficients(j, c) + intercepts[c],
// or for one feature and an INK kernel, the same functions as splines.
struct Expansion {
  Kernel kernel;
  RowMatrix centres;
  Matrix coefficients;
  Vector intercepts;
  // Empty, unless the terms cancel so heavily that they are summed in double-double arithmetic.
  // Then these are the low parts of the coefficients, with those of the intercepts as a last row.
  Matrix low_parts;

  // If not empty, these stand for all the above.
  std::vector<Spline> splines;

  Index outputs() const { return splines.empty() ? intercepts.size() : std::ssize(splines); }
  Matrix evaluate(const Rows& points, const Execution& execution) const;

  // Throws InputError unless evaluate is safe on points of this dimension.
  void validate(Index dimension) const;

  void fields(auto&& visit) {
    visit("kernel", kernel);
    visit("centres", centres);
    visit("coefficients", coefficients);
    visit("intercepts", intercepts);
    visit("low_parts", low_parts);
    visit("splines", splines);
  }
};

}  // namespace lusi
