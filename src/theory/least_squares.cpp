#include "theory/least_squares.h"

#include <utility>

#include "linalg/blas.h"

namespace lusi::theory {
namespace {

constexpr double kNegligible = 1e-10;

}  // namespace

NestedLeastSquares::NestedLeastSquares(Vector target, Index max_columns)
    : q_(Matrix::Zero(target.size(), max_columns)),
      r_(Matrix::Identity(max_columns, max_columns)),
      projections_(Vector::Zero(max_columns)),
      residuals_(std::move(target)),
      leverages_(Vector::Zero(residuals_.size())) {}

bool NestedLeastSquares::add(Vector column) {
  const Index k = size_++;
  const double length = column.norm();
  for (int pass = 0; pass < 2; ++pass) {
    const Vector overlap = q_.leftCols(k).transpose() * column;
    column.noalias() -= q_.leftCols(k) * overlap;
    r_.col(k).head(k) += overlap;
  }
  const double rest = column.norm();
  if (!(rest > kNegligible * length)) return false;
  r_(k, k) = rest;
  q_.col(k) = column / rest;
  projections_[k] = q_.col(k).dot(residuals_);
  residuals_ -= projections_[k] * q_.col(k);
  leverages_ += q_.col(k).cwiseAbs2();
  return true;
}

Vector NestedLeastSquares::coefficients() const {
  Vector solution = projections_.head(size_);
  blas::trsm(blas::Side::left, r_.topLeftCorner(size_, size_), blas::Triangle::upper,
             blas::Op::plain, solution);
  return solution;
}

double NestedLeastSquares::leave_one_out() const {
  if (leverages_.maxCoeff() > 1 - kNegligible) return kInfinity;
  return (residuals_.array() / (1 - leverages_.array())).square().mean();
}

double NestedLeastSquares::squared_norm(const Vector& coefficients) const {
  return (r_.topLeftCorner(size_, size_) * coefficients).squaredNorm();
}

}  // namespace lusi::theory
