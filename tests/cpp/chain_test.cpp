#include "solver/chain.h"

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

using Wide = long double;
using Square = std::vector<std::vector<Wide>>;

enum class Weights { kIdentity, kProduct, kMixed, kLowRank, kOnlyLowRank };

struct Example {
  std::vector<double> x, d, s, steps, u, c;
  int degree = 1;
  bool polynomial = false;
  double gamma = 1e-3;

  ChainProblem problem() const { return {x, degree, polynomial, gamma, d, s, steps, u, c}; }
};

std::vector<double> uniform(Random& random, std::size_t n) {
  std::vector<double> values(n);
  for (double& value : values) value = random.uniform();
  return values;
}

Example draw(Random& random, std::size_t n, Weights weights) {
  Example e;
  e.x = uniform(random, n);
  std::ranges::sort(e.x);
  if (weights == Weights::kIdentity) e.d.assign(n, 1);
  if (weights != Weights::kIdentity && weights != Weights::kOnlyLowRank) {
    e.s.assign(n, 1);
    for (std::size_t i = 0; i < n; ++i) e.steps.push_back((i + 1 < n ? e.x[i + 1] : 1) - e.x[i]);
  }
  if (weights == Weights::kMixed || weights == Weights::kLowRank) {
    e.d = uniform(random, n);
    e.s = uniform(random, n);
    for (std::size_t i = 1; i < n; ++i) {
      for (auto* values : {&e.d, &e.s, &e.steps}) (*values)[i] *= random.uniform() < 0.3 ? 0 : 1;
    }
  }
  if (weights == Weights::kLowRank || weights == Weights::kOnlyLowRank) {
    e.u = uniform(random, 2 * n);
    e.c = {0.5, 0.2, 0.2, 0.3};
  }
  return e;
}

// The estimator as written: f = K alpha + c, with (WK + gamma) alpha + W1 c = load and 1'alpha = 0.
class Dense {
 public:
  explicit Dense(const Example& e) : e_(e), n_(e.x.size()), w_(n_, std::vector<Wide>(n_)) {
    const std::size_t rank = e.u.size() / n_;
    for (std::size_t i = 0; i < n_; ++i) {
      if (!e.d.empty()) w_[i][i] = e.d[i];
      for (std::size_t j = 0; j < n_; ++j) {
        for (std::size_t k = std::max(i, j); k < e.steps.size(); ++k) {
          w_[i][j] += Wide{e.s[i]} * e.s[j] * e.steps[k];
        }
        for (std::size_t k = 0; k < rank * rank; ++k) {
          w_[i][j] += Wide{e.u[k / rank * n_ + i]} * e.c[k] * e.u[k % rank * n_ + j];
        }
      }
    }
  }

  const Square& w() const { return w_; }

  template <class Load>
  std::vector<Wide> fit(const Load& load, const std::vector<double>& at) const {
    Square m(n_ + 1, std::vector<Wide>(n_ + 2));
    for (std::size_t j = 0; j < n_; ++j) {
      for (std::size_t k = 0; k < n_; ++k) {
        const Wide entry = kernel(e_.x[k], e_.x[j]);
        for (std::size_t i = 0; i < n_; ++i) m[i][j] += w_[i][k] * entry;
        m[j][n_] += w_[j][k];
      }
      m[j][j] += e_.gamma;
      m[n_][j] = 1;
      m[j][n_ + 1] = load[j];
    }
    for (std::size_t j = 0; j <= n_; ++j) {
      const auto size = [j](const auto& row) { return std::abs(row[j]); };
      std::swap(m[j], *std::ranges::max_element(std::span(m).subspan(j), {}, size));
      for (std::size_t i = 0; i <= n_; ++i) {
        const Wide multiple = i == j ? 0 : m[i][j] / m[j][j];
        for (std::size_t k = j; k < n_ + 2; ++k) m[i][k] -= multiple * m[j][k];
      }
    }
    std::vector<Wide> values;
    for (const double x : at) {
      values.push_back(m[n_].back() / m[n_][n_]);
      for (std::size_t j = 0; j < n_; ++j)
        values.back() += kernel(x, e_.x[j]) * m[j].back() / m[j][j];
    }
    return values;
  }

 private:
  Wide kernel(Wide a, Wide b) const {
    const int r = e_.degree;
    Wide sum = 0;
    Wide binomial = 1;
    for (int k = 0; k <= r; ++k) {
      sum += binomial / (2 * r - k + 1) * std::pow(std::min(a, b), 2 * r - k + 1) *
             std::pow(std::abs(a - b), k);
      if (e_.polynomial) sum += std::pow(a * b, k);
      binomial = binomial * (r - k) / (k + 1);
    }
    return sum;
  }

