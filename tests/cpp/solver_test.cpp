#include <gtest/gtest.h>

#include <numeric>

#include "lusi/lusi_model.h"
#include "lusi/random.h"
#include "solver/leave_out.h"

namespace lusi {
namespace {

// Sorted along the first feature, as the chain needs, and inside the unit cube.
Dataset draw(Index rows, Index features, std::uint64_t seed) {
  Random random({seed});
  RowMatrix x(rows, features);
  Vector y(rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index k = 0; k < features; ++k) x(i, k) = random.uniform();
    x(i, 0) = (i + x(i, 0)) / rows;
    y[i] = std::sin(8 * x(i, 0)) + x(i, features - 1) + random.uniform() > 1;
  }
  return {Table(x), y, {"no", "yes"}};
}

void expect_leave_out_matches_refitting(BackendKind kind, VMatrix v,
                                        const std::vector<Indices>& blocks) {
  const Execution execution;
  const Index n = 30;
  const Dataset data = draw(n, kind == BackendKind::chain ? 1 : 3, 1);
  const RowMatrix points = data.table.cells();
  const Weighting weighting = Weighting::make(v, points, Vector::LinSpaced(n, 1, 3));
  Problem problem{kind, {KernelKind::ink, 1, 1, true}, &points, nullptr, nullptr, &weighting, 0.01};
  const Matrix held_out = leave_out(*make_backend<double>(problem, execution), weighting,
                                    data.targets, blocks, execution)
                              .held_out;

  for (Index i = 0; i < n; ++i) {
    Vector kept = Vector::Ones(n);
    kept[i] = 0;
    for (const Indices& block : blocks) {
      for (const Index row : block) kept[row] *= std::ranges::count(block, i) == 0;
    }
    Weighting without = weighting;
    without.reweight(kept);
    problem.weighting = &without;
    Vector refitted(n);
    make_backend<double>(problem, execution)
        ->smoother()
        .apply(without.times(data.targets, execution), refitted, execution);
    EXPECT_NEAR(held_out(i, 0), refitted[i], 1e-9) << "row " << i;
  }
}

TEST(LeaveOut, MatchesRefitting) {
  for (const VMatrix v : {VMatrix::identity, VMatrix::product, VMatrix::additive,
                          VMatrix::empirical, VMatrix::symmetric}) {
    SCOPED_TRACE(names(v)[static_cast<int>(v)]);
    expect_leave_out_matches_refitting(BackendKind::chain, v, {});
    expect_leave_out_matches_refitting(BackendKind::dense, v, {{0, 7}, {3, 4, 20, 29}});
  }
}

TEST(Smoother, EntriesAreThoseOfTheResponses) {
  const Execution execution;
  const Index n = 150;
  const RowMatrix points = draw(n, 3, 2).table.cells();
  const Weighting weighting =
      Weighting::make(VMatrix::identity, points, Vector::LinSpaced(n, 1, 3));
  const auto backend = make_backend<double>(
      {BackendKind::dense, {}, &points, nullptr, nullptr, &weighting, 0.1}, execution);
  Matrix sigma(n, n);
  backend->smoother().apply(Matrix::Identity(n, n), sigma, execution);
  // The second call extends the first, and the third starts afresh.
  for (const auto& [step, count, fresh] :
       {std::array<Index, 3>{7, 40, 40}, {7, 130, 90}, {11, 60, 5}}) {
    Indices rows(count);
    for (Index i = 0; i < count; ++i) rows[i] = (step * i + 3) % n;
    Matrix entries(count, fresh);
    backend->smoother().entries(rows, std::span(rows).last(fresh), entries, execution);
    for (Index j = 0; j < fresh; ++j) {
      for (Index i = 0; i < count; ++i)
        ASSERT_NEAR(entries(i, j), sigma(rows[i], rows[count - fresh + j]), 1e-12);
    }
  }
}

TEST(FitLusi, MeetsItsConstraintsOnEveryBackEnd) {
  for (const BackendKind backend :
       {BackendKind::dense, BackendKind::chain, BackendKind::low_rank}) {
    const Dataset data = draw(160, backend == BackendKind::chain ? 1 : 2, 3);
    LusiOptions options;
    options.kernel = KernelKind::ink;
    options.backend = backend;
    options.invariants = {Predicate::parse("moments:1")};
    const LusiModel model = fit_lusi(data, options);
    const Vector f = model.values(data.table);
    EXPECT_EQ(model.summary.status, FitStatus::solved);
    EXPECT_GT(model.summary.active_bounds, 0);
    EXPECT_LT((f.array() - 0.5).abs().maxCoeff(), 0.5 + 1e-7);
    EXPECT_NEAR(f.sum(), data.targets.sum(), 1e-6);
    EXPECT_NEAR(data.table.cells().col(0).dot(f - data.targets), 0, 1e-6);
    EXPECT_EQ(Model::from_bytes(model.to_bytes())->predict(data.table), model.predict(data.table));
  }
}

TEST(FitLusi, StopsWhenTheCallbackSaysSo) {
  const Execution impatient(2, [](std::string_view, double) { return false; });
  EXPECT_THROW(fit_lusi(draw(3000, 5, 4), {}, impatient), Cancelled);
}

}  // namespace
}  // namespace lusi
