// The rows as the members of the automatic classifier see them.
#pragma once

#include <cstdint>
#include <vector>

#include "lusi/dataset.h"

namespace lusi::automatic {

// What predictions are scored against.
struct Outcomes {
  Matrix outputs;    // rows x 1 for two classes, else rows x classes: the share of each class
  Vector cases;      // how many independent cases each row stands for
  Vector weights;    // scaled to the sum of `cases`
  Vector base_rate;  // the weighted mean of the outputs

  Outcomes take(const Indices& rows) const {
    return {take_rows(outputs, rows), take_rows(cases, rows), take_rows(weights, rows), base_rate};
  }
};

// Identical rows are merged and the rest shuffled, so any leading part is a random sample and
// nothing depends on the order of the input, or on whether copies came as rows or as weights.
struct Sample : Outcomes {
  const std::vector<Column>& columns;
  RowMatrix cells;
  std::vector<int> labels;          // the heaviest class of each row
  std::vector<std::int64_t> units;  // rows of one unit are left out together
  bool grouped = false;             // whether any unit has several rows
  std::vector<int> folds;
  int fold_count = 0;  // below 2 if nothing can be left out
  Indices row_of;      // for each row of the TrainingSet, or -1 if it was not kept

  // Throws InputError if there are groups but only one.
  explicit Sample(const TrainingSet& set);

  Index rows() const { return cells.rows(); }

  // Those of the listed rows that lie outside a fold, and those inside it.
  Indices outside(int fold, Indices listed) const;
  Indices inside(int fold, Indices listed) const;
};

}  // namespace lusi::automatic
