#include "lusi/statistics.h"

#include <gtest/gtest.h>

#include "adaptive_quadrature.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "lusi/distributions.h"
#include "lusi/quadrature.h"
#include "lusi/random.h"

namespace lusi {
namespace {

TEST(Quadrature, GaussLegendreIsExactForPolynomials) {
  for (const int points : {1, 2, 5, 16, 201}) {
    const QuadratureRule rule = gauss_legendre(points, 0, 1);
    double sum = 0;
    for (int i = 0; i < points; ++i) {
      sum += rule.weights[i] * std::pow(rule.nodes[i], 2 * points - 1);
    }
    EXPECT_NEAR(sum, 0.5 / points, 1e-14);
  }
}

TEST(Quadrature, AdaptsToKinksAndSingularities) {
  EXPECT_NEAR(integrate([](double x) { return std::abs(x - 0.3); }, 0, 1), 0.29, 1e-9);
  EXPECT_NEAR(integrate([](double x) { return 1 / std::sqrt(x); }, 0, 4), 4, 1e-8);
  EXPECT_THROW(integrate([](double x) { return 1 / x; }, 0, 1), std::runtime_error);
}

TEST(Distributions, NormalQuantile) {
  EXPECT_NEAR(normal_quantile(0.975), 1.959963984540054, 1e-14);
  EXPECT_EQ(normal_quantile(0.5), 0);
  EXPECT_NEAR(normal_cdf(normal_quantile(1e-200)) / 1e-200, 1, 1e-11);
}

TEST(Distributions, BetaCdfIntegratesTheDensity) {
  for (const auto& shape : {std::pair{1.98, 2.16}, {0.6, 3.0}, {40.0, 7.0}, {1.0, 1.0}}) {
    const auto density = [&](double t) { return beta_pdf(t, shape.first, shape.second); };
    for (const double x : {0.01, 0.4, 0.9}) {
      const double p = beta_cdf(x, shape.first, shape.second);
      EXPECT_NEAR(p, integrate(density, 0, x, 1e-12), 1e-10);
      EXPECT_NEAR(beta_quantile(p, shape.first, shape.second), x, 1e-12);
    }
  }
}

TEST(Distributions, BinomialCdfSumsTheTerms) {
  double term = std::pow(0.7, 30);
  double sum = 0;
  for (int k = 0; k <= 30; ++k) {
    sum += term;
    EXPECT_NEAR(binomial_cdf(k, 30, 0.3), sum, 1e-13);
    term *= (30.0 - k) / (k + 1) * 0.3 / 0.7;
  }
  EXPECT_NEAR(binomial_cdf(50'000'000, 100'000'001, 0.5), 0.5, 1e-6);
}

TEST(Random, DependsOnTheWholeKey) {
  EXPECT_EQ(Random({1, 2}).bits(), Random({1, 2}).bits());
  EXPECT_NE(Random({1, 2}).bits(), Random({2, 1}).bits());
  EXPECT_NE(Random({0}).bits(), Random({0, 0}).bits());
}

TEST(Random, BetaPassesKolmogorovSmirnov) {
  constexpr int kDraws = 20'000;
  for (const auto& [a, b] : {std::pair{1.98, 2.16}, {0.3, 0.7}}) {
    Random random{7};
    std::vector<double> draws(kDraws);
    for (double& draw : draws) draw = random.beta(a, b);
    std::sort(draws.begin(), draws.end());
    double distance = 0;
    for (int i = 0; i < kDraws; ++i) {
      distance = std::max(distance, std::abs(beta_cdf(draws[i], a, b) - (i + 0.5) / kDraws));
    }
    EXPECT_LT(distance * std::sqrt(kDraws), 1.95);  // level 0.001
  }
}

TEST(Random, ShufflesUniformly) {
  Random random{3};
  std::map<std::vector<int>, int> counts;
  for (int i = 0; i < 6000; ++i) {
    std::vector<int> values{0, 1, 2};
    random.shuffle(values);
    ++counts[values];
  }
  ASSERT_EQ(counts.size(), 6);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 120);
}

TEST(Statistics, DescribesABernoulliSample) {
  const Description d = describe(std::vector<double>{0, 0, 0, 1});
  EXPECT_DOUBLE_EQ(d.mean, 0.25);
  EXPECT_DOUBLE_EQ(d.standard_error, 0.25);
  EXPECT_DOUBLE_EQ(d.skewness, 2 / std::sqrt(3));
  EXPECT_DOUBLE_EQ(d.kurtosis, 7.0 / 3);
  EXPECT_TRUE(std::isnan(describe(std::vector<double>(10, 0.1)).skewness));
}

TEST(Statistics, MedianIntervalTakesTheTabulatedRanks) {
  std::vector<double> ranks(100);
  std::iota(ranks.rbegin(), ranks.rend(), 1);
  const ConfidenceInterval interval = median_interval(ranks, 0.95);
  EXPECT_EQ(interval.estimate, 50.5);
  EXPECT_EQ(interval.low, 40);
  EXPECT_EQ(interval.high, 61);
  EXPECT_TRUE(std::isinf(median_interval(std::vector<double>{1, 2, 3, 4, 5}, 0.95).high));
}

TEST(Statistics, MeanIntervalCovers) {
  Random random{11};
  int covered = 0;
  std::vector<double> values(100);
  for (int trial = 0; trial < 1000; ++trial) {
    for (double& value : values) value = random.normal();
    const ConfidenceInterval interval = mean_interval(values, 0.9);
    covered += static_cast<int>(interval.low < 0 && 0 < interval.high);
  }
  EXPECT_NEAR(covered, 900, 35);
}

}  // namespace
}  // namespace lusi
