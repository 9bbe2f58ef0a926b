// Mehrotra's predictor-corrector method. The unknowns are f and the invariants' values w, tied by
// A'(f - origin) = w, so that every inequality is a bound on one unknown, with a slack s and a
// multiplier z. Aiming s z at t and eliminating both leaves, with D = sum of z / s,
//
//     (Sigma^-1 + D_f) df + A dmu = b_f,     D_w dw - dmu = b_w,     A'df - dw = -tie,       (1)
//
// where b is the sum of +-(t / s - z) less the gradient of the Lagrangian. The first matrix is the
// chain with a larger diagonal. Sigma^-1 itself is never applied: at the constant start it is W,
// and a step of length a leaves 1 - a of the gradient.
#include "solver/interior_point.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lusi {
namespace {

using Array = Eigen::ArrayXd;
constexpr int kMaxIterations = 200;
constexpr Index kBlock =
    512;  // bounds in one Barrier, so that its several passes stay in the cache

// The middle of a range, or else a point `room` inside its only end.
double inside(double lower, double upper, double room) {
  if (std::isinf(lower)) return std::isinf(upper) ? 0 : upper - room;
  return std::isinf(upper) ? lower + room : (lower + upper) / 2;
}

// One end of the range of the unknowns first, ..., first + size - 1.
struct Barrier {
  Index first;
  double sign;    // 1 for a lower end and -1 for an upper
  double weight;  // an invariant holds all rows at once, and counts as that many bounds
  Array slack;
  Array dual;
  Array change;  // t / s while the step is solved for, and then the step in z

  auto of(Array& unknowns) const { return unknowns.segment(first, slack.size()); }
};

class InteriorPoint {
 public:
  InteriorPoint(const Chain<double>& chain, const ConstView<>& invariants,
                std::span<const double> load, std::span<const double> origin, const Limits& limits);

  // Factors (1) and solves it for t = 0. Returns how far that step moves f.
  double predict();
  void correct();
  // Then the steps may be short only because the barriers are stiff.
  bool diverged() const { return diverged_; }
  InteriorSolution finish(double tolerance);

 private:
  void add_barriers(Index first, Index size, double lower, double upper, double start,
                    double weight, double product);
  bool is_equality(Index j) const {
    return limits_.upper[j] - limits_.lower[j] <= 1e-14 * norms_[j];
  }
  void factor_ties();
  void solve_ties();
  void solve_step();
  void advance(double length);

  const Chain<double>& chain_;
  const ConstView<>& invariants_;
  std::span<const double> load_;
  Limits limits_;
  Index n_;
  Index m_;
  Index order_;
  Vector origins_;  // A'origin
  Vector norms_;    // |a|_1

  std::vector<Barrier> barriers_;
  double total_weight_ = 0;
  Array taylor_;  // f
  Vector multipliers_;
  Array gradient_;  // at the start; `remaining_` of it is left
  Vector tie_;      // A'(f - origin) - w
  double remaining_ = 1;
  double least_products_ = kInfinity;
  bool diverged_ = false;

