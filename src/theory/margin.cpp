// The hyperplane and the ball are both
//
//     minimise  |w|^2 / 2 + price * b   subject to   sign_i (x_i'w + b) >= level_i.
//
// For the hyperplane the price is 0 and the levels are 1. For the ball w is the centre and
// b = (radius^2 - |w|^2) / 2, so the price and the signs are 1 and the levels are |x_i|^2 / 2.
#include "lusi/theory/margin.h"

#include <algorithm>
#include <cmath>

#include "linalg/blas.h"
#include "linalg/double_double.h"
#include "solver/dual_active_set.h"
#include "theory/checks.h"

namespace lusi::theory {
namespace {

constexpr double kTolerance = 1e-10;

struct Program {
  const RowMatrix& x;  // in the unit ball
  Vector signs;
  Vector levels;
  double price;
};

struct Solution {
  enum class Status { solved, infeasible, inaccurate };
  Status status = Status::inaccurate;
  Vector w;
  Indices rows;  // whose constraints bind, or conflict
};

// The solver takes strictly convex problems, so b is tied to an anchor by (b - anchor)^2 / 2
// kSlack, and the anchor follows b until they meet. That shrinks the error by about kSlack each
// time. Rows join the solver's pool only once they are violated.
template <typename Real>
Solution solve_from(const Program& program, Indices joining, const Execution& execution) {
  constexpr double kSlack = 256;
  constexpr int kMaxRounds = 200;
  using Solver = DualActiveSet<Real>;
  const RowMatrix& x = program.x;
  const Vector& signs = program.signs;
  const Vector& levels = program.levels;
  Solver solver;
  solver.clear();
  Indices pool;
  std::vector<bool> pooled(x.rows());
  MatrixOf<Real> points(x.cols() + 1, 0);  // sign_i (x_i, sqrt(kSlack)), for the pool
  Real anchor = 0;
  Solution solution;
  for (int round = 0; round < kMaxRounds; ++round) {
    execution.check();
    const Index added = std::ssize(joining);
    points.conservativeResize(Eigen::NoChange, points.cols() + added);
    for (const Index i : joining) {
      Real* point = &points(0, std::ssize(pool));
      for (Index j = 0; j < x.cols(); ++j) point[j] = signs[i] * x(i, j);
      point[x.cols()] = signs[i] * std::sqrt(kSlack);
      pool.push_back(i);
      pooled[i] = true;
    }
    if (added > 0) {
      blas::gemm<Real>(1, points, blas::Op::transposed, points.rightCols(added), blas::Op::plain, 0,
                       solver.extend(added));
    }
    Real b = anchor - program.price * kSlack;
    for (Index k = 0; k < std::ssize(pool); ++k) {
      solver.constraints()[k].start = b * signs[pool[k]];
      solver.constraints()[k].lower = levels[pool[k]];
    }
    Index steps = 1000 + 20 * std::ssize(pool);
    const auto ending = solver.solve(kTolerance, steps, execution);
    const bool infeasible = ending == Solver::Ending::infeasible;
    solution.rows = infeasible ? solver.conflict() : Indices();
    solution.rows.insert(solution.rows.end(), solver.active().begin(), solver.active().end());
    for (Index& k : solution.rows) k = pool[k];
    std::ranges::sort(solution.rows);
    solution.rows.erase(std::unique(solution.rows.begin(), solution.rows.end()),
                        solution.rows.end());
    if (infeasible) solution.status = Solution::Status::infeasible;
    if (ending != Solver::Ending::solved) return solution;

    VectorOf<Real> w = VectorOf<Real>::Zero(points.rows());
    for (const Index k : solver.active()) w -= solver.constraints()[k].multiplier * points.col(k);
    b += w[x.cols()] * std::sqrt(kSlack);
    const auto slack = [&](Index i) {
      Real value = b;
      for (Index j = 0; j < x.cols(); ++j) value += w[j] * x(i, j);
      return static_cast<double>(value * signs[i] - levels[i]);
    };
    // Optimality is checked on the rows themselves, not on the Gram matrix.
    const auto loose = [&](Index i) { return !(std::abs(slack(i)) <= 10 * kTolerance); };
    if (std::ranges::any_of(solution.rows, loose)) return solution;
    std::vector<std::pair<double, Index>> violated;
    for (Index i = 0; i < x.rows(); ++i) {
      const double room = slack(i);
      if (pooled[i] && room < -10 * kTolerance) return solution;
      if (!pooled[i] && room < -kTolerance) violated.emplace_back(room, i);
    }
    if (violated.empty() && std::abs(static_cast<double>(b - anchor)) <= kTolerance) {
      solution.status = Solution::Status::solved;
      solution.w = w.head(x.cols()).template cast<double>();
      return solution;
    }
    anchor = b;
    const Index batch = std::min(std::ssize(violated), 32 + std::ssize(solver.active()));
    std::ranges::partial_sort(violated, violated.begin() + batch);
    joining.clear();
    for (Index k = 0; k < batch; ++k) joining.push_back(violated[k].second);
  }
  return solution;
}

// A Gram matrix squares the ratio of margin to radius, so doubles lose a margin that is thin.
Solution solve(const Program& program, const Execution& execution) {
  Solution solution = solve_from<double>(program, {}, execution);
  if (solution.status == Solution::Status::solved) return solution;
  return solve_from<DoubleDouble>(program, solution.rows, execution);
}

// x = origin + scale * rows, with the rows in the unit ball.
struct Normalised {
  explicit Normalised(const Rows& x) {
    require<LimitError>(std::min(x.rows(), x.cols()) <= kMaxMarginRank, "either the rows or the ",
                        "columns must be within the limit of ", kMaxMarginRank);
    require_numbers(x, "X");
    origin = x.colwise().minCoeff() / 2 + x.colwise().maxCoeff() / 2;
    rows = x.rowwise() - origin.transpose();
    if (const double reach = rows.cwiseAbs().maxCoeff(); reach > 0) {
      rows /= reach;
      const double length = rows.rowwise().norm().maxCoeff();
      rows /= length;
      scale = reach * length;
    }
  }

