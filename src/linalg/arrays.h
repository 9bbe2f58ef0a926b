// Between Eigen's dense types and plain runs of numbers.
#pragma once

#include <span>

#include "lusi/matrix.h"

namespace lusi {

template <typename Array>
std::span<const double> span_of(const Array& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <typename Real>
Real dot(const Real* a, const Real* b, Index n) {
  using Mapped = Eigen::Map<const VectorOf<Real>>;
  return Mapped(a, n).dot(Mapped(b, n));
}

}  // namespace lusi
