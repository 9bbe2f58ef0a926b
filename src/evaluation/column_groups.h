#pragma once

#include <vector>

#include "lusi/predicates.h"

namespace lusi {

struct ColumnGroups {
  std::vector<Term> terms;
  std::vector<SparseColumn> members;
};

// What "group:COLUMN" means on the rows of positive weight, at a cost that does not depend on the
// table's width. The quartiles of a long column are estimated from some of its rows. There are no
// groups for a column with more than kMaxPredicates levels.
ColumnGroups column_groups(const Table& table, const Vector& weights, Index column);

}  // namespace lusi
