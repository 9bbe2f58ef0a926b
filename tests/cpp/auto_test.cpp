#include <gtest/gtest.h>

#include <cmath>

#include "auto/ensemble.h"
#include "auto/member_solver.h"
#include "linalg/tiled.h"
#include "lusi/auto_classifier.h"
#include "lusi/random.h"

namespace lusi::automatic {
namespace {

Dataset draw(Index rows, int classes, Index group_size = 1) {
  Random random({7});
  RowMatrix cells(rows, 3);
  Dataset data;
  data.targets.resize(rows);
  data.weights.resize(rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < 3; ++j) cells(i, j) = random.normal();
    const double score = std::abs(cells(i, 0) + cells(i, 1) + 0.3 * random.normal());
    data.targets[i] = std::min<int>(static_cast<int>(1.5 * score), classes - 1);
    data.weights[i] = 0.5 + random.uniform();
    if (group_size > 1) data.groups.push_back(i / group_size);
  }
  data.table = Table(cells);
  for (int c = 0; c < classes; ++c) data.classes.push_back(text(c));
  return data;
}

Matrix solve(Matrix a, Matrix b, const Execution& execution) {
  std::vector<int> pivots;
  EXPECT_TRUE(tiled::lu(a, pivots, execution));
  tiled::lu_solve(a, pivots, blas::Op::plain, b, execution);
  return b;
}

// f on all rows, fitted to those listed: (K + gamma N) a + c = y and 1'a = 0, with N = W^-1.
Matrix refit(const Matrix& k, const Matrix& noise, const Matrix& y, const Indices& rows,
             const Execution& execution) {
  const Index n = std::ssize(rows);
  Matrix system = Matrix::Ones(n + 1, n + 1);
  Matrix basis = Matrix::Ones(k.rows(), n + 1);
  Matrix right = Matrix::Zero(n + 1, y.cols());
  system(n, n) = 0;
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) system(i, j) = k(rows[i], rows[j]) + noise(rows[i], rows[j]);
    basis.col(j) = k.col(rows[j]);
    right.row(j) = y.row(rows[j]);
  }
  return basis.lazyProduct(solve(system, right, execution));
}

TEST(MemberSolver, LeavingOutEqualsRefitting) {
  constexpr Index kRows = 45;
  constexpr double kGamma = 0.3;
  const Execution execution;
  for (const Index group_size : {1, 4}) {
    const TrainingSet set(draw(kRows, 3, group_size));
    const Sample sample(set);
    const Matrix invariants = 0.3 * sample.cells.leftCols(2);
    const MemberSolution solution = MemberSolver(lower_gram(Kernel(), sample.cells, 1, execution),
                                                 sample, all_rows(kRows), invariants)
                                        .solve_at_least(kGamma, true, execution);

    const Matrix weighted = sample.weights.asDiagonal() * invariants;
    Matrix w = weighted.lazyProduct(weighted.transpose());
    w.diagonal() += sample.weights;
    const Matrix noise = solve(w, kGamma * Matrix::Identity(kRows, kRows), execution);
    const Matrix k = gram_matrix(Kernel(), sample.cells, execution);
    for (Index i = 0; i < kRows; ++i) {
      Indices others = all_rows(kRows);
      std::erase_if(others, [&](Index j) { return sample.units[j] == sample.units[i]; });
      const Matrix f = refit(k, noise, sample.outputs, others, execution);
      EXPECT_LT((f.row(i) - solution.held_out.row(i)).norm(), 1e-4) << "row " << i;
    }
  }
}

// Scores a row by a Spans that is built without it, in the way of a loaded model.
TEST(Spans, LeavingOutEqualsRebuilding) {
  constexpr Index kRows = 70;
  const Execution execution;
  const TrainingSet set(draw(kRows, 3));
  const Sample sample(set);
  const Points points = sample.cells.cast<float>();
  const Views views{{points, points, points}};
  const Partition whole = Partition::fit(points, Vector::Ones(3));
  const auto family = span_family("", RowView::standard, {sample, views, whole}, execution);
  family->fit_region(0, execution);
  Ensemble ensemble;
  family->keep({1}, ensemble);
  for (Index i = 0; i < kRows; ++i) {
    Partition less = whole;
    std::erase(less.regions[0].rows, i);
    ensemble.spans[0].restore(views, less, sample.labels, 3, execution);
    const Matrix scores =
        ensemble.spans[0].scores({views, 0, less.regions[0].rows, views, {i}}, 3, execution);
    EXPECT_LT((scores - family->held_out[0].row(i)).norm(), 1e-3) << "row " << i;
  }
}

TEST(Partition, RoutesEachRowToItsOwner) {
  const Points points = TrainingSet(draw(5000, 2)).cells.cast<float>();
  const Partition partition = Partition::fit(points, Vector::Ones(3));
  const std::vector<Indices> routed = partition.route(points);
  ASSERT_GT(routed.size(), 4);
  for (std::size_t r = 0; r < routed.size(); ++r) {
    EXPECT_EQ(routed[r], partition.regions[r].owned_rows());
    EXPECT_LE(std::ssize(partition.regions[r].rows), kRegionRows);
  }
}

TEST(AutoModel, LearnsAndSurvivesAFile) {
  for (const Dataset& data : {draw(150, 2), draw(200, 4, 3), draw(1250, 2)}) {
    const AutoModel model = fit_auto(data).model;
    EXPECT_LT(model.summary.brier, 0.75);
    EXPECT_EQ(Model::from_bytes(model.to_bytes())->predict(data.table), model.predict(data.table));
  }
}

}  // namespace
}  // namespace lusi::automatic
