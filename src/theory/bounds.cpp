#include "lusi/theory/bounds.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "lusi/bisection.h"
#include "lusi/distributions.h"
#include "lusi/errors.h"

namespace lusi::theory {
namespace {

constexpr double kDefaultDelta = 0.05;

// The logarithm of a bound on P(deviation > epsilon). Once negative, it falls in both arguments.
using LogTail = std::function<double(double rows, double epsilon)>;

void check(const BoundQuery& query, double ceiling, double max_rows) {
  const auto& [rows, epsilon, delta, empirical_risk] = query;
  require(rows || epsilon, "give rows, epsilon or both");
  require(!(rows && epsilon && delta),
          "give at most two of rows, epsilon and delta; the third is computed");
  if (rows) {
    require(*rows >= 1 && *rows <= max_rows && *rows == std::floor(*rows),
            "rows must be a whole number from 1 to ", max_rows, ", not ", *rows);
  }
  if (epsilon) {
    require(*epsilon > 0 && std::isfinite(*epsilon), "epsilon must be positive, not ", *epsilon);
  }
  if (delta) require(*delta > 0 && *delta < 1, "delta must be between 0 and 1, not ", *delta);
  require(empirical_risk >= 0 && empirical_risk <= ceiling, "the empirical risk must be from 0 to ",
          ceiling, ", not ", empirical_risk);
}

Bound solve_tail(const LogTail& log_tail, const BoundQuery& query, double ceiling,
                 double max_rows) {
  check(query, ceiling, max_rows);
  Bound bound;
  bound.delta = query.delta.value_or(kDefaultDelta);
  bound.log_delta = std::log(bound.delta);
  const auto holds = [&](double rows, double epsilon) {
    return rows >= 1 && log_tail(rows, epsilon) <= bound.log_delta;
  };
  double rows = query.rows.value_or(max_rows);
  bound.epsilon = query.epsilon.value_or(0);
  if (!query.epsilon) {
    bound.epsilon = least_where([&](double epsilon) { return holds(rows, epsilon); },
                                std::numeric_limits<double>::max());
  } else if (!query.rows) {
    require<LimitError>(holds(rows, bound.epsilon), "epsilon = ", bound.epsilon,
                        " needs more than the limit of ", max_rows, " rows");
    rows = least_where([&](double n) { return holds(std::floor(n), bound.epsilon); }, max_rows);
  } else {
    bound.log_delta = log_tail(rows, bound.epsilon);
    bound.delta = std::exp(std::min(bound.log_delta, 0.0));
  }
  bound.rows = static_cast<std::int64_t>(rows);
  bound.guaranteed_risk = query.empirical_risk + bound.epsilon;
  bound.vacuous = bound.log_delta >= 0 || bound.guaranteed_risk >= ceiling;
  return bound;
}

}  // namespace

Inequality hoeffding(double log_functions, double ceiling) {
  require(log_functions >= 0 && std::isfinite(log_functions),
          "the class must hold at least one function, and finitely many");
  return {.log_factor = std::numbers::ln2 + log_functions, .rate = 2, .ceiling = ceiling};
}

Inequality growth(double vc_dimension, double ceiling) {
  return {2 * std::numbers::ln2, vc_dimension, 1, ceiling};
}

Inequality vapnik_chervonenkis(double vc_dimension, double ceiling) {
  return {2 * std::numbers::ln2, vc_dimension, 1.0 / 8, ceiling};
}

Inequality suboptimality(Inequality two_sided) {
  two_sided.rate /= 4;
  return two_sided;
}

Bound solve(const Inequality& inequality, const BoundQuery& query) {
  require(inequality.ceiling > 0 && std::isfinite(inequality.ceiling),
          "the ceiling of the loss must be positive and finite, not ", inequality.ceiling);
  const auto log_tail = [&](double rows, double epsilon) {
    const double relative = epsilon / inequality.ceiling;
    return inequality.log_factor + growth_limit(inequality.vc_dimension, 2 * rows) -
           inequality.rate * rows * relative * relative;
  };
  return solve_tail(log_tail, query, inequality.ceiling, kMaxBoundRows);
}

HoldoutBounds holdout_bounds(BoundQuery query, std::optional<std::int64_t> errors) {
  if (errors) {
    const auto count = static_cast<double>(*errors);
    require(query.rows.has_value(),
            "a count of errors needs rows; to find those, give the error rate");
    const double rows = query.rows.value_or(0);
    require(count >= 0 && count <= rows, "errors must be from 0 to rows, not ", *errors);
    query.empirical_risk = count / rows;
  }
  // The chance of at most k errors at the true rate p is I_{1-p}(N - k, k + 1). Left fractional, k
  // makes it smooth in N, and the limit then holds for any count up to k.
  const auto log_tail = [rate = query.empirical_risk](double rows, double epsilon) {
    if (rate == 1) return -HUGE_VAL;
    return log_beta_cdf(1 - rate - epsilon, rows * (1 - rate), rows * rate + 1);
  };
  const Bound binomial = solve_tail(log_tail, query, 1, kMaxBinomialRows);
  return {solve({.rate = 2}, query), binomial};
}

double growth_limit(double vc_dimension, double rows) {
  require(vc_dimension >= 0, "the VC dimension must be at least 0, not ", vc_dimension);
  require(rows >= 0, "rows must not be negative, not ", rows);
  if (rows <= vc_dimension) return rows * std::numbers::ln2;
  return vc_dimension == 0 ? 0 : vc_dimension * (std::log(rows / vc_dimension) + 1);
}

}  // namespace lusi::theory
