#include "lusi/study.h"

#include <gtest/gtest.h>

#include "adaptive_quadrature.h"

#include <cmath>

#include "lusi/lusi_model.h"
#include "lusi/quadrature.h"
#include "study/exact_scores.h"
#include "study/fitter.h"
#include "study/trainer_options.h"

namespace lusi::study {
namespace {

PiecewiseCubic wiggle(Random& random, int pieces, double low, double high) {
  std::vector<double> x{0, 1};
  for (int i = 1; i < pieces; ++i) x.push_back((i + 0.9 * (random.uniform() - 0.5)) / pieces);
  std::ranges::sort(x);
  std::vector<double> y(x.size());
  for (double& value : y) value = low + (high - low) * random.uniform();
  return natural_spline(x, y);
}

TEST(ExactScores, AgreeWithQuadratureThroughTruncationsAndCrossings) {
  Random random{1};
  const PiecewiseCubic cdf{{0, 1}, {{0, 0, 3, -2}}};
  for (int trial = 0; trial < 30; ++trial) {
    const PiecewiseCubic raw = wiggle(random, 5, 0, 1);
    const PiecewiseCubic f = wiggle(random, 1 + trial, -0.5, 1.5);
    const auto truth = [&](double x) { return std::clamp(raw(x), 0.0, 1.0); };
    const auto squared = [&](double x) {
      return std::pow(std::clamp(f(x), 0.0, 1.0) - truth(x), 2);
    };
    constexpr int kCells = 4000;
    double distance = 0;
    double error = 0;
    for (int i = 0; i < kCells; ++i) {
      const double start = 1.0 * i / kCells;
      const double end = (i + 1.0) / kCells;
      distance += integrate(squared, start, end, 1e-13);
      double middle = start;
      for (double step = (end - start) / 2; step > 1e-15; step /= 2) {
        if ((f(middle + step) > 0.5) == (f(start) > 0.5)) middle += step;
      }
      for (const auto& [low, high] : {std::pair(start, middle), std::pair(middle, end)}) {
        const bool one = f((low + high) / 2) > 0.5;
        const auto wrong = [&](double x) {
          return 6 * x * (1 - x) * (one ? 1 - truth(x) : truth(x));
        };
        error += integrate(wrong, low, high, 1e-13);
      }
    }
    const Risks risks = ExactScores(truncated(raw), cdf)(f);
    EXPECT_NEAR(risks.l2, std::sqrt(distance), 1e-8);
    EXPECT_NEAR(risks.error, error, 1e-8);
  }
}

TEST(ExactScores, DecideZeroAtExactlyOneHalf) {
  const ExactScores scores({{0, 1}, {{0.8}}}, {{0, 1}, {{0, 1}}});
  EXPECT_NEAR(scores({{0, 1}, {{0.5}}}).error, 0.8, 1e-15);
  EXPECT_NEAR(scores({{0, 1}, {{0.5}}}).l2, 0.3, 1e-15);
}

void expect_the_trainers_fits(const Design& design, const Dataset& data) {
  const Inputs inputs;
  const Table grid(RowMatrix(Vector::LinSpaced(101, 0, 1)));
  std::vector<int> visits(design.candidates.size());
  const auto compare = [&](std::span<const Index> candidates, const Estimate& estimate) {
    for (const Index c : candidates) {
      ++visits[c];
      const LusiModel model = fit_lusi(data, trainer_options(design.candidates[c].options));
      EXPECT_LT((estimate(grid) - model.predict(grid).col(1)).cwiseAbs().maxCoeff(), 1e-6)
          << design.candidates[c].label();
    }
  };
  Fitter(design, inputs).fit(data, {}, compare, Execution(1));
  EXPECT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
}

TEST(Fitter, GivesTheTrainersFitForEveryCandidate) {
  const Study study({});
  for (const Index size : {10, 25, 60}) {
    for (Index sample = 0; sample < 8; ++sample) {
      SCOPED_TRACE(text("size ", size, ", sample ", sample));
      const Dataset data = study.sample({size, 0, sample});
      if (data.targets.sum() > 0) expect_the_trainers_fits(study.design(), data);
    }
  }
}

TEST(Fitter, TakesTiesAndTheEndsOfTheRange) {
  RowMatrix x(9, 1);
  x << 0, 0, 0.3, 0.3, 0.3, 0.5, 0.7, 1, 1;
  Vector y(9);
  y << 1, 1, 0, 1, 1, 0, 0, 1, 0;
  expect_the_trainers_fits(Design({}), {Table(x), y, {"0", "1"}});
}

TEST(Study, GivesTheSameNumbersOnAnyThreads) {
  const Study study({.sizes = {4, 30}, .repetitions = 12, .folds = 3});
  const Results one = study.run(Execution(1));
  const Results three = study.run(Execution(3));
  for (const Index size : {4, 30}) {
    for (Index measure = 0; measure < 3; ++measure) {
      EXPECT_TRUE(one.scores(size, false, measure) == three.scores(size, false, measure));
    }
  }
  const Analysis analysis = analyse(one);
  EXPECT_EQ(analysis.fits, 2 * 12 * 228);
  EXPECT_EQ(analysis.marginals.size(), 3 * 2 * 2 * 8);
  EXPECT_EQ(analysis.marginals[0].mean.estimate, analyse(three).marginals[0].mean.estimate);
}

}  // namespace
}  // namespace lusi::study
