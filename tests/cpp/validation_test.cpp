#include "lusi/validation.h"

#include <gtest/gtest.h>

#include <cmath>

#include "lusi/audit.h"
#include "lusi/inspection.h"
#include "lusi/random.h"

namespace lusi {
namespace {

// Predicts by a function of the row.
class Rule : public Model {
 public:
  using Function = std::function<Vector(const Vector&)>;
  Rule(const Dataset& data, Function function) : function_(std::move(function)) {
    columns = data.table.columns();
    classes = data.classes;
  }
  Matrix predict_cells(const Rows& cells, const Execution&) const override {
    Matrix result(cells.rows(), std::max<Index>(std::ssize(classes), 1));
    for (Index i = 0; i < cells.rows(); ++i) result.row(i) = function_(cells.row(i));
    return result;
  }
  std::string kind() const override { return "rule"; }

 protected:
  Record state() const override { return {}; }
  void restore(const Record&) override {}

 private:
  Function function_;
};

// The nearest row's label, which turns any leak into perfect scores.
Trainer memoriser(const Dataset& data) {
  return [&data](const Indices& rows, const Execution&) {
    return std::make_shared<Rule>(data, [part = data.take(rows)](const Vector& x) {
      Index nearest = 0;
      (part.table.cells().col(0).array() - x[0]).abs().minCoeff(&nearest);
      return Vector::Unit(std::ssize(part.classes), static_cast<Index>(part.targets[nearest]));
    });
  };
}

Dataset noise(Index n, Index width) {
  Random random({0});
  RowMatrix cells(n, width);
  for (double& cell : cells.reshaped()) cell = random.normal();
  Dataset data{Table(cells), Vector(n), {"no", "yes"}, {}, {}};
  for (double& target : data.targets) target = random.below(2);
  return data;
}

Indices twice(Index n) {
  Indices rows;
  for (Index i = 0; i < 2 * n; ++i) rows.push_back(i % n);
  return rows;
}

ConfidenceInterval error(const Validation& validation) { return validation.scores[2].model; }

TEST(Validation, CopiesAndGroupsDoNotLeak) {
  Dataset data = noise(200, 1).take(twice(200));
  const Validation copied = cross_validate(data, memoriser(data));
  EXPECT_GT(error(copied).estimate, 0.4);
  EXPECT_NEAR(error(copied).high - error(copied).low, 2 * 1.96 * 0.5 / std::sqrt(200), 0.01);

  RowMatrix cells = data.table.cells();
  cells.bottomRows(200).array() += 1e-9;
  data.table = Table(cells);
  EXPECT_LT(error(cross_validate(data, memoriser(data))).estimate, 0.2);
  const Indices groups = twice(200);
  data.groups.assign(groups.begin(), groups.end());
  EXPECT_GT(error(cross_validate(data, memoriser(data))).estimate, 0.4);
  data.groups.assign(400, 7);
  EXPECT_THROW(cross_validate(data, memoriser(data)), InputError);
}

TEST(Validation, DoesNotDependOnRowOrderOrRowsOfZeroWeight) {
  const Dataset data = noise(60, 1);
  Indices rows = {0};
  for (Index i = 59; i >= 0; --i) rows.push_back(i);
  Dataset other = data.take(rows);
  other.weights = Vector::Ones(61);
  other.weights[0] = 0;
  const Validation a = cross_validate(data, memoriser(data));
  const Validation b = cross_validate(other, memoriser(other));
  EXPECT_EQ(a.predictions, Matrix(b.predictions.bottomRows(60).colwise().reverse()));
  EXPECT_NEAR(error(a).high, error(b).high, 1e-12);
  EXPECT_TRUE(b.predictions.allFinite());
}

TEST(Validation, AClassWithOneRowGetsHalfACase) {
  Dataset data = noise(50, 1);
  data.targets.setZero();
  data.targets[3] = 1;
  EXPECT_NEAR(cross_validate(data, memoriser(data)).predictions(3, 1), 0.5 / 40.5, 1e-3);
}

TEST(Validation, FitsFewerFoldsOfALargeTable) {
  const Dataset data = noise(15000, 1);
  int fits = 0;
  const Trainer coin = [&](const Indices&, const Execution&) {
    ++fits;
    return std::make_shared<Rule>(data, [](const Vector&) { return Vector::Constant(2, 0.5); });
  };
  EXPECT_NEAR(std::ssize(cross_validate(data, coin).scored_rows), 6000, 2);
  EXPECT_EQ(fits, 2);
  EXPECT_TRUE(cross_validate(data, coin, {.complete = true}).predictions.allFinite());
  const Validation rare =
      cross_validate(data, coin, {.invariants = {Predicate::parse("prevalence:0.1")}});
  EXPECT_NEAR(rare.scores[0].baseline.estimate, 0.1 * 0.9, 1e-3);
}

TEST(Inspection, RecoversALinearRuleAmongManyColumns) {
  Dataset data = noise(2000, 200);
  data.classes.clear();
  data.targets = 2 * data.table.cells().col(150) - data.table.cells().col(199);
  const Rule rule(data, [](const Vector& x) { return Vector::Constant(1, 2 * x[150] - x[199]); });
  const std::vector<Importance> found = importance(rule, data);
  ASSERT_EQ(std::ssize(found), kMaxShuffledColumns);
  EXPECT_EQ(found[0].column, "x150");
  EXPECT_NEAR(found[0].increase.estimate, 2 * 4, 1);  // twice the variance of its part
  EXPECT_NEAR(found[1].increase.estimate, 2 * 1, 0.25);
  EXPECT_EQ(found[2].increase.estimate, 0);

  const Effect curve = effect(rule, data, 150);
  EXPECT_NEAR(curve.values[0], -2.05, 0.15);
  for (Index k = 0; k < curve.values.size(); ++k) {
    EXPECT_NEAR(curve.mean(k, 0) - curve.mean(0, 0), 2 * (curve.values[k] - curve.values[0]), 1e-9);
    EXPECT_NEAR(curve.high(k, 0) - curve.low(k, 0), 2 * 1.28, 0.4);
  }
}

TEST(Audit, FindsTheQuartileInWhichAModelErrs) {
  Dataset data = noise(800, 3);
  for (Index i = 0; i < 800; ++i) {
    if (data.table.cells()(i, 1) > 0.7) data.targets[i] = 1;
  }
  const std::vector<Discrepancy> found = audit(data, Matrix::Constant(800, 2, 0.5));
  ASSERT_EQ(found.size(), 1 + 3 * 4);
  EXPECT_TRUE(found[0].name.starts_with("x1>") && found[0].broken) << found[0].name;
  EXPECT_NEAR(found[0].standard_error, 0.5 / std::sqrt(found[0].rows), 1e-12);
}

}  // namespace
}  // namespace lusi
