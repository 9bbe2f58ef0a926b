// Each tool once through the C++ interface, so that the sanitizers see it. The Python tests hold
// the comparisons with other libraries.
#include <gtest/gtest.h>

#include <cmath>

#include "lusi/random.h"
#include "lusi/theory/bounds.h"
#include "lusi/theory/capacity.h"
#include "lusi/theory/known_distribution.h"
#include "lusi/theory/margin.h"
#include "lusi/theory/mercer.h"
#include "lusi/theory/srm.h"
#include "lusi/theory/tikhonov.h"

namespace lusi::theory {
namespace {

// The eight corners of the unit cube.
RowMatrix cube() {
  return RowMatrix::NullaryExpr(8, 3, [](Index i, Index j) { return (i >> j) & 1; });
}

TEST(Theory, Bounds) {
  EXPECT_EQ(solve(hoeffding(std::log(1000)), {.epsilon = 0.05}).rows, 2120);
  EXPECT_NEAR(holdout_bounds({.rows = 300}, 0).binomial.epsilon, 1 - std::pow(0.05, 1.0 / 300),
              1e-12);
}

TEST(Theory, Capacity) {
  EXPECT_EQ(count_labellings({Family::Kind::hyperplanes}, cube()).count, 104);
  EXPECT_EQ(count_labellings({Family::Kind::boxes}, cube()).count, 3 * 3 * 3 + 1);
  EXPECT_TRUE(count_labellings({Family::Kind::polynomials, 3}, cube()).shattered);
  Random random{0};
  const auto draw = [&]() -> RowMatrix {
    return RowMatrix::NullaryExpr(10, 2, [&] { return random.uniform(); });
  };
  EXPECT_NEAR(estimate_entropy({}, draw, 100).entropy, std::log(10 * 9 + 2), 1e-12);
  EXPECT_LT(shatter_with_sine(Vector::Zero(kMaxSinePoints)).values.back(), 0);
}

TEST(Theory, Structures) {
  const RowMatrix x = Vector::LinSpaced(400, -1, 1);
  const Vector inside = (x.array().abs() < 0.5).cast<double>();
  EXPECT_EQ(select(step_classifiers(x, inside, 5), 400, {}).selected, 2);
  const Structure polynomials = polynomial_regressions(x, x.array().cube(), 5);
  EXPECT_NEAR(polynomials[3].predict(RowMatrix::Constant(1, 1, 2))[0], 8, 1e-12);
  const Structure histograms = histogram_densities(x, std::nullopt, 4, std::nullopt);
  EXPECT_EQ(select(histograms, 400, {Problem::density, Criterion::leave_one_out}).selected, 0);
}

TEST(Theory, Margins) {
  const Margin corner = maximal_margin(cube(), Vector::Unit(8, 7));
  EXPECT_NEAR(corner.ball.radius, std::sqrt(3) / 2, 1e-9);
  EXPECT_NEAR(corner.hyperplane.value_or(Hyperplane{}).margin, 1 / std::sqrt(12), 1e-9);
  EXPECT_FALSE(maximal_margin(cube(), Vector::Unit(8, 0) + Vector::Unit(8, 7)).hyperplane);
}

TEST(Theory, CubicExample) {
  const KnownDistribution cubic{[](const Vector& x) -> Vector { return x.array().cube(); }, -2, 2};
  const RiskDecomposition split = decompose_risk(cubic, {1}, 100, 10, 0);
  EXPECT_NEAR(split.best_coefficients[0], 2.4, 1e-12);
  EXPECT_NEAR(split.best_risk, 2.462857, 2e-7);
  const Learner slope = [](const Sample& s) -> Curve {
    return [alpha = s.x.dot(s.y) / s.x.dot(s.x)](const Vector& x) -> Vector { return alpha * x; };
  };
  EXPECT_NEAR(estimate_mise(cubic, slope, 100, 10, 0).mise, split.mise, 1e-12);
}

TEST(Theory, Regularisation) {
  const RowMatrix identity = RowMatrix::Identity(4, 4);
  EXPECT_NEAR(tikhonov(identity, Vector::Ones(4), {.noise = 0.5}).gamma, 1.0 / 3, 1e-12);
  const Vector t = Vector::LinSpaced(41, 0, 2);
  EXPECT_NEAR(differentiate(t, t.array().square()).solution[20], 2, 1e-6);
  const MercerExpansion linear({KernelKind::linear}, cube());
  const Matrix features = linear.feature_map(cube(), 3);
  EXPECT_TRUE((features * features.transpose()).isApprox(cube() * cube().transpose()));
}

}  // namespace
}  // namespace lusi::theory
