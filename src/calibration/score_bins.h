// Scores summarised by a few hundred bins, so that only the sort depends on the number of rows.
#pragma once

#include <vector>

#include "lusi/matrix.h"

namespace lusi {

// Bins in order of score. Equal scores share one; the least and the greatest have their own.
struct ScoreBins {
  std::vector<double> scores;     // the median of each, increasing strictly
  std::vector<double> weights;    // its number of cases
  std::vector<double> positives;  // its weighted sum of targets

  // Bins one column of `cells`. Weights are positive.
  ScoreBins(const Rows& cells, Index column, const Vector& targets, const Vector& row_weights);

  Index size() const { return std::ssize(scores); }
};

}  // namespace lusi
