#include "lusi/streamed_tilt.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "lusi/random.h"

namespace lusi {
namespace {

constexpr Index kRows = 250'000;  // more than the thinned set holds
constexpr Index kBlock = 50'000;
constexpr Index kSample = 2000;

// A model that knows x but nothing of the towns, which matter.
Matrix model(const Rows& cells) {
  Matrix p(cells.rows(), 2);
  p.col(1) = (1 + (-cells.col(0).array()).exp()).inverse();
  p.col(0) = 1 - p.col(1).array();
  return p;
}

Indices range(Index begin, Index count) {
  Indices rows(count);
  std::iota(rows.begin(), rows.end(), begin);
  return rows;
}

// The last three rows, all of one class, are the only ones with a ward of 2.
Dataset draw() {
  Random random({1});
  RowMatrix cells(kRows, 3);
  Dataset data{{}, Vector(kRows), {"no", "yes"}, Vector(kRows), {}};
  for (Index i = 0; i < kRows; ++i) {
    const bool rare = i >= kRows - 3;
    cells.row(i) << random.normal(), random.below(3), rare ? 2 : random.below(2);
    data.targets[i] = rare || random.uniform() * (1 + std::exp(-cells(i, 0) - cells(i, 1))) < 1;
    data.weights[i] = rare ? 1 : random.below(3);
  }
  data.table = Table({{"x", {}}, {"town", {{"a", "b", "c"}}}, {"ward", {}}}, cells);
  return data;
}

void expect_the_fit_in_memory(const std::vector<std::string>& forms, double delta) {
  const Dataset data = draw();
  TiltOptions options{{}, delta, {}};
  for (const std::string& form : forms) options.invariants.push_back(Predicate::parse(form));
  const PredictedBlocks blocks = [&](const TakeBlock& take) {
    for (Index begin = 0; begin < kRows; begin += kBlock) {
      const Dataset block = data.take(range(begin, kBlock));
      take(block, model(Recoder(block.table, block.table.columns()).read(0, kBlock)));
    }
  };
  const TiltFit streamed =
      fit_streamed_tilt(options, TrainingSet(data.take(range(0, kSample))), blocks);
  const TrainingSet set(data);
  const TiltFit whole = fit_tilt(options, set, {}, model);

  ASSERT_EQ(streamed.invariants.size(), whole.invariants.size());
  for (std::size_t k = 0; k < whole.invariants.size(); ++k) {
    const InvariantFit& found = streamed.invariants[k];
    const InvariantFit& expected = whole.invariants[k];
    for (const auto field : {&InvariantFit::observed, &InvariantFit::target, &InvariantFit::delta,
                             &InvariantFit::before, &InvariantFit::fitted}) {
      EXPECT_NEAR(found.*field, expected.*field, 1e-7) << expected.name;
    }
  }
  Matrix p = model(set.cells);
  Matrix expected = p;
  streamed.tilt.apply(set.cells, p);
  whole.tilt.apply(set.cells, expected);
  EXPECT_LT((p - expected).cwiseAbs().maxCoeff(), 1e-6);
}

TEST(StreamedTilt, MeetsOverlappingGroups) {
  expect_the_fit_in_memory({"group:town", "box:x=0..1", "mean"}, 0);
}

TEST(StreamedTilt, FindsAGroupThatTheSampleLacks) { expect_the_fit_in_memory({"group:ward"}, 0); }

TEST(StreamedTilt, StopsAtTheEdgeOfDelta) { expect_the_fit_in_memory({"group:town"}, 0.05); }

}  // namespace
}  // namespace lusi
