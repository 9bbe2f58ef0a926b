// A logit for each level of a column that has too many levels for trees to split off one by one.
// Boosting fits them as random effects, in turn with the trees.
#pragma once

#include <span>
#include <vector>

#include "auto/views.h"

namespace lusi::automatic {

struct LevelEffects {
  Index column = 0;
  Points values;  // a row for each level, and a last one of zeros for missing cells and new levels

  // With values of zero, for each column that needs them.
  static std::vector<LevelEffects> for_columns(const std::vector<Column>& columns, Index outputs);

  Index row_of(double cell) const {
    return cell >= 0 ? static_cast<Index>(cell) : values.rows() - 1;
  }

  // Takes a Newton step under a normal prior whose variance is estimated from the same sums, and
  // returns the step. `sums` are as from trees::sum_leaves; by chance, a sum of residuals has a
  // variance of `dispersion` times its curvature.
  Points step(std::span<const float> sums, double dispersion);

  // Adds the effects to the logits of these rows.
  void add(const Rows& cells, Matrix& logits) const;

  // Throws InputError unless `add` is safe.
  void validate(const std::vector<Column>& columns, Index outputs) const;

  void fields(auto&& visit) {
    visit("column", column);
    visit("values", values);
  }
};

}  // namespace lusi::automatic
