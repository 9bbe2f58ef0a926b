#include "evaluation/column_groups.h"

#include <cmath>

#include "lusi/limits.h"
#include "lusi/random.h"

namespace lusi {
namespace {

constexpr Index kQuartileRows = 20'000;

std::vector<Term> bind_groups(const Column& column, const Vector& cells, const Vector& weights,
                              const Indices& rows) {
  Predicate group;
  group.kind = PredicateKind::group;
  group.columns = {column.name};
  const RowMatrix taken = take_rows(cells, rows);
  return PredicateSet::bind({group}, {column}, taken, take_rows(weights, rows)).terms;
}

// The rows of each term, and last those of none. The terms ascend, with "missing" at the end.
std::vector<SparseColumn> deal(const std::vector<Term>& terms, const Vector& cells,
                               const Vector& weights) {
  std::vector<double> lows;
  std::vector<double> highs;
  std::size_t missing = terms.size();
  for (const Term& term : terms) {
    const Factor& factor = term.factors[0];
    if (std::isnan(factor.a)) {
      missing = lows.size();
    } else {
      lows.push_back(factor.a);
      highs.push_back(factor.kind == Factor::Kind::equal ? factor.a : factor.b);
    }
  }
  const auto group_of = [&](double cell) {
    if (std::isnan(cell)) return missing;
    std::size_t k = 0;  // a search without branches, since they could not be predicted
    for (std::size_t size = lows.size(); size > 1; size -= size / 2) {
      k += static_cast<std::size_t>(lows[k + size / 2] <= cell) * (size / 2);
    }
    return !lows.empty() && lows[k] <= cell && cell <= highs[k] ? k : terms.size();
  };
  std::vector<SparseColumn> members(terms.size() + 1);
  for (SparseColumn& group : members) group.rows.reserve(cells.size() / members.size() * 3 / 2);
  for (Index i = 0; i < cells.size(); ++i) {
    if (weights[i] > 0) members[group_of(cells[i])].rows.push_back(i);
  }
  for (SparseColumn& group : members) group.values.assign(group.rows.size(), 1.0);
  return members;
}

}  // namespace

ColumnGroups column_groups(const Table& table, const Vector& weights, Index column) {
  const Column& about = table.columns()[column];
  if (about.levels && (about.unused() || std::ssize(*about.levels) >= kMaxPredicates)) return {};
  const Vector cells = table.cells().col(column);
  Indices chosen;
  const Index stride = cells.size() / kQuartileRows + 1;
  Random random({0});
  for (Index begin = 0; begin < cells.size(); begin += stride) {
    const Index i = begin + static_cast<Index>(random.below(stride));
    if (i < cells.size() && weights[i] > 0) chosen.push_back(i);
  }
  ColumnGroups groups;
  const auto regroup = [&] {
    if (!chosen.empty()) groups.terms = bind_groups(about, cells, weights, chosen);
    groups.members = deal(groups.terms, cells, weights);
  };
  regroup();
  // A rare value that the chosen rows lack still gets its group.
  if (const Indices& missed = groups.members.back().rows; !missed.empty()) {
    chosen.insert(chosen.end(), missed.begin(), missed.end());
    regroup();
  }
  groups.members.pop_back();
  return groups;
}

}  // namespace lusi
