#include "lusi/theory/mercer.h"

#include <cmath>
#include <optional>
#include <utility>

#include "linalg/blas.h"
#include "theory/checks.h"
#include "theory/low_rank_svd.h"

namespace lusi::theory {
namespace {

void require_domain(const Kernel& kernel, const Rows& x) {
  require(kernel.kind != KernelKind::ink || x.minCoeff() >= 0,
          "the ink kernel needs values that are not negative");
}

}  // namespace

MercerExpansion::MercerExpansion(const Kernel& kernel, const Rows& sample,
                                 const Execution& execution)
    : kernel_(kernel) {
  require<LimitError>(sample.rows() <= kMaxPoints, "a spectrum takes at most ", kMaxPoints,
                      " rows, not ", sample.rows(), "; use a random part of them");
  require_numbers(sample, "X");
  require_domain(kernel, sample);
  sample_ = sample;
  const auto rows = static_cast<double>(sample.rows());
  Matrix vectors = gram_matrix(kernel, sample, execution);
  require(vectors.diagonal().maxCoeff() > 0, "the kernel is zero on these rows");
  Vector values;
  if (std::optional<blas::Svd> svd = low_rank_svd(vectors, execution)) {
    values = std::move(svd->values);
    vectors = std::move(svd->u);
  } else {
    values = blas::syevd(vectors).reverse();
    vectors.rowwise().reverseInPlace();
  }
  const Index rank = numerical_rank(values, sample.rows());
  eigenvalues_ = values.head(rank) / rows;
  eigenvectors_ = vectors.leftCols(rank);
  for (auto vector : eigenvectors_.colwise()) vector *= std::copysign(1.0, vector[0]);
}

Matrix MercerExpansion::eigenfunctions(const Rows& x, Index terms,
                                       const Execution& execution) const {
  require_columns(x, sample_.cols());
  require_domain(kernel_, x);
  require(terms >= 1 && terms <= eigenvalues_.size(), "terms must be from 1 to the kernel's rank, ",
          eigenvalues_.size(), ", not ", terms);
  // e_j(x) = mean_i K(x, x_i) e_j(x_i) / lambda_j, and e_j(x_i) is sqrt(rows) times an eigenvector.
  Matrix weights = eigenvectors_.leftCols(terms) / std::sqrt(static_cast<double>(sample_.rows()));
  for (Index j = 0; j < terms; ++j) weights.col(j) /= eigenvalues_[j];
  Matrix values(x.rows(), terms);
  execution.parallel_blocks(x.rows(), 256, [&](Index begin, Index size) {
    Matrix block(size, sample_.rows());
    kernel_matrix(kernel_, x.middleRows(begin, size), sample_, block, execution);
    blas::gemm(1, block, blas::Op::plain, weights, blas::Op::plain, 0,
               values.middleRows(begin, size));
  });
  return values;
}

Matrix MercerExpansion::feature_map(const Rows& x, Index terms, const Execution& execution) const {
  Matrix features = eigenfunctions(x, terms, execution);
  for (Index j = 0; j < terms; ++j) features.col(j) *= std::sqrt(eigenvalues_[j]);
  return features;
}

Vector MercerExpansion::components(const Vector& on_sample) const {
  require(on_sample.size() == sample_.rows(), "the sample has ", sample_.rows(), " rows, but ",
          on_sample.size(), " numbers were given");
  require_numbers(on_sample, "the function");
  return eigenvectors_.transpose() * on_sample;
}

double MercerExpansion::norm_of_values(const Vector& values) const {
  const Vector along = components(values);
  if ((values - eigenvectors_ * along).norm() > 1e-5 * values.norm()) return kInfinity;
  return std::sqrt(along.cwiseAbs2().cwiseQuotient(eigenvalues_).sum() /
                   static_cast<double>(sample_.rows()));
}

double MercerExpansion::norm_of_expansion(const Vector& coefficients) const {
  return std::sqrt(components(coefficients).cwiseAbs2().dot(eigenvalues_) *
                   static_cast<double>(sample_.rows()));
}

}  // namespace lusi::theory
