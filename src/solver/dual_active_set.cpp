#include "solver/dual_active_set.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/double_double.h"
#include "linalg/large_matrix.h"
#include "linalg/tiled.h"

namespace lusi {
namespace {

using std::abs, std::sqrt;

// From this size BLAS beats plain loops, and changing many constraints at once beats updating.
constexpr Index kLarge = 40;
// From this size, finding every constraint's value costs more than a step.
constexpr Index kCrowded = 400;

template <typename Real>
void grow(MatrixOf<Real>& matrix, Index used, Index needed) {
  if (matrix.rows() >= needed) return;
  const Index capacity = (needed + needed / 2 + 16) | 1;  // odd, to spread over the cache
  MatrixOf<Real> larger = large_matrix<Real>(capacity, capacity);
  for (Index j = 0; j < used; ++j) std::copy_n(&matrix(0, j), used, &larger(0, j));
  matrix.swap(larger);
}

}  // namespace

template <typename Real>
void DualActiveSet<Real>::clear() {
  constraints_.clear();
  active_.clear();
  mirrored_ = 0;
}

template <typename Real>
void DualActiveSet<Real>::deactivate() {
  while (rank() > 0) remove(rank() - 1);
}

template <typename Real>
View<Real> DualActiveSet<Real>::extend(Index count) {
  const Index old = size();
  grow(gram_, old, old + count);
  constraints_.resize(old + count);
  values_.resize(old + count);
  row_.resize(old + count);
  direction_.resize(old + count);
  return gram_.block(0, old, old + count, count);
}

template <typename Real>
void DualActiveSet<Real>::retain(const Indices& kept) {
  mirror_new_columns();
  mirrored_ = std::ssize(kept);
  for (Index j = 0; j < mirrored_; ++j) {
    for (Index i = 0; i < mirrored_; ++i) gram_(i, j) = gram_(kept[i], kept[j]);
    constraints_[j] = constraints_[kept[j]];
    values_[j] = values_[kept[j]];
  }
  constraints_.resize(mirrored_);
  for (Index& j : active_) j = std::ranges::lower_bound(kept, j) - kept.begin();
}

template <typename Real>
void DualActiveSet<Real>::mirror_new_columns() {
  for (Index first = mirrored_; first < size(); first += 32) {
    const Index end = std::min(first + 32, size());
    for (Index i = 0; i < end; ++i) {
      for (Index j = std::max(first, i + 1); j < end; ++j) gram_(j, i) = gram_(i, j);
    }
  }
  mirrored_ = size();
}

template <typename Real>
double DualActiveSet<Real>::excess(Index j) const {
  const Constraint& c = constraints_[j];
  if (c.side != 0) return 0;
  const auto value = static_cast<double>(values_[j]);
  return std::max(value - c.upper, c.lower - value);
}

template <typename Real>
std::int8_t DualActiveSet<Real>::violated_side(Index j) const {
  return values_[j] > constraints_[j].upper ? 1 : -1;
}

template <typename Real>
bool DualActiveSet<Real>::has_wrong_sign(Index j) const {
  const Constraint& c = constraints_[j];
  return c.lower != c.upper && static_cast<double>(c.multiplier) * c.side < 0;
}

// x = L^-1 x
template <typename Real>
void DualActiveSet<Real>::forward(Real* x) const {
  const Index k = rank();
  if (k >= kLarge) {
    blas::trsm<Real>(blas::Side::left, factor_.topLeftCorner(k, k), blas::Triangle::lower,
                     blas::Op::plain, Eigen::Map<MatrixOf<Real>>(x, k, 1));
    return;
  }
  for (Index j = 0; j < k; ++j) {
    const Real* column = &factor_(0, j);
    const Real solved = x[j] /= column[j];
    for (Index i = j + 1; i < k; ++i) x[i] -= column[i] * solved;
  }
}

// x = L'^-1 x
template <typename Real>
void DualActiveSet<Real>::backward(Real* x) const {
  const Index k = rank();
  if (k >= kLarge) {
    blas::trsm<Real>(blas::Side::left, factor_.topLeftCorner(k, k), blas::Triangle::lower,
                     blas::Op::transposed, Eigen::Map<MatrixOf<Real>>(x, k, 1));
    return;
  }
  for (Index j = k - 1; j >= 0; --j) {
    const Real* column = &factor_(0, j);
    Real sum = x[j];
    for (Index i = k - 1; i > j; --i) sum -= column[i] * x[i];
    x[j] = sum / column[j];
  }
}

// Splits constraint j into a combination of the active ones and a remainder, and returns the
// remainder's squared length: 0 if it is lost in the rounding of that combination.
template <typename Real>
Real DualActiveSet<Real>::project(Index j) {
  const Index k = rank();
  for (Index i = 0; i < k; ++i) row_[i] = gram_(active_[i], j);
  forward(row_.data());
  std::copy_n(row_.begin(), k, direction_.begin());
  backward(direction_.data());
  Real pivot = gram_(j, j);
  double terms = abs(static_cast<double>(pivot));
  for (Index i = 0; i < k; ++i) {
    pivot -= row_[i] * row_[i];
    const auto share = static_cast<double>(direction_[i]);
    terms += share * share * static_cast<double>(gram_(active_[i], active_[i]));
  }
  return pivot > 16 * kEpsilon<Real> * terms ? pivot : Real(0);
}

// Follows project(j).
template <typename Real>
void DualActiveSet<Real>::append(Index j, Real pivot) {
  const Index k = rank();
  grow(factor_, k, k + 1);
  for (Index i = 0; i < k; ++i) factor_(k, i) = row_[i];
  factor_(k, k) = sqrt(pivot);
  active_.push_back(j);
}

// Deleting a row of L leaves one diagonal too many, which rotations of neighbouring columns clear.
template <typename Real>
void DualActiveSet<Real>::remove(Index position) {
  constraints_[active_[position]].side = 0;
  constraints_[active_[position]].multiplier = 0;
  active_.erase(active_.begin() + position);
  const Index k = rank();
  if (position == k) return;
  for (Index j = 0; j <= k; ++j) {
    Real* column = &factor_(0, j);
    for (Index i = std::max(position, j - 1); i < k; ++i) column[i] = column[i + 1];
  }
  for (Index j = position; j < k; ++j) {
    Real* left = &factor_(0, j);
    Real* right = &factor_(0, j + 1);
    const Real length = sqrt(left[j] * left[j] + right[j] * right[j]);
    const Real cosine = left[j] / length;
    const Real sine = right[j] / length;
    for (Index i = j; i < k; ++i) {
      const Real first = left[i];
      left[i] = cosine * first + sine * right[i];
      right[i] = cosine * right[i] - sine * first;
    }
  }
}

// Makes `wanted` the active set, less those that depend on earlier ones. The part of L for the
// constraints that both lists begin with stays.
template <typename Real>
void DualActiveSet<Real>::refactor(const Indices& wanted, const Execution& execution) {
  const Index k = std::ssize(wanted);
  const Index kept = std::ranges::mismatch(active_, wanted).in1 - active_.begin();
  const Index fresh = k - kept;
  active_.resize(kept);
  grow(factor_, kept, k);
  for (Index j = 0; j < k; ++j) {
    const Real* column = &gram_(0, wanted[j]);
    for (Index i = std::max(j, kept); i < k; ++i) factor_(i, j) = column[wanted[i]];
  }
  View<Real> beside = factor_.block(kept, 0, fresh, kept);
  View<Real> corner = factor_.block(kept, kept, fresh, fresh);
  if (kept > 0 && fresh > 0) {
    MatrixOf<Real> solved = beside.transpose();
    tiled::solve<Real>(factor_.topLeftCorner(kept, kept), blas::Triangle::lower, blas::Op::plain,
                       solved, execution);
    beside = solved.transpose();
    blas::syrk<Real>(-1, beside, blas::Op::plain, 1, corner);
  }
  bool independent = tiled::cholesky<Real>(corner, execution);
  for (Index j = kept; independent && j < k; ++j) {
    independent =
        factor_(j, j) * factor_(j, j) > gram_(wanted[j], wanted[j]) * sqrt(kEpsilon<Real>);
  }
  if (independent) {
    active_ = wanted;
    return;
  }
  for (Index i = kept; i < k; ++i) {
    execution.check();
    if (const Real pivot = project(wanted[i]); pivot > 0) {
      append(wanted[i], pivot);
    } else {
      constraints_[wanted[i]].side = 0;
      constraints_[wanted[i]].multiplier = 0;
    }
  }
}

// The multipliers that hold every active constraint at its end.
template <typename Real>
void DualActiveSet<Real>::solve_active() {
  for (Index i = 0; i < rank(); ++i) {
    const Constraint& c = constraints_[active_[i]];
    row_[i] = c.start - (c.side > 0 ? c.upper : c.lower);
  }
  forward(row_.data());
  backward(row_.data());
  for (Index i = 0; i < rank(); ++i) constraints_[active_[i]].multiplier = row_[i];
}

template <typename Real>
void DualActiveSet<Real>::update_values() {
  const Index count = size();
  Real* values = values_.data();
  for (Index i = 0; i < count; ++i) values[i] = constraints_[i].start;
  for (const Index j : active_) {
    const Real* column = &gram_(0, j);
    const Real multiplier = constraints_[j].multiplier;
    for (Index i = 0; i < count; ++i) values[i] -= column[i] * multiplier;
  }
}

// Exchanges every misplaced constraint at once, for as long as their number tends to fall.
template <typename Real>
void DualActiveSet<Real>::pivot_in_blocks(double tolerance, Index& steps_left,
                                          const Execution& execution) {
  Index fewest = size() + 1;
  for (int patience = 3; patience > 0 && steps_left > 0; --steps_left) {
    update_values();
    Indices wanted;
    Indices entering;
    for (const Index j : active_) {
      if (!has_wrong_sign(j)) wanted.push_back(j);
    }
    for (Index j = 0; j < size(); ++j) {
      if (excess(j) > tolerance) entering.push_back(j);
    }
    const Index leaving = rank() - std::ssize(wanted);
    const Index misplaced = leaving + std::ssize(entering);
    if (misplaced <= 3) return;
    patience = misplaced < fewest ? 3 : patience - 1;
    fewest = std::min(fewest, misplaced);

    // Firmly held constraints go first, so that the next factorisation can keep their part.
    const auto firmness = [&](Index j) {
      const Constraint& c = constraints_[j];
      return c.lower == c.upper ? kInfinity : abs(static_cast<double>(c.multiplier));
    };
    const auto unsettled = std::ranges::mismatch(active_, wanted).in2;
    std::stable_sort(unsettled, wanted.end(),
                     [&](Index a, Index b) { return firmness(a) > firmness(b); });
    std::ranges::stable_sort(entering, [&](Index a, Index b) { return excess(a) > excess(b); });
    for (const Index j : active_) {
      if (has_wrong_sign(j)) constraints_[j].side = 0;
      if (constraints_[j].side == 0) constraints_[j].multiplier = 0;
    }
    for (const Index j : entering) {
      constraints_[j].side = violated_side(j);
      wanted.push_back(j);
    }
    refactor(wanted, execution);
    solve_active();
    // Among dependent constraints the choice is arbitrary, and single steps choose better.
    if (2 * (std::ssize(wanted) - rank()) > std::ssize(entering)) return;
  }
}

// Reaches multipliers of the right signs, from which Goldfarb and Idnani's steps can start.
template <typename Real>
void DualActiveSet<Real>::drop_wrong_signs(const Execution& execution) {
  for (Index before = -1; before != rank();) {
    before = rank();
    for (Index position = rank() - 1; position >= 0; --position) {
      if (!has_wrong_sign(active_[position])) continue;
      if (before >= kLarge) execution.check();
      remove(position);
    }
    if (rank() < before) solve_active();
  }
}

// Raises the multiplier of j until it holds, keeping the active constraints at their ends and
// dropping each whose multiplier falls to zero on the way. False if nothing stops the rise.
template <typename Real>
bool DualActiveSet<Real>::add_violated(Index j, Index& steps_left) {
  Constraint& entering = constraints_[j];
  const std::int8_t side = violated_side(j);
  Real gap = side > 0 ? values_[j] - entering.upper : Real(entering.lower) - values_[j];
  for (;; --steps_left) {
    const Real pivot = project(j);
    Real step = pivot > 0 ? gap / pivot : Real(0);
    Index blocking = -1;
    for (Index i = 0; i < rank(); ++i) {
      const Constraint& c = constraints_[active_[i]];
      const Real rate = direction_[i] * static_cast<double>(side * c.side);
      if (c.lower == c.upper || !(rate > 0)) continue;
      const Real room = abs(c.multiplier) / rate;
      if (room < step || (pivot == 0 && blocking < 0)) {
        step = room;
        blocking = i;
      }
    }
    if (pivot == 0 && blocking < 0) {
      conflict_ = {j};
      for (Index i = 0; i < rank(); ++i) {
        if (abs(direction_[i]) > 1e-6) conflict_.push_back(active_[i]);
      }
      entering.multiplier = 0;
      return false;
    }
    const Real signed_step = step * static_cast<double>(side);
    entering.multiplier += signed_step;
    for (Index i = 0; i < rank(); ++i) {
      constraints_[active_[i]].multiplier -= direction_[i] * signed_step;
    }
    if (blocking < 0) {
      entering.side = side;
      append(j, pivot);
      return true;
    }
    gap -= step * pivot;
    remove(blocking);
  }
}

// Steps among the constraints that are worst now, keeping only their values up to date.
template <typename Real>
bool DualActiveSet<Real>::add_worst_few(double tolerance, Index& steps_left,
                                        const Execution& execution) {
  constexpr Index kFew = 48;
  const auto worse = [&](Index a, Index b) { return excess(a) > excess(b); };
  Indices few(size());
  std::iota(few.begin(), few.end(), 0);
  std::ranges::nth_element(few, few.begin() + kFew, worse);
  few.resize(kFew);
  const double least = std::max(tolerance, excess(*std::ranges::min_element(few, worse)) / 4);
  for (Index added = 0; added < kFew && steps_left > 0; ++added, --steps_left) {
    execution.check();
    const Index worst = *std::ranges::min_element(few, worse);
    if (!(excess(worst) > least)) break;
    if (!add_violated(worst, steps_left)) return false;
    for (const Index j : few) {
      if (constraints_[j].side != 0) continue;
      const Real* column = &gram_(0, j);
      Real value = constraints_[j].start;
      for (const Index k : active_) value -= column[k] * constraints_[k].multiplier;
      values_[j] = value;
    }
  }
  return true;
}

template <typename Real>
typename DualActiveSet<Real>::Ending DualActiveSet<Real>::solve(double tolerance, Index& steps_left,
                                                                const Execution& execution) {
  mirror_new_columns();
  for (Index position = rank() - 1; position >= 0; --position) {
    const Constraint& c = constraints_[active_[position]];
    if (std::isinf(c.side > 0 ? c.upper : c.lower)) remove(position);
  }
  solve_active();
  if (size() >= kLarge) pivot_in_blocks(tolerance, steps_left, execution);
  drop_wrong_signs(execution);
  for (;; --steps_left) {
    if (size() >= kLarge) execution.check();
    update_values();
    Index worst = -1;
    double largest = tolerance;
    for (Index j = 0; j < size(); ++j) {
      if (const double amount = excess(j); amount > largest) {
        largest = amount;
        worst = j;
      }
    }
    if (worst < 0) return Ending::solved;
    if (steps_left <= 0) return Ending::out_of_steps;
    if (size() < kCrowded ? add_violated(worst, steps_left)
                          : add_worst_few(tolerance, steps_left, execution))
      continue;
    solve_active();
    update_values();
    return Ending::infeasible;
  }
}

template class DualActiveSet<double>;
template class DualActiveSet<DoubleDouble>;

}  // namespace lusi
