#include "calibration/logistic_spline.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace lusi {
namespace {

constexpr double kSlopeVariance = 9;

double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

// The log loss of a case with label 0.
double softplus(double logit) {
  return std::max(logit, 0.0) + std::log1p(std::exp(-std::abs(logit)));
}

}  // namespace

LogisticSpline::LogisticSpline(const ScoreBins& bins, std::vector<double> axis)
    : bins_(bins), axis_(std::move(axis)), targets_(bins.size()), curvatures_(bins.size()) {
  const double total = std::reduce(bins.weights.begin(), bins.weights.end());
  const double ones = std::reduce(bins.positives.begin(), bins.positives.end());
  const double high = (ones + 0.5) / (ones + 1);
  const double low = 0.5 / (std::max(total - ones, 0.0) + 1);
  for (Index i = 0; i < bins.size(); ++i) {
    targets_[i] = high * bins.positives[i] + low * (bins.weights[i] - bins.positives[i]);
  }
  const double rate = std::clamp(targets_.sum() / total, 1e-15, 1 - 1e-15);
  base_logit_ = std::log(rate / (1 - rate));
  logits_.setConstant(bins.size(), base_logit_);
}

double LogisticSpline::objective(const Point& point) const {
  double sum = 0;
  for (Index i = 0; i < bins_.size(); ++i) {
    const double logit = point.logits[i];
    sum += bins_.weights[i] * softplus(logit) - targets_[i] * logit +
           (logit - base_logit_) * point.pull[i] / 2;  // the pulls add up to zero
  }
  return sum;
}

// The minimiser with the log loss replaced by its quadratic expansion about `logits`.
LogisticSpline::Point LogisticSpline::newton_target(const Vector& logits) {
  const Index n = bins_.size();
  Point target{Vector(n), Vector(n)};
  for (Index i = 0; i < n; ++i) {
    const double p = sigmoid(logits[i]);
    curvatures_[i] = bins_.weights[i] * std::max(p * (1 - p), 1e-20);
    target.pull[i] = curvatures_[i] * logits[i] + targets_[i] - bins_.weights[i] * p;
  }
  chain_.factor({.knots = knots_,
                 .polynomial = true,
                 .regularization = regularization_,
                 .diagonal = {curvatures_.data(), knots_.size()}});
  chain_.solve(target.pull.data(), target.logits.data(), 1);
  for (Index i = 0; i < n; ++i) target.pull[i] -= curvatures_[i] * target.logits[i];
  return target;
}

void LogisticSpline::fit(double flexibility) {
  // The kernel charges slope and bending alike. Stretching the axis by L divides the first charge
  // by L^2 and the second by L^3, which sets them apart.
  const double stretch = flexibility / kSlopeVariance;
  regularization_ = stretch * stretch / kSlopeVariance;
  knots_ = axis_;
  for (double& knot : knots_) knot = (knot - axis_[0]) * stretch;

  // The previous fit's penalty is unknown at this flexibility, so it only aims the first step.
  const Index n = bins_.size();
  Point best{Vector::Constant(n, base_logit_), Vector::Zero(n)};
  double least = objective(best);
  constexpr int kMaxSteps = 100;
  constexpr int kMaxHalvings = 30;
  for (int step = 0; step < kMaxSteps; ++step) {
    Point trial = newton_target(step == 0 ? logits_ : best.logits);
    double decrement = 0;
    for (Index i = 0; i < n; ++i) {
      decrement += curvatures_[i] * std::pow(trial.logits[i] - best.logits[i], 2);
    }
    if (step > 0 && decrement <= 1e-9 * (1 + least)) {
      best = std::move(trial);
      break;
    }
    double value = objective(trial);
    for (int halving = 0; halving < kMaxHalvings && !(value < least); ++halving) {
      trial = {(trial.logits + best.logits) / 2, (trial.pull + best.pull) / 2};
      value = objective(trial);
    }
    if (value < least) {
      best = std::move(trial);
      least = value;
    } else if (step > 0) {
      break;  // only rounding is left
    }
  }
  logits_ = std::move(best.logits);
  probabilities_ = logits_.unaryExpr(&sigmoid);
}

// Without a case, its bin's logit has the variance v = Sigma / (1 - Sigma p (1 - p)) and moves by
// v (p - label).
double LogisticSpline::leave_one_out_loss() const {
  Matrix diagonals(bins_.size(), 3);
  chain_.diagonals({&diagonals(0, 0), &diagonals(0, 1), &diagonals(0, 2)});
  double loss = 0;
  for (Index i = 0; i < bins_.size(); ++i) {
    const double p = probabilities_[i];
    const double sigma = diagonals(i, 0) * std::min(bins_.weights[i], 1.0);
    const double variance = sigma / std::max(1 - sigma * p * (1 - p), 1e-3);
    loss += bins_.positives[i] * softplus(variance * (1 - p) - logits_[i]) +
            (bins_.weights[i] - bins_.positives[i]) * softplus(variance * p + logits_[i]);
  }
  return loss;
}

}  // namespace lusi
