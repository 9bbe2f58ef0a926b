// Csiszar's I-projection, through its dual. With A the constraints' values by cell, m the masses
// and eta = log prior + A theta,
//
//   minimise G(theta) = sum_b m_b logsumexp(eta_b) - target' theta + width' |theta|.
//
// The smooth part has gradient A'(m p) - target and Hessian A' diag_b(m_b (diag(p_b) - p_b p_b'))
// A. Newton steps stay in one orthant, where |theta| is linear, and are damped as Levenberg's are,
// which also covers constraints that depend on each other. Conjugate gradients solve for them, so a
// step costs a few passes over the nonzeros of A however many constraints there are.

#include "invariants/entropy.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace lusi {
namespace {

using Values = std::vector<double>;

constexpr double kTolerance = 1e-10;
constexpr int kMaxSteps = 300;
constexpr std::size_t kMaxConjugateGradients = 500;
constexpr double kLeastDamping = 1e-13;
constexpr double kLargestLogitChange = 20;  // beyond it, `increase` would lose its digits

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double largest_magnitude(const Values& values) {
  double result = 0;
  for (const double value : values) result = std::max(result, std::abs(value));
  return result;
}

class DualSolver {
 public:
  DualSolver(const Distributions& priors, std::span<const MomentConstraint> constraints,
             const Execution& execution)
      : masses_(priors.masses),
        constraints_(constraints),
        execution_(execution),
        outcomes_(priors.outcomes),
        logits_(priors.log_priors),
        p_(logits_.size()),
        theta_(constraints.size()),
        slope_(constraints.size()),
        orthant_(constraints.size()),
        scale_(constraints.size()),
        stiffness_(constraints.size()) {
    normalise();
    // No distributions are further than this from the priors, so by weak duality a decrease of G
    // beyond it proves that none meet the constraints.
    for (std::size_t b = 0; b < masses_.size(); ++b) {
      largest_entropy_ -= masses_[b] * std::ranges::min(block(logits_, b));
    }
    const double share = 1.0 / static_cast<double>(outcomes_);
    for (std::size_t j = 0; j < constraints_.size(); ++j) {
      for_each_term(j, [&](std::size_t cell, double value) {
        scale_[j] += share * mass(cell) * std::abs(value);
        stiffness_[j] += share * mass(cell) * value * value;
      });
    }
  }

  std::optional<EntropyProjection> solve() {
    double damping = 1e-3;
    double decrease = 0;
    double last_move = 0;
    int steps_adrift = 0;
    for (int step = 0; step < kMaxSteps && decrease <= largest_entropy_; ++step) {
      execution_.check();
      const double residual = update_slope();
      if (residual <= kTolerance) {
        if (last_move < 0.1) return EntropyProjection{std::move(theta_), std::move(p_)};
        // Logits that keep moving while the residual vanishes are on their way to infinity.
        if (++steps_adrift > 3) break;
      }
      const Values change = newton_step(damping, std::min(0.1, std::sqrt(residual)));
      const Values shift = to_cells(change);
      const double move = largest_magnitude(shift);
      const double gain = move <= kLargestLogitChange ? -increase(change, shift) : -1;
      if (gain >= std::max(0.0, -0.1 * dot(slope_, change))) {
        for (std::size_t j = 0; j < theta_.size(); ++j) theta_[j] += change[j];
        for (std::size_t cell = 0; cell < shift.size(); ++cell) logits_[cell] += shift[cell];
        normalise();
        decrease += gain;
        last_move = move;
        damping = std::max(damping / 10, kLeastDamping);
      } else if (residual <= kTolerance) {
        last_move = move;  // the gain is lost in rounding
      } else {
        damping *= 20;
      }
    }
    return std::nullopt;
  }

 private:
  double mass(std::size_t cell) const { return masses_[cell / outcomes_]; }

  std::span<double> block(Values& cells, std::size_t b) const {
    return std::span(cells).subspan(b * outcomes_, outcomes_);
  }

  template <typename Visit>
  void for_each_term(std::size_t j, Visit visit) const {
    const MomentConstraint& constraint = constraints_[j];
    for (std::size_t k = 0; k < constraint.cells.size(); ++k) {
      visit(constraint.cells[k], constraint.values[k]);
    }
  }

  // Makes logits_ the logarithms of p_.
  void normalise() {
    for (std::size_t b = 0; b < masses_.size(); ++b) {
      const std::span<double> logits = block(logits_, b);
      const std::span<double> p = block(p_, b);
      const double top = std::ranges::max(logits);
      std::ranges::transform(logits, p.begin(), [&](double eta) { return std::exp(eta - top); });
      const double total = std::accumulate(p.begin(), p.end(), 0.0);
      const double offset = top + std::log(total);
      for (double& probability : p) probability /= total;
      for (double& logit : logits) logit -= offset;
    }
  }

  // A v
  Values to_cells(const Values& v) const {
    Values result(p_.size());
    for (std::size_t j = 0; j < v.size(); ++j) {
      if (v[j] == 0) continue;
      for_each_term(j, [&](std::size_t cell, double value) { result[cell] += value * v[j]; });
    }
    return result;
  }

