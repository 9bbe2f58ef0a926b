#include "solver/exact_solver.h"

#include <cmath>

#include "linalg/arrays.h"
#include "lusi/errors.h"
#include "solver/chain_backend.h"
#include "solver/interior_point.h"
#include "solver/separation.h"

namespace lusi {
namespace {

using Status = ConstraintResult::Status;

// Each bound in the pool costs a solve, and an interior-point method about this many in all.
constexpr Index kChainPool = 160;

template <typename Real>
Function dense_interpolant(Problem problem, const Vector& y, double tolerance,
                           const Execution& execution) {
  const Weighting identity =
      Weighting::make(VMatrix::identity, RowMatrix(), Vector::Ones(y.size()));
  problem.weighting = &identity;
  problem.regularization = 0;
  auto backend = make_backend<Real>(problem, execution);
  if (!backend && std::is_same_v<Real, DoubleDouble>) {
    problem.regularization = 1e-26;  // lets a singular K through
    backend = make_backend<Real>(problem, execution);
  }
  if (!backend) return {};
  const VectorOf<Real>& labels = y.cast<Real>();
  return backend->function(labels, labels, tolerance, execution);
}

// The recursion needs gamma > 0, and loses eps h^(2r + 1) / gamma of the derivatives across a gap
// h. So gamma is as small as double-double allows, and feeding back the residual removes its bias.
Function chain_interpolant(Problem problem, const Vector& y, double tolerance,
                           const Execution& execution) {
  const Weighting identity =
      Weighting::make(VMatrix::identity, RowMatrix(), Vector::Ones(y.size()));
  const RowMatrix& x = *problem.points;
  double widest = x(0, 0);
  for (Index i = 1; i < y.size(); ++i) widest = std::max(widest, x(i, 0) - x(i - 1, 0));
  problem.weighting = &identity;
  problem.regularization = 1e-22 * std::pow(widest, 2 * problem.kernel.degree + 1);
  const auto backend = make_backend<DoubleDouble>(problem, execution);
  const VectorOf<DoubleDouble> labels = y.cast<DoubleDouble>();
  VectorOf<DoubleDouble> load = labels;
  VectorOf<DoubleDouble> fitted(y.size());
  for (int round = 0; round < 30; ++round) {
    execution.check();
    backend->smoother().apply(load, fitted, execution);
    load += labels - fitted;
    if ((fitted.cast<double>() - y).lpNorm<Eigen::Infinity>() < 1e-13) break;
  }
  Function function = backend->function(load, labels, tolerance, execution);
  function.stationarity = 0;
  for (Index i = 0; function.spline && i < y.size(); ++i) {
    const double gap = std::abs((*function.spline)(x(i, 0)) - y[i]);
    function.stationarity = std::isnan(gap) ? kInfinity : std::max(function.stationarity, gap);
  }
  return function;
}

}  // namespace

template <typename Real>
Solution solve_on(ConstraintLayer<Real>& layer, const Limits& limits,
                  const SolverSettings& settings, const Execution& execution, Index max_pool) {
  Solution solution;
  solution.extended_precision = std::is_same_v<Real, DoubleDouble>;
  solution.result = layer.solve(
      limits, {settings.tolerance * kSolverMargin, settings.max_steps, max_pool}, execution);
  solution.fitted = layer.fitted().template cast<double>();
  solution.multipliers.resize(std::ssize(limits.lower));
  for (Index j = 0; j < solution.multipliers.size(); ++j)
    solution.multipliers[j] = layer.multiplier(j);
  if (solution.result.status == Status::infeasible) solution.conflict = layer.conflict();
  solution.free_fit = layer.free_fit().template cast<double>();
  return solution;
}

template Solution solve_on(ConstraintLayer<double>&, const Limits&, const SolverSettings&,
                           const Execution&, Index);

template <typename Real>
class ExactSolver::AtPrecision {
 public:
  std::unique_ptr<Backend<Real>> backend;
  ConstraintLayer<Real> layer;
  Vector targets;  // whose load the layer has
};

ExactSolver::ExactSolver(const Problem& problem, const Matrix& invariants,
                         const SolverSettings& settings)
    : problem_(problem), invariants_(invariants), settings_(settings) {}

ExactSolver::~ExactSolver() = default;

template <typename Real>
Solution ExactSolver::solve_at(const Vector& y, const Limits& limits, const Execution& execution) {
  auto& stage = std::get<std::unique_ptr<AtPrecision<Real>>>(stages_);
  if (!stage) {
    stage = std::make_unique<AtPrecision<Real>>();
    stage->backend = make_backend<Real>(problem_, execution);
    if (stage->backend) stage->layer.reset(stage->backend->smoother(), invariants_, execution);
  }
  if (!stage->backend) return {};

  ConstraintLayer<Real>& layer = stage->layer;
  if (stage->targets.size() == 0 || stage->targets != y) {
    stage->targets = y;
    const MatrixOf<Real> load =
        problem_.weighting->times<Real>(VectorOf<Real>(y.cast<Real>()), execution);
    layer.set_load({load.data(), static_cast<std::size_t>(y.size())}, span_of(y), execution);
  }
  const bool has_fallback = std::is_same_v<Real, double> && problem_.backend == BackendKind::chain;
  Solution solution = solve_on(layer, limits, settings_, execution,
                               has_fallback ? kChainPool : std::numeric_limits<Index>::max());
  const double tolerance = settings_.tolerance * kSolverMargin;
  if constexpr (std::is_same_v<Real, double>) {
    if (solution.result.status == Status::crowded) {
      // The method needs memory of its own, and a chain is quickly factorised again.
      stage.reset();
      std::vector<double> steps;
      const Chain<double> chain(chain_problem(problem_, steps));
      const Vector load = problem_.weighting->times(y, execution);
      InteriorSolution found = solve_interior(chain, invariants_, span_of(load), span_of(y), limits,
                                              {tolerance, settings_.max_steps}, execution);
      solution.function.stationarity = chain.stationarity(found.load.data(), found.fitted.data());
      solution.function.spline = std::move(found.spline);
      solution.fitted = std::move(found.fitted);
      solution.multipliers = std::move(found.multipliers);
      solution.result = found.result;
      return solution;
    }
  }
  solution.function = stage->backend->function(layer.load(), layer.fitted(), tolerance, execution);
  return solution;
}

bool ExactSolver::can_afford_extended(Index dense_rows, Index chain_rows) const {
  const auto n = static_cast<double>(problem_.rows());
  if (problem_.backend == BackendKind::chain) return n <= chain_rows;
  return !problem_.restricted() && n <= dense_rows && 100 * n * n <= settings_.memory_bytes;
}

bool ExactSolver::labels_are_forced(const Vector& y, const Limits& limits,
                                    const Execution& execution) const {
  if (limits.floor != 0 || limits.ceiling != 1) return false;
  Matrix equalities(y.size(), invariants_.cols());
  Index count = 0;
  for (Index j = 0; j < invariants_.cols(); ++j) {
    if (limits.lower[j] > 0 || limits.upper[j] < 0) return false;
    if (limits.lower[j] == limits.upper[j] && !invariants_.col(j).isZero(0)) {
      equalities.col(count++) = invariants_.col(j);
    }
  }
  return invariants_force_labels(equalities.leftCols(count), y, execution);
}

Solution ExactSolver::interpolate(const Vector& y, const Limits& limits,
                                  const Execution& execution) const {
  const double tolerance = settings_.tolerance * kSolverMargin;
  Solution solution;
  solution.forced = true;
  solution.fitted = y;
  solution.multipliers = Vector::Constant(invariants_.cols(), kMissing);
  const bool chain = solution.extended_precision = problem_.backend == BackendKind::chain;
  solution.function = chain ? chain_interpolant(problem_, y, tolerance, execution)
                            : dense_interpolant<double>(problem_, y, tolerance, execution);
  const double error = solution.function.stationarity;
  if (!chain && settings_.interpolate_at_any_cost &&
      (error > settings_.tolerance
           ? can_afford_extended(2000, 0)
           : error > tolerance * kSolverMargin && can_afford_extended(300, 0))) {
    solution.function =
        dense_interpolant<DoubleDouble>(problem_, y, tolerance * kSolverMargin, execution);
    solution.extended_precision = true;
  }
  const double gap = solution.function.stationarity;
  solution.result = {gap <= settings_.tolerance ? Status::solved : Status::infeasible, 0, y.size(),
                     gap, gap};
  for (Index j = 0; j < invariants_.cols(); ++j) {
    if (limits.lower[j] == limits.upper[j]) solution.conflict.push_back(j);
  }
  return solution;
}

Solution ExactSolver::solve(const Vector& y, const Vector& lower, const Vector& upper,
                            const Execution& execution, bool may_be_forced) {
  const Limits limits{span_of(lower), span_of(upper), settings_.floor, settings_.ceiling};
  if (may_be_forced && labels_are_forced(y, limits, execution)) {
    return interpolate(y, limits, execution);
  }

  Solution solution = solve_at<double>(y, limits, execution);
  const double tight = settings_.tolerance * kSolverMargin;
  const bool failed = solution.worst_residual() > settings_.tolerance;
  const bool doubtful = solution.worst_residual() > tight || solution.result.noise > tight;
  if (solution.result.status != Status::out_of_steps &&
      (failed ? can_afford_extended(2000, 2'000'000)
              : doubtful && can_afford_extended(300, 10'000))) {
    Solution extended = solve_at<DoubleDouble>(y, limits, execution);
    extended.result.steps += solution.result.steps;
    const double bar = std::max(solution.worst_residual(), tight);
    if (extended.worst_residual() <= bar ||
        (extended.result.status == Status::infeasible && failed)) {
      solution = std::move(extended);
    }
  }
  require(solution.fitted.size() > 0 && solution.fitted.allFinite(),
          "the equations are singular with regularization ", problem_.regularization,
          "; raise it, or scale the columns");
  return solution;
}

}  // namespace lusi
