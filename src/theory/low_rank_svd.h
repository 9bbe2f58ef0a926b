#pragma once

#include <optional>

#include "linalg/blas.h"
#include "lusi/execution.h"

namespace lusi::theory {

// The leading part of a's SVD, if it is small and holds every singular value above rounding.
// Smooth kernels and the operators of ill-posed problems are like that, however fine their grid.
std::optional<blas::Svd> low_rank_svd(const Matrix& a, const Execution& execution);

// How many of the descending values, of a matrix whose longer side is `size`, are above rounding.
Index numerical_rank(const Vector& values, Index size);

}  // namespace lusi::theory
