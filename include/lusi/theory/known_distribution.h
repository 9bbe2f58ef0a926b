// Risks under squared loss when the distribution is known, so that they can be integrated.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "lusi/execution.h"
#include "lusi/matrix.h"

namespace lusi::theory {

// Gives a value for each of many x. It is only called on the caller's thread.
using Curve = std::function<Vector(const Vector&)>;

// x = low + (high - low) Beta(shape_a, shape_b), and E[y | x] = target(x).
struct KnownDistribution {
  Curve target;
  double low = 0;
  double high = 1;
  // The standard deviation of y's normal noise. Without it y is 0 or 1, so the squared loss of a
  // classifier is its 0-1 loss.
  std::optional<double> noise = 1;
  double shape_a = 1;
  double shape_b = 1;

  bool uniform() const { return shape_a == 1 && shape_b == 1; }

  void fields(auto&& visit) {
    visit("low", low);
    visit("high", high);
    visit("noise", noise);
    visit("shape_a", shape_a);
    visit("shape_b", shape_b);
  }
};

struct Sample {
  Vector x;
  Vector y;
};
// With the same seed, this is the first training set of the two simulations below.
Sample draw_sample(const KnownDistribution& distribution, Index rows, std::uint64_t seed);

// E (y - hypothesis(x))^2, by adaptive quadrature.
double functional_risk(const KnownDistribution& distribution, const Curve& hypothesis);

// The risks of one learner over many training sets.
struct Mise {
  double mise = 0;            // the mean of risks
  double standard_error = 0;  // of that
  double mean_empirical_risk = 0;
  double bayes_risk = 0;  // the target's own
  Vector risks;           // one for each training set
  Vector empirical_risks;

  void fields(auto&& visit) {
    visit("mise", mise);
    visit("standard_error", standard_error);
    visit("mean_empirical_risk", mean_empirical_risk);
    visit("bayes_risk", bayes_risk);
    visit("risks", risks);
    visit("empirical_risks", empirical_risks);
  }
};

// Fits a hypothesis, which is used only until the next call.
using Learner = std::function<Curve(const Sample&)>;

Mise estimate_mise(const KnownDistribution& distribution, const Learner& learner, Index rows,
                   Index repetitions, std::uint64_t seed, const Execution& execution = Execution());

// For least squares in the class sum_k alpha_k x^powers[k], whose best member is known:
// mise = bayes_risk + approximation_error + estimation_error.
struct RiskDecomposition : Mise {
  Vector best_coefficients;  // those of least risk
  double best_risk = 0;
  double approximation_error = 0;
  double estimation_error = 0;  // the mean of risks - best_risk
  RowMatrix coefficients;       // a row for each training set

  void fields(auto&& visit) {
    Mise::fields(visit);
    visit("best_coefficients", best_coefficients);
    visit("best_risk", best_risk);
    visit("approximation_error", approximation_error);
    visit("estimation_error", estimation_error);
    visit("coefficients", coefficients);
  }
};

RiskDecomposition decompose_risk(const KnownDistribution& distribution,
                                 const std::vector<int>& powers, Index rows, Index repetitions,
                                 std::uint64_t seed, const Execution& execution = Execution());

}  // namespace lusi::theory