  // A' (m p u)
  Values to_constraints(Values u) const {
    for (std::size_t b = 0, cell = 0; b < masses_.size(); ++b) {
      for (std::size_t c = 0; c < outcomes_; ++c, ++cell) u[cell] *= masses_[b] * p_[cell];
    }
    Values result(theta_.size());
    for (std::size_t j = 0; j < result.size(); ++j) {
      double sum = 0;
      for_each_term(j, [&](std::size_t cell, double value) { sum += value * u[cell]; });
      result[j] = sum;
    }
    return result;
  }

  Values hessian_times(const Values& v) const {
    Values u = to_cells(v);
    for (std::size_t b = 0; b < masses_.size(); ++b) {
      const std::span<double> cells = block(u, b);
      const double mean = std::inner_product(cells.begin(), cells.end(), &p_[b * outcomes_], 0.0);
      for (double& cell : cells) cell -= mean;
    }
    return to_constraints(std::move(u));
  }

  // Sets slope_ to the least subgradient of G and orthant_ to the sign that each multiplier has or
  // is about to take, 0 for one that rests inside its width. Returns the largest relative slope.
  double update_slope() {
    const Values fitted = to_constraints(Values(p_.size(), 1.0));
    double residual = 0;
    for (std::size_t j = 0; j < theta_.size(); ++j) {
      const double excess = fitted[j] - constraints_[j].target;
      const double width = constraints_[j].width;
      const bool rests = scale_[j] == 0 || (theta_[j] == 0 && std::abs(excess) < width);
      orthant_[j] = rests ? 0 : std::copysign(1.0, theta_[j] != 0 ? theta_[j] : -excess);
      slope_[j] = rests ? 0 : excess + orthant_[j] * width;
      if (!rests) residual = std::max(residual, std::abs(slope_[j]) / scale_[j]);
    }
    return residual;
  }

  // Solves (H + damping * stiffness) step = -slope for the multipliers that do not rest, until the
  // residual has fallen by the factor `accuracy`, and stops each at the edge of its orthant.
  Values newton_step(double damping, double accuracy) const {
    const std::size_t m = theta_.size();
    Values inverse_diagonal(m);
    for (std::size_t j = 0; j < m; ++j) {
      if (orthant_[j] == 0) continue;
      double diagonal = damping * stiffness_[j];
      for_each_term(j, [&](std::size_t cell, double value) {
        diagonal += mass(cell) * p_[cell] * (1 - p_[cell]) * value * value;
      });
      inverse_diagonal[j] = 1 / diagonal;
    }
    Values step(m);
    Values gradient = slope_;
    Values direction(m);
    double goal = 0;
    double previous = 1;
    for (std::size_t iteration = 0; iteration < kMaxConjugateGradients; ++iteration) {
      double size = 0;
      for (std::size_t j = 0; j < m; ++j) size += inverse_diagonal[j] * gradient[j] * gradient[j];
      if (iteration == 0) goal = accuracy * accuracy * size;
      if (size <= goal) break;
      execution_.check();
      for (std::size_t j = 0; j < m; ++j) {
        direction[j] = (size / previous) * direction[j] - inverse_diagonal[j] * gradient[j];
      }
      Values image = hessian_times(direction);
      for (std::size_t j = 0; j < m; ++j) image[j] += damping * stiffness_[j] * direction[j];
      const double curvature = dot(direction, image);
      if (curvature <= 0) break;
      for (std::size_t j = 0; j < m; ++j) {
        step[j] += size / curvature * direction[j];
        gradient[j] += size / curvature * image[j];
      }
      previous = size;
    }
    for (std::size_t j = 0; j < m; ++j) {
      const bool crosses = (theta_[j] + step[j]) * orthant_[j] < 0;
      if (crosses && constraints_[j].width > 0) step[j] = -theta_[j];
    }
    return step;
  }

  // G(theta + change) - G(theta) within the orthant, without subtracting two large sums.
  double increase(const Values& change, const Values& shift) const {
    double result = 0;
    for (std::size_t b = 0, cell = 0; b < masses_.size(); ++b) {
      double growth = 0;
      for (std::size_t c = 0; c < outcomes_; ++c, ++cell) {
        growth += p_[cell] * std::expm1(shift[cell]);
      }
      result += masses_[b] * std::log1p(growth);
    }
    for (std::size_t j = 0; j < change.size(); ++j) {
      result += change[j] * (orthant_[j] * constraints_[j].width - constraints_[j].target);
    }
    return result;
  }

  const Values& masses_;
  std::span<const MomentConstraint> constraints_;
  const Execution& execution_;
  std::size_t outcomes_;
  Values logits_;  // by cell, as is p_
  Values p_;
  Values theta_;  // by constraint, as are the rest
  Values slope_;
  Values orthant_;
  Values scale_;      // sum of |value| * mass, were the distributions uniform
  Values stiffness_;  // the same for value^2
  double largest_entropy_ = 0;
};

}  // namespace

std::optional<EntropyProjection> project(const Distributions& priors,
                                         std::span<const MomentConstraint> constraints,
                                         const Execution& execution) {
  return DualSolver(priors, constraints, execution).solve();
}

}  // namespace lusi
