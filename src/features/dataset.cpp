#include "lusi/dataset.h"

#include <algorithm>
#include <cmath>

#include "features/sort.h"
#include "lusi/errors.h"
#include "lusi/limits.h"

namespace lusi {
namespace {

void check_lengths(const Dataset& data) {
  const Index n = data.table.rows();
  require(n > 0, "there are no rows to fit");
  require(!data.table.columns().empty(), "there are no columns to learn from");
  require(data.targets.size() == n, "there are ", n, " rows but ", data.targets.size(), " targets");
  require(data.weights.size() == 0 || data.weights.size() == n, "there are ", n, " rows but ",
          data.weights.size(), " weights");
  require(data.groups.empty() || std::ssize(data.groups) == n, "there are ", n, " rows but ",
          data.groups.size(), " groups");
}

void check_targets(const TrainingSet& set) {
  const Index classes = std::ssize(set.classes);
  if (classes == 0) return;
  std::vector<double> totals(classes, 0.0);
  for (Index i = 0; i < set.targets.size(); ++i)
    totals[static_cast<Index>(set.targets[i])] += set.weights[i];
  const Index present = classes - std::ranges::count(totals, 0.0);
  require(present >= 2, "the target has only one class, '",
          set.classes[static_cast<Index>(set.targets[0])], "'; at least two are needed");
  const double cases = std::max<double>(set.targets.size(), set.weights.sum());
  require(present <= 10 || present <= cases / 2, "the target has ", present,
          " different values in ", set.targets.size(),
          " rows, so it looks like an identifier or a measurement; ",
          "choose another column, or use regression");
  require<LimitError>(classes <= kMaxClasses, "the target has ", classes, " classes; the limit is ",
                      kMaxClasses, ". If it is a measurement, use regression");
}

}  // namespace

Dataset Dataset::take(const Indices& rows) const {
  check_lengths(*this);
  Dataset part{table.take(rows), take_rows(targets, rows), classes, {}, {}};
  if (weights.size() > 0) part.weights = take_rows(weights, rows);
  for (std::size_t i = 0; i < rows.size() && !groups.empty(); ++i) {
    part.groups.push_back(groups[rows[i]]);
  }
  return part;
}

Indices Dataset::rows_in_use() const {
  check_lengths(*this);
  const Index count = std::ssize(classes);
  Indices rows;
  rows.reserve(table.rows());
  for (Index i = 0; i < table.rows(); ++i) {
    const double weight = weights.size() > 0 ? weights[i] : 1;
    require(weight >= 0 && std::isfinite(weight), "the weight of row ", i + 1, " is ", weight,
            "; weights must be finite and not negative");
    if (weight == 0) continue;
    const double target = targets[i];
    require(std::isfinite(target), "the target of row ", i + 1, " is ", target);
    require(count == 0 || (target >= 0 && target < count && target == static_cast<Index>(target)),
            "the target of row ", i + 1, " is ", target, ", which is not one of ", count,
            " classes");
    rows.push_back(i);
  }
  return rows;
}

TrainingSet::TrainingSet(const Dataset& data)
    : classes(data.classes), source_rows(data.rows_in_use()) {
  const bool weighted = data.weights.size() > 0;
  for (std::size_t k = 0; k < source_rows.size() && !data.groups.empty(); ++k)
    groups.push_back(data.groups[source_rows[k]]);
  require(!source_rows.empty(), "all weights are zero");
  weights = weighted ? take_rows(data.weights, source_rows) : Vector::Ones(data.table.rows());
  require(weights.sum() < 1e100, "the weights are too large: a weight counts copies of a row");
  targets = take_rows(data.targets, source_rows);
  check_targets(*this);
  columns = data.table.columns_in_use(source_rows);
  cells = Recoder(data.table, columns).read(source_rows);
}

Matrix TrainingSet::outputs() const {
  if (classes.size() <= 2) return targets;
  Matrix indicators = Matrix::Zero(rows(), std::ssize(classes));
  for (Index i = 0; i < rows(); ++i) indicators(i, static_cast<Index>(targets[i])) = 1;
  return indicators;
}

MergedRows::MergedRows(const Rows& points, const ConstView<>& row_outputs,
                       const Vector& row_weights)
    : merged_of(points.rows()) {
  const Index n = points.rows();
  const auto compare = [&](Index a, Index b) {
    for (Index j = 1; j < points.cols(); ++j) {
      const auto order = sort_key(points(a, j)) <=> sort_key(points(b, j));
      if (std::is_neq(order)) return order;
    }
    return std::strong_ordering::equal;
  };
  std::vector<Keyed> sorted(n);
  for (Index i = 0; i < n; ++i) sorted[i] = {points.cols() > 0 ? sort_key(points(i, 0)) : 0, i};
  sort_by_key(sorted);

  first.reserve(n);
  for (auto run = sorted.begin(); run != sorted.end();) {
    const auto end =
        std::find_if(run, sorted.end(), [&](const Keyed& k) { return k.key != run->key; });
    if (points.cols() > 1) {
      std::sort(run, end,
                [&](const Keyed& a, const Keyed& b) { return std::is_lt(compare(a.row, b.row)); });
    }
    for (auto item = run; item != end; ++item) {
      if (item == run || std::is_neq(compare(item->row, item[-1].row))) first.push_back(item->row);
      merged_of[item->row] = std::ssize(first) - 1;
    }
    run = end;
  }

  weights = Vector::Zero(std::ssize(first));
  outputs = Matrix::Zero(rows(), row_outputs.cols());
  for (Index i = 0; i < n; ++i) weights[merged_of[i]] += row_weights[i];
  for (Index c = 0; c < outputs.cols(); ++c) {
    for (Index i = 0; i < n; ++i) outputs(merged_of[i], c) += row_weights[i] * row_outputs(i, c);
    for (Index u = 0; u < rows(); ++u) outputs(u, c) /= weights[u];
  }
}

}  // namespace lusi
