// The checks that the theory tools share.
#pragma once

#include <cmath>
#include <string_view>

#include "lusi/errors.h"
#include "lusi/matrix.h"

namespace lusi::theory {

// At least one row and one column, all finite.
template <typename Numbers>
void require_numbers(const Numbers& numbers, std::string_view name) {
  require(numbers.size() > 0, name, " is empty");
  for (Index i = 0; i < numbers.rows(); ++i) {
    for (Index j = 0; j < numbers.cols(); ++j) {
      require(std::isfinite(numbers(i, j)), name, " has a missing or infinite value in row ", i + 1,
              ", column ", j + 1);
    }
  }
}

// A finite target for each finite row.
inline void require_sample(const Rows& x, const Vector& y) {
  require_numbers(x, "X");
  require(y.size() == x.rows(), "X has ", x.rows(), " rows, but y has ", y.size());
  require_numbers(y, "y");
}

inline void require_two_classes(const Vector& y) {
  for (const double label : y) require(label == 0 || label == 1, "labels must be 0 or 1");
}

inline void require_columns(const Rows& x, Index columns) {
  require(x.cols() == columns, "X has ", x.cols(), " columns, but the sample had ", columns);
  require_numbers(x, "X");
}

inline void require_steps(double steps, double limit, std::string_view advice) {
  require<LimitError>(steps <= limit, "this may take more than the limit of ", limit,
                      " steps: ", advice);
}

}  // namespace lusi::theory
