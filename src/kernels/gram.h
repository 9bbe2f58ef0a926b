// What the solver needs of the kernels beyond kernel.h.
#pragma once

#include "linalg/large_matrix.h"
#include "lusi/kernel.h"

namespace lusi {

enum class GramPart { lower, whole };

// As gram_matrix. With `lower`, most of the upper triangle is never touched.
template <typename Real>
MatrixOf<Real> gram_part(const Kernel& kernel, const Rows& points, GramPart part,
                         const Execution& execution);

// kernel_expansion plus the intercepts, in double-double arithmetic. See Expansion::low_parts.
Matrix extended_expansion(const Kernel& kernel, const Rows& centres, const Matrix& coefficients,
                          const Vector& intercepts, const Matrix& low_parts, const Rows& queries,
                          const Execution& execution);

}  // namespace lusi
