// The first pass: a sample of the rows that does not depend on their order or on the blocks.
#pragma once

#include "lusi/dataset.h"
#include "lusi/predicates.h"

namespace lusi::streaming {

// Rows with their total weights.
struct Drawn {
  std::vector<Column> columns;
  RowMatrix cells;
  Vector targets;
  Vector weights;
  std::vector<std::int64_t> groups;

  void fields(auto&& visit) {
    visit("columns", columns);
    visit("cells", cells);
    visit("targets", targets);
    visit("weights", weights);
    visit("groups", groups);
  }
};

struct Draws {
  std::vector<Drawn> parts;  // thinned to one whenever they grow too many
  std::vector<std::string> classes;
  Index rows = 0;  // seen, with a positive weight
  double weight = 0;

  void fields(auto&& visit) {
    visit("parts", parts);
    visit("classes", classes);
    visit("rows", rows);
    visit("weight", weight);
  }
};

struct Pilot {
  Dataset data;
  bool complete = false;  // it has every distinct row
  // Of the whole table:
  Index rows = 0;
  double distinct_rows = 0;  // within about 1 / sqrt(capacity)
  double weight = 0;
};

// Keeps the distinct rows of lowest hash, each with the weight of all its copies. To these it adds
// witnesses of what a sample could miss: each class, each group of an invariant, and the extremes.
// A row that is kept among many is kept among any fewer, so draws can be merged and drawn again.
struct Survey {
  Index capacity = 0;
  std::vector<Predicate> invariants;
  bool column_extremes = false;  // and not only those of a measured target

  void add(Draws& total, const Dataset& block) const;
  void merge(Draws& total, const Draws& part) const;
  Pilot finish(const Draws& total) const;

  void fields(auto&& visit) {
    visit("capacity", capacity);
    visit("invariants", invariants);
    visit("column_extremes", column_extremes);
  }
};

}  // namespace lusi::streaming
