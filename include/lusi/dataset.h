// Labelled rows, as the user gives them and as the trainers work on them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lusi/table.h"

namespace lusi {

struct Dataset {
  Table table;
  // A position in `classes` for each row; with no classes, the value to regress on.
  Vector targets;
  std::vector<std::string> classes;
  // A weight w stands for w copies of the row. Empty means 1 for all.
  Vector weights;
  // Rows with one number here are left out together. Empty means no groups.
  std::vector<std::int64_t> groups;

  Dataset take(const Indices& rows) const;

  // The rows of positive weight. Throws InputError for a bad length, weight or target.
  Indices rows_in_use() const;
};

// A Dataset after every check, without its rows of zero weight. Levels are sorted and all in use,
// so nothing depends on the order in which the rows came.
struct TrainingSet {
  std::vector<Column> columns;
  RowMatrix cells;
  Vector targets;
  std::vector<std::string> classes;
  Vector weights;
  std::vector<std::int64_t> groups;
  Indices source_rows;  // each row's position in the Dataset

  // Throws InputError for anything that no trainer could fit.
  explicit TrainingSet(const Dataset& data);

  Index rows() const { return cells.rows(); }

  // What a kernel model fits: one column for the value or for the second of two classes,
  // otherwise an indicator of each class.
  Matrix outputs() const;
};

// Identical rows as one row with their total weight and mean outputs.
struct MergedRows {
  Indices first;      // for each merged row, one row that it stands for
  Indices merged_of;  // for each row, its merged row
  Vector weights;
  Matrix outputs;

  // Merges equal rows of `points` (NaN equals NaN) and puts them in lexicographic order.
  MergedRows(const Rows& points, const ConstView<>& row_outputs, const Vector& row_weights);

  Index rows() const { return weights.size(); }
};

}  // namespace lusi
