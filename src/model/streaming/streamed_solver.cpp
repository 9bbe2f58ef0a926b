#include "model/streaming/streamed_solver.h"

#include <algorithm>

#include "linalg/arrays.h"
#include "linalg/large_matrix.h"
#include "linalg/tiled.h"
#include "lusi/errors.h"

namespace lusi::streaming {
namespace {

using blas::Op;
using Status = ConstraintResult::Status;

constexpr Index kWorkingRows = 16384;
constexpr Index kProbeRows = 256;  // enough to check the coefficients on, if there are no bounds
constexpr int kMaxChecks = 40;

}  // namespace

StreamedSolver::StreamedSolver(const Sweep& sweep, LusiModel model, const TrainingSet& set,
                               const Sample& sample, const LusiOptions& options)
    : sweep_(sweep),
      sample_(sample),
      options_(options),
      coder_{std::move(model), PredicateSet::bind(options.invariants, set.columns, set.cells,
                                                  set.weights, !options.scaling)} {}

Index StreamedSolver::working_rows() const { return std::min(kWorkingRows, sample_.rows() / 2); }

double StreamedSolver::bytes(Index rank) const {
  const auto terms = static_cast<double>(coder_.predicates.terms.size());
  const auto size = static_cast<double>(rank + coder_.outputs());
  const double rows = (options_.bounded ? working_rows() : 0) + terms;
  const Features& features = coder_.model.features;
  const Index numbers = std::ssize(features.numeric);
  const Index bins =
      numbers * (BinnedV::most_bins(features.dimension()) - 1) + features.dimension();
  const double solving = rows * (size + 3 * terms) + 6 * size * size;
  const double tuning = options_.tunes() ? (sample_.rows() / 2.0 + 4 * size) * size : 0;
  return 8 * std::max({4 * size * (size + bins + terms), solving, tuning});
}

// Of the features with the outputs below them, so that it holds Psi W y as well.
Matrix StreamedSolver::weighted_gram(const Sums& sums, const Execution& execution) const {
  const Index size = basis_->size() + coder_.outputs();
  const auto crossed = sums.crossed.topRows(size);
  Matrix gram = v_.has_identity() ? sums.gram : Matrix::Zero(size, size);
  blas::syrk(1, v_.root(crossed.col(0), crossed.middleCols(1, v_.bins()), basis_->rank()),
             Op::plain, 1, gram);
  execution.check();
  const Index terms = sums.sizes.rows();
  if (const double tau = options_.soft_invariants; tau > 0 && terms > 0) {
    Matrix units = crossed.rightCols(terms);
    for (Index j = 0; j < terms; ++j)
      units.col(j) *= sums.sizes(j, 1) > 0 ? 1 / std::sqrt(sums.sizes(j, 1)) : 0;
    blas::syrk(tau / terms, units, Op::plain, 1 - tau, gram);
  }
  for (Index j = 1; j < size; ++j) gram.col(j).head(j) = gram.row(j).head(j);
  return gram;
}

InvariantSums StreamedSolver::start(const Basis& basis, double regularization,
                                    const SolverSettings& settings, const Execution& execution) {
  v_ = BinnedV(sample_, options_);
  basis_ = &basis;
  regularization_ = regularization;
  settings_ = settings;
  checks_ = 0;
  active_.assign(coder_.outputs(), {});
  features_.resize(0, 0);
  coder_.model.expansion = {};
  ++passes_;
  const Tally tally = sweep_(
      Pass({.summation = Summation{coder_, basis, v_.edges(), v_.has_identity()}}), execution);
  const Sums& sums = tally.findings().sums;
  require(sums.crossed.size() > 0, "the blocks gave rows on the first pass and none on the second");
  const Matrix gram = weighted_gram(sums, execution);
  require(gram.allFinite(),
          "the kernel overflows on some rows; lower the degree, scale the columns or use another "
          "kernel");
  const Index size = basis.size();
  gram_ = gram.topLeftCorner(size, size);
  equations_ = NormalEquations::factor(gram_, basis, regularization, execution);
  require(equations_.has_value(), "the equations are singular with regularization ", regularization,
          "; raise it, or scale the columns");

  const Index terms = sums.sizes.rows();
  const Index outputs = coder_.outputs();
  sizes_ = (sums.sizes.col(0).array() > 0).select(sums.sizes.col(0), 1);
  const Matrix crossed = sums.crossed.rightCols(terms).topRows(size + outputs);
  const Matrix means = crossed * sizes_.cwiseInverse().asDiagonal();
  summaries_.resize(size, terms + outputs);
  summaries_.leftCols(terms) = means.topRows(size);
  summaries_.rightCols(outputs) = gram.topRightCorner(size, outputs);
  truncated_ = targets_ = means.bottomRows(outputs).transpose();

  const bool bounded = settings.floor > -kInfinity || settings.ceiling < kInfinity;
  Indices spread(bounded ? working_rows() : std::min(kProbeRows, sample_.rows()));
  for (Index i = 0; i < std::ssize(spread); ++i)
    spread[i] = i * sample_.rows() / std::ssize(spread);
  work_on(take_rows(sample_.points, spread), execution);

  InvariantSums found{coder_.predicates.terms, sums.crossed(basis.rank(), 0), sizes_,
                      sums.sizes.col(1),
                      coder_.model.scale * crossed.bottomRows(outputs).transpose()};
  found.observed.colwise() += coder_.model.offset * crossed.row(basis.rank()).transpose();
  return found;
}

void StreamedSolver::work_on(RowMatrix points, const Execution& execution) {
  points_ = std::move(points);
  const Index n = points_.rows();
  features_.resize(0, 0);
  features_ = large_matrix<double>(basis_->size(), n + summaries_.cols());
  basis_->features(points_, features_.leftCols(n), execution);
  features_.rightCols(summaries_.cols()) = summaries_;
  invariants_.setZero(features_.cols(), sizes_.size());
  for (Index j = 0; j < sizes_.size(); ++j) invariants_(n + j, j) = sizes_[j];

  smoother_.emplace(features_, *equations_, n);
  layer_.reset(*smoother_, invariants_, execution);
  loaded_.reset();
}

Solution StreamedSolver::solve(Index output, const Vector& lower, const Vector& upper,
                               const Execution& execution) {
  const Index n = points_.rows();
  const Index terms = sizes_.size();
  if (loaded_ != output) {
    Vector origin = Vector::Zero(features_.cols());
    origin.segment(n, terms) = targets_.col(output);
    layer_.set_load(span_of(Vector(Vector::Unit(features_.cols(), n + terms + output))),
                    span_of(origin), execution);
    layer_.propose(active_[output], execution);
    loaded_ = output;
  }
  Solution solution =
      solve_on(layer_, {span_of(lower), span_of(upper), settings_.floor, settings_.ceiling},
               settings_, execution);
  active_[output].clear();
  for (Index i = 0; i < n; ++i) {
    if (layer_.load()[i] != 0) active_[output].push_back(i);
  }

  const Vector side = smoother_->project(layer_.load(), execution);
  const Vector w = equations_->solve(side, execution);
  Vector left = side - regularization_ * basis_->penalty_times(w);
  blas::gemm(-1, gram_, Op::plain, w, Op::plain, 1, left);
  solution.function = smoother_->function(*basis_, points_, w, left, solution.fitted, execution);
  solution.fitted = layer_.fitted().segment(n, terms);
  solution.free_fit = layer_.free_fit().segment(n, terms);
  return solution;
}

bool StreamedSolver::check(std::vector<Solution>& solutions, const Execution& execution) {
  const bool bounded = settings_.floor > -kInfinity || settings_.ceiling < kInfinity;
  if (!bounded && sizes_.size() == 0) return true;
  const Index outputs = coder_.outputs();
  Expansion& expansion = coder_.model.expansion = {
      basis_->kernel(), basis_->landmarks(), Matrix(basis_->rank(), outputs), Vector(outputs)};
  for (Index c = 0; c < outputs; ++c) {
    expansion.coefficients.col(c) = solutions[c].function.coefficients;
    expansion.intercepts[c] = solutions[c].function.intercept;
  }
  const Check pass{coder_, settings_.floor, settings_.ceiling, bounded ? working_rows() : 0};
  ++passes_;
  const Tally tally = sweep_(Pass({.check = pass}), execution);
  const Checked& checked = tally.findings().checked;
  require(checked.excess.allFinite(), "the fit overflows on some rows; scale the columns");
  const double excess = checked.excess.size() > 0 ? checked.excess[0] : 0;

  // What the working set itself is left with, no other rows can mend.
  double noise = settings_.tolerance * kSolverMargin;
  bool stuck = ++checks_ == kMaxChecks;
  for (Index c = 0; c < outputs; ++c) {
    Solution& solution = solutions[c];
    noise = std::max(noise, 2 * solution.worst_residual());
    stuck = stuck || solution.result.status == Status::out_of_steps;
    solution.result.violation = std::max(solution.result.violation, excess);
    for (Index j = 0; j < sizes_.size(); ++j) {
      const double gap = checked.fitted(j, c) / sizes_[j] - solution.fitted[j];
      solution.function.stationarity = std::max(solution.function.stationarity, std::abs(gap));
      solution.fitted[j] += gap;
      truncated_(j, c) = checked.truncated(j, c) / sizes_[j];
    }
  }
  if (excess <= noise || stuck) return true;

  Indices held;
  Indices position(points_.rows(), -1);
  for (Indices& rows : active_) {
    for (Index& row : rows) {
      if (position[row] < 0) {
        position[row] = std::ssize(held);
        held.push_back(row);
      }
      row = position[row];
    }
  }
  RowMatrix next(std::ssize(held) + checked.points.rows(), points_.cols());
  next.topRows(std::ssize(held)) = take_rows(points_, held);
  next.bottomRows(checked.points.rows()) = checked.points;
  work_on(std::move(next), execution);
  return false;
}

}  // namespace lusi::streaming
