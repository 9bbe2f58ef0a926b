#include "solver/constraints.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/double_double.h"
#include "linalg/tiled.h"

namespace lusi {
namespace {

// Rounds in which the pool does not grow, and only rounding errors are corrected.
constexpr int kRefinements = 4;

template <typename Real, typename Other>
Real mixed_dot(const double* a, const Other* b, Index n) {
  Real sums[4] = {};
  Index i = 0;
  for (; i + 4 <= n; i += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += Real(b[i + lane]) * a[i + lane];
  }
  for (; i < n; ++i) sums[0] += Real(b[i]) * a[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// Unlike std::max, this lets no NaN slip by.
void raise(double& largest, double value) {
  if (!(value <= largest)) largest = std::isnan(value) ? kInfinity : value;
}

}  // namespace

template <typename Real>
void ConstraintLayer<Real>::reset(const Smoother<Real>& smoother, const ConstView<>& invariants,
                                  const Execution& execution) {
  const Index n = smoother.rows();
  const Index m = invariants.cols();
  smoother_ = &smoother;
  columns_ = invariants.data();
  column_stride_ = invariants.outerStride();
  pooled_rows_.clear();
  is_pooled_.assign(n, 0);
  pool_.clear();
  scales_.resize(m);
  origins_.resize(m);
  free_values_.resize(m);
  if (m == 0) return;

  MatrixOf<Real> scaled(n, m);
  for (Index j = 0; j < m; ++j) {
    const double norm = invariants.col(j).lpNorm<1>();
    scales_[j] = norm > 0 ? 1 / norm : 1;
    for (Index i = 0; i < n; ++i) scaled(i, j) = Real(invariants(i, j)) * scales_[j];
  }
  responses_.resize(n, m);
  smoother.apply(scaled, responses_, execution);
  View<Real> gram = pool_.extend(m);
  if (m > 8) {
    tiled::multiply<Real>(1, scaled, blas::Op::transposed, responses_, blas::Op::plain, 0, gram,
                          execution);
    return;
  }
  for (Index j = 0; j < m; ++j) {
    for (Index i = 0; i <= j; ++i) {
      gram(i, j) =
          mixed_dot<Real>(columns_ + i * column_stride_, &responses_(0, j), n) * scales_[i];
    }
  }
}

template <typename Real>
void ConstraintLayer<Real>::set_load(std::span<const Real> load, std::span<const double> origin,
                                     const Execution& execution) {
  const Index n = smoother_->rows();
  free_load_ = Eigen::Map<const VectorOf<Real>>(load.data(), n);
  free_fit_.resize(n);
  smoother_->apply(free_load_, free_fit_, execution);
  pool_.deactivate();
  for (Index j = 0; j < invariants(); ++j) {
    origins_[j] =
        mixed_dot<Real>(columns_ + j * column_stride_, origin.data(), std::ssize(origin)) *
        scales_[j];
    free_values_[j] = invariant_value(j, free_fit_.data());
  }
}

template <typename Real>
Real ConstraintLayer<Real>::invariant_value(Index j, const Real* f) const {
  return mixed_dot<Real>(columns_ + j * column_stride_, f, smoother_->rows()) * scales_[j] -
         origins_[j];
}

// The load and the fit for the pool's multipliers.
template <typename Real>
void ConstraintLayer<Real>::evaluate(const Execution& execution) {
  load_ = free_load_;
  fitted_ = free_fit_;
  bool any_bound = false;
  for (const Index j : pool_.active()) {
    const Real multiplier = pool_.constraints()[j].multiplier;
    if (j >= invariants()) {
      load_[pooled_rows_[j - invariants()]] -= multiplier;
      any_bound = true;
      continue;
    }
    const double* column = columns_ + j * column_stride_;
    const Real* response = &responses_(0, j);
    const Real scaled = multiplier * scales_[j];
    for (Index i = 0; i < load_.size(); ++i) load_[i] -= scaled * column[i];
    for (Index i = 0; i < load_.size(); ++i) fitted_[i] -= multiplier * response[i];
  }
  // Large responses that cancel would lose digits, which one solve of the total load does not.
  if (any_bound || pool_.active().size() > 1) smoother_->apply(load_, fitted_, execution);
}

// Measures the pooled constraints on the fit itself. Moving each start by the Gram matrix's
// error makes the next solve on the pool a step of iterative refinement.
template <typename Real>
void ConstraintLayer<Real>::measure(ConstraintResult& result) {
  result.violation = result.slackness = 0;
  result.active_bounds = 0;
  auto& constraints = pool_.constraints();
  for (Index j = 0; j < std::ssize(constraints); ++j) {
    auto& c = constraints[j];
    const bool is_bound = j >= invariants();
    if (std::isinf(c.lower) && std::isinf(c.upper)) continue;
    const Real actual =
        is_bound ? fitted_[pooled_rows_[j - invariants()]] : invariant_value(j, fitted_.data());
    const auto value = static_cast<double>(actual);
    raise(result.violation, std::max(value - c.upper, c.lower - value));
    raise(result.noise, std::abs(static_cast<double>(actual - pool_.value(j))));
    c.start += actual - pool_.value(j);
    if (c.side == 0) continue;
    raise(result.slackness, std::abs(value - (c.side > 0 ? c.upper : c.lower)));
    result.active_bounds += is_bound;
  }
}

// Chooses bounds for the pool, and returns the largest violation outside it.
template <typename Real>
double ConstraintLayer<Real>::choose_candidates(const Limits& limits, double tolerance) {
  const Index n = smoother_->bounded_rows();
  const auto excess = [&](Index i) {
    const auto value = static_cast<double>(fitted_[i]);
    return std::max(value - limits.ceiling, limits.floor - value);
  };
  candidates_.clear();
  double worst = 0;
  for (Index i = 0; i < n; ++i) {
    const double amount = excess(i);
    if (amount <= 0 || is_pooled_[i]) continue;
    raise(worst, amount);
    if (!(amount > tolerance)) continue;
    // In a run of violations, holding the peak tends to mend the rest.
    const auto higher = [&](Index k) {
      return k >= 0 && k < n && !is_pooled_[k] && excess(k) > amount;
    };
    if (!smoother_->ordered() || !(higher(i - 1) || higher(i + 1)))
      candidates_.emplace_back(amount, i);
  }
  if (candidates_.empty()) return worst;

  // Many violations may need few active bounds, so the pool starts small. If most of it turns out
  // to be active, the bounds act alone, and all that are violated will be needed.
  const Index found = std::ssize(candidates_);
  const Index active = std::ssize(pool_.active());
  const Index pooled = std::ssize(pooled_rows_);
  const bool act_alone = !smoother_->ordered() && pooled >= 48 && 4 * active > 3 * pooled;
  const Index growth = has_few_dimensions() ? 1 : act_alone ? 10 : 3;
  Index wanted = std::min(found, std::max<Index>(48, growth * active));
  // A block of solves costs little more than one, so near misses fill it: they are often next.
  if (!smoother_->ordered() && wanted == found && n > 100) {
    for (Index i = 0; i < n; ++i) {
      if (!is_pooled_[i] && excess(i) <= tolerance) candidates_.emplace_back(excess(i), i);
    }
    wanted = std::min(found + found / 2 + 12, std::ssize(candidates_));
    if (4 * (pooled + wanted) > 3 * n) wanted = std::ssize(candidates_);
  }
  if (wanted < std::ssize(candidates_)) {
    std::ranges::nth_element(candidates_, candidates_.begin() + wanted, std::greater());
    candidates_.resize(wanted);
  }
  std::ranges::sort(candidates_, {}, &std::pair<double, Index>::second);
  return worst;
}

template <typename Real>
void ConstraintLayer<Real>::admit_candidates(const Limits& limits, const Execution& execution) {
  const Index m = invariants();
  const Index old = std::ssize(pooled_rows_);
  const Index count = std::ssize(candidates_);
  View<Real> gram = pool_.extend(count);
  for (Index k = 0; k < count; ++k) {
    const Index row = candidates_[k].second;
    pooled_rows_.push_back(row);
    is_pooled_[row] = 1;
    pool_.constraints()[m + old + k] = {free_fit_[row], limits.floor, limits.ceiling};
    for (Index j = 0; j < m; ++j) gram(j, k) = responses_(row, j);
  }
  smoother_->entries(pooled_rows_, std::span(pooled_rows_).subspan(old),
                     gram.bottomRows(old + count), execution);
}

template <typename Real>
void ConstraintLayer<Real>::propose(const Indices& rows, const Execution& execution) {
  candidates_.clear();
  for (const Index row : rows) {
    if (!is_pooled_[row]) candidates_.emplace_back(0, row);
  }
  if (!candidates_.empty()) admit_candidates({}, execution);
}

// With far more rows than dimensions the pool would grow without end, and every step with it. The
// active bounds stay, so the objective still rises with each round, and so do the nearest others.
template <typename Real>
void ConstraintLayer<Real>::forget_slack_bounds() {
  const Index m = invariants();
  std::vector<std::pair<double, Index>> slacks;
  for (Index j = m; j < std::ssize(pool_.constraints()); ++j) {
    const auto& c = pool_.constraints()[j];
    const auto value = static_cast<double>(pool_.value(j));
    slacks.emplace_back(c.side != 0 ? -kInfinity : std::min(c.upper - value, value - c.lower), j);
  }
  const Index staying = 3 * std::ssize(pool_.active()) / 2 + 48;
  if (std::ssize(slacks) <= staying) return;
  std::ranges::sort(slacks);
  Indices kept(m);
  std::iota(kept.begin(), kept.end(), 0);
  for (Index k = 0; k < staying; ++k) kept.push_back(slacks[k].second);
  std::ranges::sort(kept);
  pool_.retain(kept);
  for (const Index row : pooled_rows_) is_pooled_[row] = 0;
  for (Index k = 0; k < staying; ++k)
    is_pooled_[pooled_rows_[k] = pooled_rows_[kept[m + k] - m]] = 1;
  pooled_rows_.resize(staying);
}

template <typename Real>
ConstraintResult ConstraintLayer<Real>::solve(const Limits& limits,
                                              const ConstraintOptions& options,
                                              const Execution& execution) {
  using Status = ConstraintResult::Status;
  using Ending = typename DualActiveSet<Real>::Ending;
  auto& constraints = pool_.constraints();
  for (Index j = 0; j < std::ssize(constraints); ++j) {
    constraints[j].start =
        j < invariants() ? free_values_[j] : free_fit_[pooled_rows_[j - invariants()]];
    constraints[j].lower = j < invariants() ? limits.lower[j] * scales_[j] : limits.floor;
    constraints[j].upper = j < invariants() ? limits.upper[j] * scales_[j] : limits.ceiling;
  }

  // Nearly dependent constraints magnify what is left violated, so spare digits are used.
  const double aim = options.tolerance * (std::is_same_v<Real, double> ? 0.1 : 1e-5);
  ConstraintResult result;
  Index steps_left = options.max_steps;
  for (int refinements = 0;;) {
    const Ending ending = pool_.solve(aim, steps_left, execution);
    result.steps = options.max_steps - steps_left;
    evaluate(execution);
    measure(result);
    raise(result.violation, choose_candidates(limits, aim));
    const bool accurate = std::max(result.violation, result.slackness) <= options.tolerance;
    if (accurate && (candidates_.empty() || ending != Ending::solved)) {
      result.status = Status::solved;
    } else if (ending != Ending::solved) {
      result.status = ending == Ending::infeasible ? Status::infeasible : Status::out_of_steps;
    } else if (std::ssize(pooled_rows_) + std::ssize(candidates_) > options.max_pool) {
      result.status = Status::crowded;
    } else if (!candidates_.empty()) {
      if (has_few_dimensions()) forget_slack_bounds();
      admit_candidates(limits, execution);
      continue;
    } else if (++refinements <= kRefinements) {
      continue;
    }
    return result;
  }
}

template <typename Real>
double ConstraintLayer<Real>::multiplier(Index invariant) const {
  return static_cast<double>(pool_.constraints()[invariant].multiplier) * scales_[invariant];
}

template <typename Real>
Indices ConstraintLayer<Real>::conflict() const {
  Indices involved = pool_.conflict();
  std::erase_if(involved, [&](Index j) { return j >= invariants(); });
  std::ranges::sort(involved);
  return involved;
}

template class ConstraintLayer<double>;
template class ConstraintLayer<DoubleDouble>;

}  // namespace lusi