  Chain<double> stiff_;
  Array stiffness_;   // D
  Array right_;       // b
  Matrix responses_;  // the stiff chain's, to A and to b_f
  Matrix schur_;
  Array step_;  // df and dw
  Array taylor_step_;
  Vector multiplier_step_;
};

InteriorPoint::InteriorPoint(const Chain<double>& chain, const ConstView<>& invariants,
                             std::span<const double> load, std::span<const double> origin,
                             const Limits& limits)
    : chain_(chain),
      invariants_(invariants),
      load_(load),
      limits_(limits),
      n_(chain.rows()),
      m_(invariants.cols()),
      order_(chain.degree() + 1),
      origins_(m_),
      norms_(m_),
      multipliers_(Vector::Zero(m_)),
      gradient_(Array::Zero(n_ + m_)),
      tie_(m_),
      stiffness_(n_ + m_),
      right_(n_ + m_),
      responses_(n_, m_ + 1),
      schur_(m_, m_),
      step_(n_ + m_),
      taylor_step_((n_ + 1) * order_),
      multiplier_step_(m_) {
  const double level = inside(limits.floor, limits.ceiling, 1);
  taylor_.setZero(taylor_step_.size());
  for (Index i = 0; i <= n_; ++i) taylor_[i * order_] = level;
  step_.setConstant(level);
  chain.multiply(step_.data(), gradient_.data());
  gradient_.head(n_) -= Eigen::Map<const Array>(load.data(), n_);
  const double product = std::max(gradient_.abs().sum() / n_, 1e-30);

  // An invariant can hold rows exactly on a bound. The multipliers then have no limit, unless the
  // bounds give way by more than the rounding errors.
  const double room = 1e-13 * std::max(std::abs(level), 1.0);
  for (Index first = 0; first < n_; first += kBlock) {
    add_barriers(first, std::min(kBlock, n_ - first), limits.floor - room, limits.ceiling + room,
                 level, 1, product);
  }
  for (Index j = 0; j < m_; ++j) {
    const auto column = invariants.col(j);
    norms_[j] = column.lpNorm<1>();
    origins_[j] = origin.empty() ? 0 : column.dot(Eigen::Map<const Vector>(origin.data(), n_));
    const double start = inside(limits.lower[j], limits.upper[j], norms_[j]);
    tie_[j] = level * column.sum() - origins_[j] - start;
    if (!is_equality(j))
      add_barriers(n_ + j, 1, limits.lower[j], limits.upper[j], start, n_, product);
  }
}

void InteriorPoint::add_barriers(Index first, Index size, double lower, double upper, double start,
                                 double weight, double product) {
  for (const auto& [sign, slack] : {std::pair{1.0, start - lower}, {-1.0, upper - start}}) {
    if (std::isinf(slack)) continue;
    const double dual = weight * product / slack;
    barriers_.push_back({first, sign, weight, Array::Constant(size, slack),
                         Array::Constant(size, dual), Array(size)});
    gradient_.segment(first, size) -= sign * dual;
    total_weight_ += weight * size;
  }
}

// Factors A' Sigma_D A + 1 / D_w as L D L'. An invariant that repeats others gets an infinite
// pivot, which leaves its multiplier alone; so does one with no ends.
void InteriorPoint::factor_ties() {
  for (Index j = 0; j < m_; ++j) {
    for (Index i = j; i < m_; ++i) schur_(i, j) = invariants_.col(i).dot(responses_.col(j));
    if (!is_equality(j)) schur_(j, j) += 1 / stiffness_[n_ + j];
    const double size = schur_(j, j);
    for (Index k = 0; k < j; ++k) {
      for (Index i = j; i < m_; ++i) schur_(i, j) -= schur_(i, k) * schur_(j, k) / schur_(k, k);
    }
    if (!(schur_(j, j) > 1e-14 * size)) schur_(j, j) = kInfinity;
  }
}

// dmu and dw of (1).
void InteriorPoint::solve_ties() {
  Vector& x = multiplier_step_;
  for (Index j = 0; j < m_; ++j) {
    x[j] = responses_.col(j).dot(right_.head(n_).matrix()) + tie_[j];
    if (stiffness_[n_ + j] > 0) x[j] -= right_[n_ + j] / stiffness_[n_ + j];
    for (Index k = 0; k < j; ++k) x[j] -= schur_(j, k) * x[k];
    x[j] /= schur_(j, j);
  }
  for (Index j = m_ - 1; j >= 0; --j) {
    for (Index k = j + 1; k < m_; ++k) x[j] -= schur_(k, j) * x[k] / schur_(j, j);
    step_[n_ + j] = stiffness_[n_ + j] > 0 ? (right_[n_ + j] + x[j]) / stiffness_[n_ + j] : 0;
  }
}

double InteriorPoint::predict() {
  stiffness_.setZero();
  right_ = -remaining_ * gradient_;
  for (const Barrier& b : barriers_) {
    b.of(stiffness_) += b.dual / b.slack;
    b.of(right_) -= b.sign * b.dual;
  }
  stiff_.factor_stiffened(chain_, stiffness_.data());
  responses_.leftCols(m_) = invariants_;
  responses_.col(m_) = right_.head(n_);
  stiff_.solve(responses_.data(), responses_.data(), m_ + 1);
  factor_ties();
  solve_ties();
  step_.head(n_) = responses_.col(m_);
  for (Index j = 0; j < m_; ++j) step_.head(n_) -= multiplier_step_[j] * responses_.col(j).array();
  return step_.head(n_).abs().maxCoeff<Eigen::PropagateNaN>();
}

void InteriorPoint::correct() {
  // The predictor has dz = -z - z ds / s, so s z becomes (1 - a) s z + a^2 ds dz along it.
  double steepest = 1;
  double products = 0;
  double second_order = 0;
  for (Barrier& b : barriers_) {
    b.change = b.sign * b.of(step_) / b.slack;
    steepest = std::max({steepest, -b.change.minCoeff(), 1 + b.change.maxCoeff()});
    b.change *= -(1 + b.change) * b.dual;  // ds dz / s
    products += (b.slack * b.dual).sum();
    second_order += (b.change * b.slack).sum();
  }
  least_products_ = std::min(least_products_, products);
  diverged_ = !(products <= 1e3 * least_products_);
  const double reach = 1 / steepest;
  const double shrinkage = std::max(1 - reach + reach * reach * second_order / products, 0.0);
  const double aim = std::pow(shrinkage, 3) * products / total_weight_;

  for (Barrier& b : barriers_) {
    b.change = b.weight * aim / b.slack - b.change;
    b.of(right_) += b.sign * b.change;
  }
  solve_step();
  steepest = 0;
  for (Barrier& b : barriers_) {
    const auto relative = b.sign * b.of(step_) / b.slack;
    b.change -= (1 + relative) * b.dual;
    steepest = std::max(steepest, -relative.min(b.change / b.dual).minCoeff());
  }
  const double length = std::min(1.0, 0.99 / steepest);
  for (Barrier& b : barriers_) {
    b.slack += length * b.sign * b.of(step_);
    b.dual += length * b.change;
  }
  advance(length);
}

// Solves (1) for the present b, and leaves b_f - A dmu in its place.
void InteriorPoint::solve_step() {
  solve_ties();
  for (Index j = 0; j < m_; ++j)
    right_.head(n_) -= multiplier_step_[j] * invariants_.col(j).array();
  stiff_.taylor(right_.data(), taylor_step_.data());
  for (Index i = 0; i < n_; ++i) step_[i] = taylor_step_[(i + 1) * order_];
}

void InteriorPoint::advance(double length) {
  taylor_ += length * taylor_step_;
  multipliers_ += length * multiplier_step_;
  remaining_ *= 1 - length;
  // Measured and not merely scaled, so that the next step mends what this one missed.
  for (Index j = 0; j < m_; ++j) {
    tie_[j] += length * (invariants_.col(j).dot(step_.head(n_).matrix()) - step_[n_ + j]);
  }
}

InteriorSolution InteriorPoint::finish(double tolerance) {
  solve_step();
  advance(1);
  InteriorSolution solution;
  solution.multipliers = multipliers_;
  solution.fitted.resize(n_);
  for (Index i = 0; i < n_; ++i) solution.fitted[i] = taylor_[(i + 1) * order_];
  solution.load = Eigen::Map<const Vector>(load_.data(), n_);
  ConstraintResult& result = solution.result;
  result.slackness = diverged_ ? kInfinity : step_.head(n_).abs().maxCoeff<Eigen::PropagateNaN>();
  result.violation = std::max({0.0, limits_.floor - solution.fitted.minCoeff(),
                               solution.fitted.maxCoeff() - limits_.ceiling});
  for (const Barrier& b : barriers_) {
    if (b.first >= n_) continue;
    // The full step leaves z at -z ds / s.
    solution.load.segment(b.first, b.slack.size()).array() -= b.dual / b.slack * b.of(step_);
    result.active_bounds += (b.slack <= 2 * tolerance).count();
  }
  for (Index j = 0; j < m_; ++j) {
    solution.load -= multipliers_[j] * invariants_.col(j);
    const double value = invariants_.col(j).dot(solution.fitted) - origins_[j];
    const double excess = std::max(value - limits_.upper[j], limits_.lower[j] - value);
    if (excess > 0) result.violation = std::max(result.violation, excess / norms_[j]);
  }
  if (taylor_.allFinite()) solution.spline = chain_.spline_of({taylor_.begin(), taylor_.end()});
  if (std::max(result.slackness, result.violation) <= tolerance) {
    result.status = ConstraintResult::Status::solved;
  }
  return solution;
}

}  // namespace

InteriorSolution solve_interior(const Chain<double>& chain, const ConstView<>& invariants,
                                std::span<const double> load, std::span<const double> origin,
                                const Limits& limits, const ConstraintOptions& options,
                                const Execution& execution) {
  InteriorPoint method(chain, invariants, load, origin, limits);
  const Index most = std::min<Index>(options.max_steps, kMaxIterations);
  Index steps = 0;
  for (; method.predict() > options.tolerance / 2 && steps < most && !method.diverged(); ++steps) {
    execution.check();
    method.correct();
  }
  InteriorSolution solution = method.finish(options.tolerance);
  solution.result.steps = steps;
  if (steps == options.max_steps && solution.result.status != ConstraintResult::Status::solved) {
    solution.result.status = ConstraintResult::Status::out_of_steps;
  }
  return solution;
}

}  // namespace lusi
