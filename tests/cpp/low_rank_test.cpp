#include "solver/low_rank.h"

#include <gtest/gtest.h>

#include "linalg/tiled.h"
#include "lusi/random.h"

namespace lusi {
namespace {

using blas::Op;

Matrix product(const Matrix& a, Op op, const Matrix& b) {
  Matrix c(op == Op::plain ? a.rows() : a.cols(), b.cols());
  blas::gemm(1, a, op, b, Op::plain, 0, c);
  return c;
}

class LowRank : public testing::TestWithParam<bool> {};

// With C = K(rows, landmarks) and r = C beta + c - y, the minimiser has C'W r + gamma K beta = 0
// and 1'W r = 0, in whatever coordinates it was found.
TEST_P(LowRank, MinimisesOverTheLandmarksFunctions) {
  const Execution execution;
  Random random{1};
  RowMatrix points(900, 8);
  for (double& value : points.reshaped()) value = random.normal();
  const Vector y = points.col(0).cwiseProduct(points.col(1)).array().tanh();
  const Kernel kernel{KernelKind::rbf, 1, 3};
  const Weighting w = Weighting::make(VMatrix::symmetric, points, Vector::LinSpaced(900, 1, 3));
  const Basis basis(kernel, cluster_centres(points, 300, execution), points, GetParam(), execution);
  ASSERT_EQ(basis.rank(), 300);
  ASSERT_EQ(basis.stopped_early(), GetParam());

  constexpr double kGamma = 0.1;
  const auto backend = make_backend<double>(
      {BackendKind::low_rank, kernel, &points, nullptr, nullptr, &w, kGamma, &basis}, execution);
  const Vector load = w.times(y, execution);
  Vector fitted(900);
  backend->smoother().apply(load, fitted, execution);
  const Function f = backend->function(load, fitted, 1e-9, execution);
  EXPECT_LT(f.stationarity, 1e-7);

  Matrix c(900, 300);
  kernel_matrix(kernel, points, basis.landmarks(), c, execution);
  const Vector residuals = product(c, Op::plain, f.coefficients).array() + f.intercept - y.array();
  const Matrix pull = w.times(residuals, execution);
  const Matrix penalty = kGamma * product(gram_matrix(kernel, basis.landmarks(), execution),
                                          Op::plain, f.coefficients);
  EXPECT_LT((product(c, Op::transposed, pull) + penalty).norm(), 1e-6 * penalty.norm());
  EXPECT_NEAR(pull.sum(), 0, 1e-7);
}

INSTANTIATE_TEST_SUITE_P(StoppingEarlyOrNot, LowRank, testing::Bool());

}  // namespace
}  // namespace lusi
