// Distribution-free bounds on how far the risk R can be from the empirical risk R_emp. Each ties
// together the number of independent rows N, a deviation epsilon and a probability delta:
//
//     P(deviation > epsilon) <= delta.
#pragma once

#include <cstdint>
#include <optional>

namespace lusi::theory {

// The most rows that a bound is given or asks for.
inline constexpr double kMaxBoundRows = 1e15;
// The same for the binomial bound, whose log-gamma terms cancel beyond it.
inline constexpr double kMaxBinomialRows = 1e10;

// Two of rows, epsilon and delta; the third is solved for. Where rows or epsilon stands alone,
// delta is 0.05.
struct BoundQuery {
  std::optional<double> rows;  // a whole number
  std::optional<double> epsilon;
  std::optional<double> delta;
  double empirical_risk = 0;  // measured from the least possible loss

  void fields(auto&& visit) {
    visit("rows", rows);
    visit("epsilon", epsilon);
    visit("delta", delta);
    visit("empirical_risk", empirical_risk);
  }
};

struct Bound {
  std::int64_t rows = 0;  // if solved for, the fewest that suffice
  double epsilon = 0;
  double delta = 1;            // at most 1; 0 where it underflows
  double log_delta = 0;        // as the formula gives it, so it may be positive
  double guaranteed_risk = 0;  // empirical_risk + epsilon
  bool vacuous = true;         // says no more than that the loss is within its range

  void fields(auto&& visit) {
    visit("rows", rows);
    visit("epsilon", epsilon);
    visit("delta", delta);
    visit("log_delta", log_delta);
    visit("guaranteed_risk", guaranteed_risk);
    visit("vacuous", vacuous);
  }
};

// The shape that all bounds but the binomial share, for a loss in [0, ceiling]:
//
//     ln P <= log_factor + G(2N) - rate * N * (epsilon / ceiling)^2,
//
// where G is the growth_limit of vc_dimension.
struct Inequality {
  double log_factor = 0;
  double vc_dimension = 0;
  double rate = 1;
  double ceiling = 1;

  void fields(auto&& visit) {
    visit("log_factor", log_factor);
    visit("vc_dimension", vc_dimension);
    visit("rate", rate);
    visit("ceiling", ceiling);
  }
};

// sup |R - R_emp| over K = exp(log_functions) functions: 2K exp(-2N epsilon^2).
Inequality hoeffding(double log_functions, double ceiling = 1);
// sup (R - R_emp), Vapnik's bound behind the guaranteed risk: 4 exp(G(2N) - N epsilon^2).
Inequality growth(double vc_dimension, double ceiling = 1);
// sup |R - R_emp|, after Vapnik and Chervonenkis: 4 exp(G(2N) - N epsilon^2 / 8). For a loss other
// than 0-1, the dimension is that of the sets {loss > level}, here and in `growth`.
Inequality vapnik_chervonenkis(double vc_dimension, double ceiling = 1);
// R(the minimiser of R_emp) - inf R, which is at most twice a bound on sup |R - R_emp|.
Inequality suboptimality(Inequality two_sided);

Bound solve(const Inequality& inequality, const BoundQuery& query);

// R - R_emp of one classifier on a test set.
struct HoldoutBounds {
  Bound hoeffding;  // one-sided like the other: exp(-2N epsilon^2)
  Bound binomial;   // Clopper and Pearson's exact limit

  void fields(auto&& visit) {
    visit("hoeffding", hoeffding);
    visit("binomial", binomial);
  }
};
// The classifier makes `errors` mistakes, or else errs on the share query.empirical_risk.
HoldoutBounds holdout_bounds(BoundQuery query, std::optional<std::int64_t> errors = std::nullopt);

// What the VC dimension h allows of the growth function: N ln 2 up to h, then h (ln(N / h) + 1).
double growth_limit(double vc_dimension, double rows);

}  // namespace lusi::theory
