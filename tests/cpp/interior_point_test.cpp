#include "solver/interior_point.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "linalg/double_double.h"
#include "lusi/errors.h"
#include "lusi/random.h"

namespace lusi {
namespace {

using Status = ConstraintResult::Status;

// Labels that change three times, with invariants 1, x, x again, zero, and a window of zeros.
struct Example {
  std::vector<double> x, ones, steps, y, load;
  Matrix invariants;
  ChainProblem problem;

  Example(Index n, int degree, bool with_v) : x(n), ones(n, 1), load(n), invariants(n, 5) {
    Random random{static_cast<std::uint64_t>(n)};
    for (double& value : x) value = random.uniform();
    std::ranges::sort(x);
    for (Index i = 0; i < n; ++i) {
      steps.push_back((i + 1 < n ? x[i + 1] : 1) - x[i]);
      y.push_back(x[i] < 0.3 || (x[i] > 0.5 && x[i] < 0.7));
      invariants.row(i) << 1, x[i], x[i], 0, x[i] > 0.9;
    }
    problem = {.knots = x, .degree = degree, .polynomial = degree > 1, .regularization = 1e-3};
    if (with_v) {
      problem.scale = ones;
      problem.steps = steps;
    } else {
      problem.diagonal = ones;
    }
    Chain<double>(problem).multiply(y.data(), load.data());
  }
};

struct Ends {
  std::vector<double> lower, upper;
  double floor, ceiling;

  Limits limits() const { return {lower, upper, floor, ceiling}; }
};

std::vector<Ends> kinds_of_limits() {
  const double far = kInfinity;
  return {{{0, 0, 0, 0, -far}, {0, 0, 0, 0, far}, 0, 1},
          {{-0.1, -0.02, -1, -1, -far}, {0.1, 0.02, 1, 1, far}, 0, 1},
          {{1, -far, -far, 0, -far}, {far, -0.5, far, 0, far}, 0, far},
          {{0, -far, -far, 0, 0}, {0, far, far, 0, 0}, 0, 1}};  // no interior: f = 0 in the window
}

class InteriorPoint : public testing::TestWithParam<std::tuple<int, bool>> {};

TEST_P(InteriorPoint, AgreesWithTheActiveSetMethodInExtendedPrecision) {
  const Execution execution(1);
  const Example e(70, std::get<0>(GetParam()), std::get<1>(GetParam()));
  const Chain<double> chain(e.problem);
  const Chain<DoubleDouble> extended(e.problem);
  for (const Ends& ends : kinds_of_limits()) {
    ConstraintLayer<DoubleDouble> layer;
    layer.reset(extended, e.invariants, execution);
    layer.set_load(std::vector<DoubleDouble>(e.load.begin(), e.load.end()), e.y, execution);
    ASSERT_EQ(layer.solve(ends.limits(), {}, execution).status, Status::solved);
    const Spline expected = extended.spline(layer.load().data());

    const auto found =
        solve_interior(chain, e.invariants, e.load, e.y, ends.limits(), {}, execution);
    ASSERT_EQ(found.result.status, Status::solved);
    EXPECT_LT((found.fitted - layer.fitted().cast<double>()).lpNorm<Eigen::Infinity>(), 1e-8);
    for (int i = 0; i <= 100; ++i) EXPECT_NEAR(found.spline(i / 100.0), expected(i / 100.0), 1e-6);
  }
}

INSTANTIATE_TEST_SUITE_P(AllKinds, InteriorPoint,
                         testing::Combine(testing::Range(0, 4), testing::Bool()));

TEST(InteriorPointOnManyRows, MeetsTheOptimalityConditions) {
  const Example e(20'000, 1, true);
  const Chain<double> chain(e.problem);
  const Ends ends = kinds_of_limits()[0];
  const auto found =
      solve_interior(chain, e.invariants, e.load, e.y, ends.limits(), {}, Execution(1));
  ASSERT_EQ(found.result.status, Status::solved);
  EXPECT_LT(found.result.steps, 40);
  EXPECT_GT(found.result.active_bounds, 5000);
  EXPECT_LT(chain.stationarity(found.load.data(), found.fitted.data()), 1e-8);

  // What the invariants leave of the load is the bounds' push: inwards, and only at a bound.
  const Vector push =
      found.load + e.invariants * found.multipliers - Vector::Map(e.load.data(), 20'000);
  double gap = 0;
  for (Index i = 0; i < push.size(); ++i) {
    ASSERT_LE(std::abs(found.fitted[i] - 0.5), 0.5 + 1e-9);
    gap += std::abs(push[i] * (push[i] > 0 ? found.fitted[i] : 1 - found.fitted[i]));
  }
  EXPECT_LT(gap, 1e-9 * push.lpNorm<1>());
  EXPECT_NEAR(found.fitted.mean(), Vector::Map(e.y.data(), 20'000).mean(), 1e-9);
}

TEST(InteriorPointOnManyRows, NeverCallsAnUnfinishedFitSolved) {
  Example e(100, 1, false);
  const Chain<double> chain(e.problem);
  const Ends ends = kinds_of_limits()[0];
  const auto status = [&](const ConstraintOptions& options) {
    return solve_interior(chain, e.invariants, e.load, e.y, ends.limits(), options, Execution(1))
        .result.status;
  };
  EXPECT_EQ(status({.max_steps = 2}), Status::out_of_steps);
  e.load[7] = NAN;
  EXPECT_THROW(status({}), InputError);
}

}  // namespace
}  // namespace lusi
