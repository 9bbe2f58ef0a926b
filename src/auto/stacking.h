// From the members' held-out scores to one set of logits. Scores and logits have a row for each of
// the outcomes' first rows, and its columns: one for two classes, else one for each class.
#pragma once

#include <vector>

#include "auto/family.h"
#include "auto/sample.h"

namespace lusi::automatic {

// The logistic function of one column, or the softmax of several.
Matrix probabilities_of(const Matrix& logits);

// The weighted sum.
double log_loss(const Matrix& logits, const Outcomes& outcomes);

// The Brier score over that of the base rate.
double scaled_brier(const Matrix& logits, const Outcomes& outcomes);

// logits = slope scores + bias
struct Link {
  double slope = 1;
  Vector bias;

  // The most probable link. Its slope is not negative: left-out scores of pure noise tend to
  // oppose the labels, and must not be turned round into skill.
  static Link fit(const Matrix& scores, const Outcomes& outcomes, const LinkPrior& prior);

  // The link that the prior expects.
  static Link of(const LinkPrior& prior, Index outputs);

  Matrix apply(Matrix scores) const;
};

// Weights w >= 0 that sum to 1 and minimise
//
//     n/2 ln Brier(the average) + T KL(w, prior).
//
// The first term rewards members that err differently; the second steadies small samples.
Vector stacking_weights(const std::vector<Matrix>& logits, const Vector& prior,
                        const Outcomes& outcomes);

// The most probable weights under the log loss and a narrow normal prior about `mixture`. They may
// be negative, so that one member can cancel another's error. Only the `kept` are not zero.
Vector freed_weights(const std::vector<Matrix>& logits, const Vector& mixture, const Indices& kept,
                     const Outcomes& outcomes);

Matrix weighted_sum(const std::vector<Matrix>& logits, const Vector& weights);

}  // namespace lusi::automatic