  Example e_;
  std::size_t n_;
  Square w_;
};

void expect_close(std::span<const double> actual, const std::vector<Wide>& expected,
                  double tolerance) {
  Wide size = 1;
  for (const Wide value : expected) size = std::max(size, std::abs(value));
  for (std::size_t i = 0; i < expected.size(); ++i) {
    ASSERT_LE(std::abs(actual[i] - expected[i]), tolerance * size) << "entry " << i;
  }
}

class ChainAgainstDense : public testing::TestWithParam<std::tuple<int, bool, Weights>> {
 protected:
  Example example(std::size_t n) {
    Example e = draw(random_, n, std::get<2>(GetParam()));
    e.degree = std::get<0>(GetParam());
    e.polynomial = std::get<1>(GetParam());
    return e;
  }

  // Where the low-rank term is all of W, Woodbury's formula cancels terms of size 1 / gamma.
  static double tolerance() {
    return std::get<2>(GetParam()) == Weights::kOnlyLowRank ? 1e-8 : 1e-11;
  }

  std::vector<double> load(std::size_t n) { return uniform(random_, n); }

 private:
  Random random_{7};
};

TEST_P(ChainAgainstDense, FitsAnyNumberOfLoadsInPlace) {
  Chain<double> chain;
  for (const auto& [n, count] : {std::pair{17U, 5U}, {1U, 2U}, {2U, 1U}, {9U, 7U}}) {
    const Example e = example(n);
    chain.factor(e.problem());
    const std::vector<double> loads = load(std::size_t{n} * count);
    std::vector<double> fits = loads;
    chain.solve(fits.data(), fits.data(), count);
    for (std::size_t k = 0; k < count; ++k) {
      expect_close({&fits[k * n], n}, Dense(e).fit(&loads[k * n], e.x), tolerance());
    }
  }
}

TEST_P(ChainAgainstDense, SplineIsTheKernelExpansionEverywhere) {
  for (const bool on_the_ends : {false, true}) {
    Example e = example(12);
    if (on_the_ends) std::tie(e.x.front(), e.x.back()) = std::pair{0.0, 1.0};
    const std::vector<double> loads = load(12);
    std::vector<double> at = e.x;
    for (int i = 0; i <= 60; ++i) at.push_back(i / 40.0);
    std::vector<double> values(at.size());
    Chain<double>(e.problem()).spline(loads.data()).evaluate(at, values);
    expect_close(values, Dense(e).fit(loads, at), tolerance());
  }
}

TEST_P(ChainAgainstDense, DiagonalsAndProductsMatch) {
  constexpr std::size_t kRows = 11;
  const Example e = example(kRows);
  const Dense dense(e);
  const Chain<double> chain(e.problem());
  std::vector<double> sigma(kRows), smoother(kRows), remainder(kRows), column(kRows);
  chain.diagonals({sigma.data(), smoother.data(), remainder.data()});
  for (std::size_t i = 0; i < kRows; ++i) {
    std::vector<double> unit(kRows);
    unit[i] = 1;
    const std::vector<Wide> s = dense.fit(dense.w()[i], e.x);
    Wide b = dense.w()[i][i];
    for (std::size_t j = 0; j < kRows; ++j) b -= dense.w()[i][j] * s[j];
    expect_close(std::array{sigma[i]}, {dense.fit(unit, e.x)[i]}, tolerance());
    expect_close(std::array{smoother[i], remainder[i]}, {s[i], b}, tolerance());
    chain.multiply(unit.data(), column.data());
    expect_close(column, dense.w()[i], 1e-14);
  }
}

TEST_P(ChainAgainstDense, StationarityIsTheDistanceFromTheMinimiser) {
  const Example e = example(13);
  const std::vector<double> loads = load(13);
  const std::vector<Wide> exact = Dense(e).fit(loads, e.x);
  std::vector<double> fitted(exact.begin(), exact.end());
  const Chain<double> chain(e.problem());
  EXPECT_LT(chain.stationarity(loads.data(), fitted.data()), 1e3 * tolerance());
  fitted[5] += 0.01;
  EXPECT_NEAR(chain.stationarity(loads.data(), fitted.data()), 0.01, 1e3 * tolerance());
}

TEST_P(ChainAgainstDense, TinyGapsLoseNoDigits) {
  Example e = example(15);
  e.x[0] = 1e-300;
  for (const int i : {3, 4, 9, 14}) e.x[i] = e.x[i - 1] + 1e-12;
  const std::vector<double> loads = load(15);
  std::vector<double> at = e.x;
  at.insert(at.end(), {5e-301, e.x[2] + 4e-13, 1.0});
  std::vector<double> values(at.size());
  Chain<double>(e.problem()).spline(loads.data()).evaluate(at, values);
  expect_close(values, Dense(e).fit(loads, at), tolerance());
}

