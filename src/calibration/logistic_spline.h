// A logistic regression whose logit is an INK spline, fitted by Newton steps on the chain.
#pragma once

#include <vector>

#include "calibration/score_bins.h"
#include "solver/chain.h"

namespace lusi {

// For the logit g over an axis t, minimises
//
//     log loss + (g'(t_0)^2 / kSlopeVariance + integral of g''^2 / flexibility) / 2,
//
// so a small flexibility gives Platt's sigmoid in t. As in Platt's method, the labels are first
// drawn in by half a case in all, which keeps g finite where the scores separate the classes.
class LogisticSpline {
 public:
  // `axis` has one value for each bin, never decreasing, with a standard deviation of 1.
  LogisticSpline(const ScoreBins& bins, std::vector<double> axis);

  // Starts from the previous fit, so it is quickest for flexibilities in order.
  void fit(double flexibility);

  // At each bin.
  const Vector& probabilities() const { return probabilities_; }

  // The total log loss of the cases, each left out by one Newton step from the fit.
  double leave_one_out_loss() const;

 private:
  // A logit g = K alpha + c. `pull` is gamma alpha, so that the penalty is g'pull / 2.
  struct Point {
    Vector logits;
    Vector pull;
  };

  double objective(const Point& point) const;
  Point newton_target(const Vector& logits);

  const ScoreBins& bins_;
  std::vector<double> axis_;
  Vector targets_;  // each bin's sum of drawn-in labels
  double base_logit_;

  std::vector<double> knots_;
  double regularization_ = 1;
  Vector curvatures_;
  Chain<double> chain_;
  Vector logits_;
  Vector probabilities_;
};

}  // namespace lusi