  Vector origin;
  RowMatrix rows;
  double scale = 1;
};

Ball ball_of(const Normalised& x, const Execution& execution) {
  const Solution solution = solve(
      {x.rows, Vector::Ones(x.rows.rows()), x.rows.rowwise().squaredNorm() / 2, 1}, execution);
  require<Error>(solution.status == Solution::Status::solved,
                 "the enclosing ball did not converge");
  const double radius = (x.rows.rowwise() - solution.w.transpose()).rowwise().norm().maxCoeff();
  return {x.origin + x.scale * solution.w, x.scale * radius};
}

}  // namespace

Ball enclosing_ball(const Rows& x, const Execution& execution) {
  return ball_of(Normalised(x), execution);
}

Margin maximal_margin(const Rows& x, const Vector& y, const Execution& execution) {
  using enum Solution::Status;
  require_sample(x, y);
  require_two_classes(y);
  require(y.minCoeff() < y.maxCoeff(), "a margin needs two classes, but there is one");
  const Normalised normalised(x);
  const auto separate = [&](const RowMatrix& rows) {
    return solve({rows, 2 * y.array() - 1, Vector::Ones(y.size()), 0}, execution);
  };
  Margin result{ball_of(normalised, execution)};
  const Solution solution = separate(normalised.rows);
  if (solution.status != solved) {
    // Separability does not depend on the columns' units, but what can be resolved does.
    const Eigen::ArrayXd reach = normalised.rows.cwiseAbs().colwise().maxCoeff();
    const Eigen::ArrayXd units = (reach > 0).select(reach, reach.maxCoeff());
    const bool inseparable =
        solution.status == infeasible && units.maxCoeff() <= 1e3 * units.minCoeff();
    require(inseparable ||
                separate(Normalised(normalised.rows.array().rowwise() / units.transpose()).rows)
                        .status == infeasible,
            "the margin is too thin to resolve beside the size of the data; rescale the columns");
    return result;
  }

  Hyperplane plane{.normal = solution.w.normalized(), .support = solution.rows};
  const Eigen::ArrayXd heights = normalised.rows * plane.normal;
  const double above = (y.array() == 1).select(heights, kInfinity).minCoeff();
  const double below = (y.array() == 0).select(heights, -kInfinity).maxCoeff();
  plane.margin = normalised.scale * (above - below) / 2;
  plane.offset = -normalised.scale * (above + below) / 2 - plane.normal.dot(normalised.origin);
  // A whole ratio must not be rounded up for its last digits.
  const double ratio = std::pow(result.ball.radius / plane.margin, 2) * (1 - 100 * kTolerance);
  plane.vc_dimension = std::min(std::ceil(ratio), static_cast<double>(x.cols())) + 1;
  result.hyperplane = plane;
  return result;
}

}  // namespace lusi::theory
