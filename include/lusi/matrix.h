#pragma once

#include <Eigen/Core>
#include <limits>
#include <type_traits>
#include <vector>

namespace lusi {

using Index = Eigen::Index;
using Indices = std::vector<Index>;

template <typename Real>
using MatrixOf = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;
template <typename Real>
using VectorOf = Eigen::Matrix<Real, Eigen::Dynamic, 1>;
using Matrix = MatrixOf<double>;
using Vector = VectorOf<double>;

// Cells and points are stored row by row, one row for each case.
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Rows = Eigen::Ref<const RowMatrix>;

// Blocks of column-major matrices, without a copy. Real is never deduced from them.
template <typename Real = double>
using View = Eigen::Ref<MatrixOf<std::type_identity_t<Real>>>;
template <typename Real = double>
using ConstView = Eigen::Ref<const MatrixOf<std::type_identity_t<Real>>>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

// The listed rows of a matrix or vector, in that order.
template <typename Source>
typename Source::PlainObject take_rows(const Source& source, const Indices& rows) {
  typename Source::PlainObject taken(static_cast<Index>(rows.size()), source.cols());
  for (Index i = 0; i < taken.rows(); ++i) {
    for (Index j = 0; j < taken.cols(); ++j) taken(i, j) = source(rows[i], j);
  }
  return taken;
}

}  // namespace lusi
