#include "lusi/tilt.h"

#include <gtest/gtest.h>

#include <cmath>

#include "lusi/random.h"
#include "lusi/record.h"

namespace lusi {
namespace {

Column category(const std::string& name, Index levels) {
  Column column{name, std::vector<std::string>()};
  for (Index k = 0; k < levels; ++k) column.levels->push_back(text(k));
  return column;
}

// A model that knows x but nothing of the categories, which matter.
Matrix model(const Rows& cells, Index classes) {
  Matrix p(cells.rows(), classes);
  for (Index i = 0; i < p.rows(); ++i) {
    for (Index c = 0; c < classes; ++c) p(i, c) = std::exp(c * cells(i, 0));
    p.row(i) /= p.row(i).sum();
  }
  return p;
}

Dataset draw(Index n, Index classes, Index towns, std::uint64_t seed) {
  Random random({seed});
  RowMatrix cells(n, 4);
  Dataset data{{}, Vector(n), *category("", classes).levels, {}, {}};
  for (Index i = 0; i < n; ++i) {
    cells.row(i) << random.normal(), random.normal(), random.below(2), random.below(towns);
    const RowMatrix shifted = RowMatrix::Constant(1, 1, cells(i, 0) + cells(i, 2) - 1);
    const Matrix p = model(shifted, classes);
    Index label = 0;
    for (double u = random.uniform(); label + 1 < classes && (u -= p(0, label)) > 0;) ++label;
    data.targets[i] = i < classes ? i : label;
  }
  data.table = Table({{"x", {}}, {"z", {}}, category("sex", 2), category("town", towns)}, cells);
  return data;
}

struct Fitted {
  TrainingSet set;
  TiltFit fit;
  Matrix p;  // on the training rows, by way of a stored tilt

  Fitted(const Dataset& data, const std::vector<std::string>& forms, double delta = 0,
         const std::optional<Table>& reference = {})
      : set(data) {
    TiltOptions options{{}, delta, reference};
    for (const std::string& form : forms) options.invariants.push_back(Predicate::parse(form));
    const auto untilted = [&](const Rows& cells) { return model(cells, std::ssize(set.classes)); };
    fit = fit_tilt(options, set, untilted(set.cells), untilted);
    p = predict(set.cells);
  }

  Matrix predict(const Rows& cells) const {
    Matrix result = model(cells, std::ssize(set.classes));
    from_record<Tilt>(to_record(fit.tilt)).apply(cells, result);
    return result;
  }
};

// Feasibility and these signs are the whole of the optimality conditions for a tilt of this form.
void expect_optimal(const Fitted& fitted, double delta) {
  const auto psi = fitted.fit.tilt.predicates.evaluate_sparse(fitted.set.cells);
  auto reported = fitted.fit.invariants.begin();
  for (std::size_t j = 0; j < psi.size(); ++j) {
    for (Index c = fitted.p.cols() == 2; c < fitted.p.cols(); ++c, ++reported) {
      double mass = 0;
      double predicted = 0;
      double observed = 0;
      for (std::size_t k = 0; k < psi[j].rows.size(); ++k) {
        const Index i = psi[j].rows[k];
        const double weight = fitted.set.weights[i] * psi[j].values[k];
        mass += weight;
        predicted += weight * fitted.p(i, c);
        observed += weight * (fitted.set.targets[i] == c);
      }
      const double excess = predicted / mass - reported->target;
      ASSERT_NEAR(reported->observed, observed / mass, 1e-12);
      ASSERT_NEAR(reported->fitted, predicted / mass, 1e-9);
      ASSERT_LE(std::abs(excess), delta + 1e-9) << reported->name;
      const double multiplier = fitted.fit.tilt.multipliers(j, c);
      if (multiplier == 0) continue;
      ASSERT_NEAR(excess, -std::copysign(delta, multiplier), 1e-9);
    }
  }
}

TEST(Tilt, IsOptimalOnRandomProblemsDegenerateOnesIncluded) {
  const std::vector<std::vector<std::string>> statements = {
      {"group:sex"},
      {"group:town"},
      {"group:sex", "group:town", "mean", "group:sex"},
      {"moments:3:x,z", "cross"},
      {"moments:1", "window:z=0", "box:x=0.."},
      {"group:sex,town", "group:x"}};
  for (std::uint64_t seed = 0; seed < 360; ++seed) {
    SCOPED_TRACE(seed);
    Random random({seed, 1});
    const Index n = Indices{12, 40, 300}[random.below(3)];
    Dataset data = draw(n, 2 + random.below(3), 2 + random.below(n / 3), seed);
    if (random.below(2)) {
      data.weights.resize(n);
      for (double& weight : data.weights) weight = std::exp(random.normal());
    }
    const double delta = std::vector{0.0, 0.0, 0.001, 0.03}[random.below(4)];
    ASSERT_NO_THROW(expect_optimal(Fitted(data, statements[seed % 6], delta), delta));
  }
}

TEST(Tilt, MeetsObservedRatesExactlyWhereItCan) {
  for (const Index classes : {2, 3}) {
    const Fitted fitted(draw(2000, classes, 5, 1), {"group:sex", "group:town", "moments:2:x,z"});
    for (const InvariantFit& invariant : fitted.fit.invariants) {
      EXPECT_NEAR(invariant.fitted, invariant.observed, 1e-9);
    }
  }
}

TEST(Tilt, HoldsAGroupWithOneLabelHalfACaseAway) {
  Dataset data = draw(400, 2, 20, 2);
  double rows = 0;
  for (Index i = 0; i < 400; ++i) {
    if (data.table.cells()(i, 3) != 0) continue;
    data.targets[i] = 0;
    ++rows;
  }
  const Fitted both(data, {"group:town", "group:sex"});
  expect_optimal(both, 0);
  EXPECT_NEAR(both.fit.invariants[0].fitted, 0.5 / rows, 1e-9);
  EXPECT_NEAR(both.fit.invariants[1].fitted, both.fit.invariants[1].observed, 1e-9);
  EXPECT_NEAR(both.fit.invariants.back().fitted, both.fit.invariants.back().observed, 0.5 / 150);
  EXPECT_NEAR(Fitted(data, {"group:town"}, 0.1).fit.invariants[0].fitted, 0.1, 1e-9);
}

TEST(Tilt, TakesThousandsOfLevels) {
  for (const Index classes : {2, 3}) {
    const Dataset data = draw(15000, classes, 3000, 3);
    expect_optimal(Fitted(data, {"group:town", "group:sex"}), 0);
    expect_optimal(Fitted(data, {"group:town", "group:sex"}, 0.05), 0.05);
  }
}

TEST(Tilt, AWideDeltaChangesNothing) {
  const Fitted fitted(draw(300, 3, 4, 4), {"group:sex", "moments:2"}, 0.5);
  EXPECT_TRUE(fitted.fit.tilt.multipliers.isZero(0));
}

TEST(Tilt, FarRowsKeepProbabilitiesStrictlyInside) {
  const Fitted fitted(draw(300, 2, 4, 5), {"moments:3:z"});
  RowMatrix far(2, 4);
  far << 0, 1e30, 0, 0, 40, -1e30, kNewLevel, kMissing;
  const Matrix p = fitted.predict(far);
  EXPECT_TRUE(p.minCoeff() > 0 && p.maxCoeff() < 1) << p;
}

TEST(Tilt, APrevalenceReweightsEachClass) {
  const Dataset data = draw(500, 2, 4, 6);
  const TrainingSet set(data);
  const Vector weights = population_weights({{Predicate::parse("prevalence:0.05")}, 0, {}}, set);
  const double rate = set.targets.mean();
  for (Index i = 0; i < 500; ++i) {
    EXPECT_NEAR(weights[i], set.targets[i] == 1 ? 0.05 / rate : 0.95 / (1 - rate), 1e-8);
  }
  const Fitted fitted(data, {"prevalence:0.05", "group:sex"});
  EXPECT_NEAR(weights.dot(fitted.p.col(1)) / 500, 0.05, 1e-8);
  const Vector residuals = weights.cwiseProduct(fitted.p.col(1) - set.targets);
  EXPECT_NEAR(residuals.dot(set.cells.col(2)), 0, 1e-6);
}

TEST(Tilt, StatedRatesHoldEvenWhereTheSampleLacksAClass) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const double delta = seed % 3 == 0 ? 0.01 : 0;
    const Fitted fitted(draw(24, 2 + seed % 2, 3, seed),
                        {"prevalence:1=0.1:group:town=0", "prevalence:1=0.2:group:town=1",
                         "prevalence:1=0.6:group:town=2", "prevalence:1=0.3"},
                        delta);
    const std::vector expected = {0.1, 0.2, 0.6, 0.3};
    for (std::size_t j = 0; j < 4; ++j) {
      EXPECT_NEAR(fitted.fit.invariants[j].fitted, expected[j], delta + 1e-9);
    }
  }
}

