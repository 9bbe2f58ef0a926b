#include "evaluation/column_groups.h"

#include <utility>

#include "lusi/errors.h"
#include "lusi/limits.h"

namespace lusi {

ColumnGroups column_groups(const Table& table, const Vector& weights, Index column) {
  const Column& about = table.columns()[column];
  if (about.levels && (about.unused() || std::ssize(*about.levels) >= kMaxPredicates)) return {};
  const RowMatrix cells = table.cells().col(column);
  Predicate group;
  group.kind = PredicateKind::group;
  group.columns = {about.name};
  PredicateSet set = PredicateSet::bind({group}, {about}, cells, weights);
  std::vector<SparseColumn> members = set.evaluate_sparse(cells);
  return {std::move(set.terms), std::move(members)};
}

}  // namespace lusi