INSTANTIATE_TEST_SUITE_P(AllKinds, ChainAgainstDense,
                         testing::Combine(testing::Range(0, 4), testing::Bool(),
                                          testing::Values(Weights::kIdentity, Weights::kProduct,
                                                          Weights::kMixed, Weights::kLowRank,
                                                          Weights::kOnlyLowRank)));

TEST(Chain, HugeWeightsPinKnotsWithoutHarmingTheOthers) {
  Random random{1};
  Example e = draw(random, 20, Weights::kMixed);
  std::vector<double> loads = uniform(random, 20);
  for (const int i : {2, 3, 11}) e.d[i] = 1e18;
  std::vector<double> fits(20);
  Chain<double>(e.problem()).solve(loads.data(), fits.data(), 1);
  expect_close(fits, Dense(e).fit(loads, e.x), 1e-11);
}

// Any f = K alpha + c with 1'alpha = 0 is the minimiser for the load W f + gamma alpha.
template <typename Real>
double planted_error(std::size_t n, Weights weights, double gamma) {
  Random random{2};
  Example e = draw(random, n, weights);
  e.gamma = gamma;
  const auto kernel = [](Real a, Real b) {
    const Real low = std::min(a, b);
    return low * low * (3 * std::max(a, b) - low) / 6;
  };
  std::vector<Real> f(n), fit(n);
  for (std::size_t i = 0; i < n; ++i)
    f[i] = 1 + kernel(e.x[i], e.x[n / 3]) - kernel(e.x[i], e.x[n / 2]);
  const Chain<Real> chain(e.problem());
  chain.multiply(f.data(), fit.data());
  fit[n / 3] += gamma;
  fit[n / 2] -= gamma;
  chain.solve(fit.data(), fit.data(), 1);
  double error = 0;
  for (std::size_t i = 0; i < n; ++i)
    error = std::max(error, std::abs(static_cast<double>(fit[i] - f[i])));
  return error;
}

TEST(Chain, RecoversAPlantedFunctionOnManyRows) {
  EXPECT_LT(planted_error<double>(200'000, Weights::kIdentity, 1e-6), 1e-11);
  EXPECT_LT(planted_error<double>(200'000, Weights::kProduct, 1), 1e-8);
  EXPECT_LT(planted_error<double>(200'000, Weights::kLowRank, 1), 1e-6);
}

TEST(Chain, ExtendedPrecisionGivesMoreDigits) {
  EXPECT_LT(planted_error<DoubleDouble>(50, Weights::kIdentity, 1e-3), 1e-17);
}

TEST(Chain, StiffeningAddsToTheDiagonal) {
  Random random{4};
  for (const Weights weights : {Weights::kProduct, Weights::kLowRank, Weights::kOnlyLowRank}) {
    Example e = draw(random, 9, weights);
    const Vector extra = Vector::LinSpaced(9, 0, 3);
    Chain<double> stiff;
    stiff.factor_stiffened(Chain<double>(e.problem()), extra.data());
    Matrix columns(12, 3);  // taller than needed, for a stride that is not the number of rows
    stiff.unit_responses(Indices{8, 0, 3}, columns.topRows(9), Execution(1));
    e.d.resize(9);
    for (int i = 0; i < 9; ++i) e.d[i] += extra[i];
    expect_close({&columns(0, 2), 9}, Dense(e).fit(Vector(Vector::Unit(9, 3)), e.x), 1e-11);
  }
}

TEST(Chain, RefusesAFreeInterceptAndOverflow) {
  Random random{3};
  Example e = draw(random, 5, Weights::kProduct);
  e.s.assign(5, 0);
  EXPECT_THROW(Chain<double>{e.problem()}, InputError);
  e = draw(random, 5, Weights::kIdentity);
  for (double& x : e.x) x *= 1e200;
  EXPECT_THROW(Chain<double>{e.problem()}, InputError);
}

TEST(Spline, RefusesMalformedData) {
  EXPECT_THROW(Spline(4, {0}, {0, 0, 0, 0, 0}), InputError);
  EXPECT_THROW(Spline(1, {0, 1}, {0, 0}), InputError);
  EXPECT_THROW(Spline(0, {1, 1}, {0, 0}), InputError);
  EXPECT_THROW(Spline(0, {0, 1}, {0, NAN}), InputError);
}

}  // namespace
}  // namespace lusi