TEST(Tilt, AStatedRateHoldsInAGroupWithNoHeldOutRow) {
  const TrainingSet set(draw(300, 2, 10, 10));
  const auto untilted = [](const Rows& cells) { return model(cells, 2); };
  Matrix held_out = untilted(set.cells);
  for (Index i = 0; i < set.rows(); ++i) {
    if (set.cells(i, 3) < 3) held_out.row(i).setConstant(kMissing);
  }
  const TiltOptions options{{Predicate::parse("prevalence:0.2:group:town=0")}, 0, {}};
  const TiltFit fit = fit_tilt(options, set, held_out, untilted);
  ASSERT_EQ(fit.invariants.size(), 1);
  EXPECT_NEAR(fit.invariants[0].fitted, 0.2, 1e-9);
}

TEST(Tilt, HoldsOnAReferenceSample) {
  const Dataset population = draw(1000, 3, 4, 8);
  const Fitted fitted(draw(200, 3, 4, 7), {"prevalence:0=0.7,2=0.1"}, 0, population.table);
  const Matrix p = fitted.predict(RowMatrix(population.table.cells()));
  EXPECT_NEAR(p.col(0).mean(), 0.7, 1e-9);
  EXPECT_NEAR(p.col(2).mean(), 0.1, 1e-9);
}

TEST(Tilt, NamesOnlyTheInvariantsThatContradictEachOther) {
  const Dataset data = draw(400, 2, 4, 9);
  const std::vector<std::string> forms = {"prevalence:0.06:box:z=0..", "prevalence:0.05",
                                          "prevalence:0.07:group:sex=0",
                                          "prevalence:0.08:group:sex=1"};
  for (const auto& reference : {std::optional<Table>(), std::optional(data.table)}) {
    try {
      const Fitted fitted(data, forms, 0, reference);
      ADD_FAILURE() << "no contradiction was found";
    } catch (const InfeasibleError& error) {
      EXPECT_TRUE(std::string(error.what())
                      .starts_with("the invariants 'mean' (1 at 0.05), 'sex=0' (1 at 0.07) and "
                                   "'sex=1' (1 at 0.08) contradict"))
          << error.what();
    }
  }
  const std::vector<std::string> close = {"prevalence:0.05", "prevalence:0.05001"};
  EXPECT_THROW(Fitted(data, close), InfeasibleError);
  EXPECT_NO_THROW(Fitted(data, close, 0.001));
}

}  // namespace
}  // namespace lusi
