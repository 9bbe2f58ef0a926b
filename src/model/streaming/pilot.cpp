#include "model/streaming/pilot.h"

#include <algorithm>
#include <cmath>

#include "features/sort.h"
#include "lusi/errors.h"
#include "lusi/limits.h"

namespace lusi::streaming {
namespace {

// Folds a value into a hash, by the finaliser of SplitMix64.
std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  std::uint64_t z = hash + value + 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

// Hashes cells by value. A level counts by its text, since blocks number levels differently.
class Hasher {
 public:
  explicit Hasher(const Table& table) : cells_(table.cells()) {
    for (const Column& column : table.columns()) {
      auto& keys = level_keys_.emplace_back();
      for (std::size_t k = 0; column.levels && k < column.levels->size(); ++k) {
        std::uint64_t& key = keys.emplace_back(0);
        for (const unsigned char byte : (*column.levels)[k]) key = mix(key, byte);
      }
    }
  }

  // For each of `rows`, the hash of these columns beside its position in `rows`.
  std::vector<Keyed> operator()(const Indices& rows, const Indices& columns) const {
    constexpr Index kRun = 256;  // independent hashes that advance together
    std::vector<Keyed> hashes(rows.size());
    for (Index first = 0; first < std::ssize(rows); first += kRun) {
      const Index end = std::min(first + kRun, std::ssize(rows));
      for (Index i = first; i < end; ++i) hashes[i].row = i;
      for (const Index j : columns) {
        const std::vector<std::uint64_t>& keys = level_keys_[j];
        for (Index i = first; i < end; ++i) {
          const double cell = cells_(rows[i], j);
          const bool level = cell < static_cast<double>(keys.size()) && !keys.empty() && cell >= 0;
          hashes[i].key =
              mix(hashes[i].key, level ? keys[static_cast<Index>(cell)] : sort_key(cell));
        }
      }
    }
    return hashes;
  }

 private:
  Table::Cells cells_;
  std::vector<std::vector<std::uint64_t>> level_keys_;
};

// Copies of a row as one, in the order of their hashes.
struct DistinctRows {
  Indices rows;
  std::vector<double> weights;
  std::vector<std::int64_t> groups;  // the lowest among the copies
  std::vector<std::uint64_t> hashes;

  DistinctRows(const Dataset& data, const Hasher& hasher) {
    const Indices used = data.rows_in_use();
    std::vector<Keyed> keyed = hasher(used, all_rows(std::ssize(data.table.columns())));
    for (Keyed& item : keyed) item.key = mix(item.key, sort_key(data.targets[used[item.row]]));
    sort_by_key(keyed);
    for (const Keyed& item : keyed) {
      const Index row = used[item.row];
      if (hashes.empty() || hashes.back() != item.key) {
        hashes.push_back(item.key);
        rows.push_back(row);
        weights.push_back(0);
        if (!data.groups.empty()) groups.push_back(data.groups[row]);
      }
      weights.back() += data.weights.size() > 0 ? data.weights[row] : 1;
      if (!groups.empty()) groups.back() = std::min(groups.back(), data.groups[row]);
    }
  }
};

// Marks the first row of each key, as far as a model could have that many groups.
void mark_first_of_each(std::vector<Keyed> keyed, std::vector<bool>& kept) {
  sort_by_key(keyed);
  Index found = 0;
  for (std::size_t k = 0; k < keyed.size() && found <= kMaxPredicates; ++k) {
    if (k > 0 && keyed[k].key == keyed[k - 1].key) continue;
    kept[keyed[k].row] = true;
    ++found;
  }
}

void mark_extremes(const auto& values, const Indices& rows, std::vector<bool>& kept) {
  for (const double sign : {1.0, -1.0}) {
    const auto key = [&](Index row) { return sort_key(sign * values[row]); };
    kept[std::ranges::min_element(rows, {}, key) - rows.begin()] = true;
  }
}

std::vector<bool> choose(const Survey& survey, const Dataset& data, const Hasher& hasher,
                         const Indices& rows) {
  std::vector<bool> kept(rows.size(), false);
  std::fill_n(kept.begin(), std::min(survey.capacity, std::ssize(rows)), true);
  if (std::ssize(rows) <= survey.capacity) return kept;

  std::vector<bool> seen(data.classes.size(), false);
  for (std::size_t k = 0; k < rows.size() && !seen.empty(); ++k) {
    const auto label = static_cast<Index>(data.targets[rows[k]]);
    if (!seen[label]) kept[k] = seen[label] = true;
  }
  if (data.classes.empty()) mark_extremes(data.targets, rows, kept);
  const std::vector<Column>& columns = data.table.columns();
  for (Index j = 0; survey.column_extremes && j < std::ssize(columns); ++j) {
    if (!columns[j].levels) mark_extremes(data.table.cells().col(j), rows, kept);
  }
  for (const Indices& grouping : PredicateSet::groupings(survey.invariants, columns)) {
    mark_first_of_each(hasher(rows, grouping), kept);
  }
  return kept;
}

// `last_hash` becomes that of the last row kept for its hash, if they fill the capacity.
Drawn draw(const Survey& survey, const Dataset& data,
           std::optional<std::uint64_t>* last_hash = nullptr) {
  const Hasher hasher(data.table);
  const DistinctRows distinct(data, hasher);
  const std::vector<bool> kept = choose(survey, data, hasher, distinct.rows);
  Drawn drawn{data.table.columns()};
  Indices rows;
  std::vector<double> weights;
  for (std::size_t k = 0; k < kept.size(); ++k) {
    if (!kept[k]) continue;
    rows.push_back(distinct.rows[k]);
    weights.push_back(distinct.weights[k]);
    if (!distinct.groups.empty()) drawn.groups.push_back(distinct.groups[k]);
  }
  if (last_hash && std::ssize(kept) >= survey.capacity)
    *last_hash = distinct.hashes[survey.capacity - 1];
  drawn.columns = data.table.columns_in_use(rows);
  drawn.cells = Recoder(data.table, drawn.columns).read(rows);
  drawn.targets = take_rows(data.targets, rows);
  drawn.weights = Vector::Map(weights.data(), std::ssize(weights));
  return drawn;
}

// A column holds numbers if it does in any part, and otherwise the levels of all.
std::vector<Column> common_columns(const std::vector<Drawn>& parts) {
  std::vector<Column> columns = parts[0].columns;
  for (const Drawn& part : parts) {
    require(part.columns.size() == columns.size(), "one block has ", columns.size(),
            " columns and another ", part.columns.size());
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const Column& own = part.columns[j];
      if (own.unused()) continue;
      if (columns[j].unused()) columns[j] = own;
      require(own.levels.has_value() == columns[j].levels.has_value(), "column '", own.name,
              "' holds numbers in one block and categories in another");
      if (!own.levels) continue;
      std::vector<std::string> both;
      std::ranges::set_union(*columns[j].levels, *own.levels, std::back_inserter(both));
      columns[j].levels = std::move(both);
    }
  }
  return columns;
}

Index rows_held(const Draws& draws) {
  Index rows = 0;
  for (const Drawn& part : draws.parts) rows += part.cells.rows();
  return rows;
}

Dataset stacked(const Draws& draws) {
  const std::vector<Column> columns = common_columns(draws.parts);
  const Index rows = rows_held(draws);
  RowMatrix cells(rows, std::ssize(columns));
  Dataset data{Table(), Vector(rows), draws.classes, Vector(rows), {}};
  Index first = 0;
  for (const Drawn& part : draws.parts) {
    const Index size = part.cells.rows();
    const Table table(part.columns,
                      Table::Cells(part.cells.data(), size, cells.cols(), {1, cells.cols()}));
    cells.middleRows(first, size) = Recoder(table, columns).read(0, size);
    data.targets.segment(first, size) = part.targets;
    data.weights.segment(first, size) = part.weights;
    data.groups.insert(data.groups.end(), part.groups.begin(), part.groups.end());
    first += size;
  }
  data.table = Table(columns, std::move(cells));
  return data;
}

}  // namespace

void Survey::add(Draws& total, const Dataset& block) const {
  const Indices used = block.rows_in_use();
  if (used.empty()) return;
  const double weight =
      block.weights.size() > 0 ? block.weights.sum() : static_cast<double>(used.size());
  merge(total, {{draw(*this, block)}, block.classes, std::ssize(used), weight});
}

void Survey::merge(Draws& total, const Draws& part) const {
  if (part.rows == 0) return;
  require(total.rows == 0 || total.classes == part.classes,
          "the blocks must all name the same classes");
  total.classes = part.classes;
  total.rows += part.rows;
  total.weight += part.weight;
  total.parts.insert(total.parts.end(), part.parts.begin(), part.parts.end());
  if (rows_held(total) > 3 * capacity) total.parts = {draw(*this, stacked(total))};
}

Pilot Survey::finish(const Draws& total) const {
  require(total.rows > 0, "there are no rows to fit, or all weights are zero");
  std::optional<std::uint64_t> last_hash;
  Drawn drawn = draw(*this, stacked(total), &last_hash);
  // Hashes are uniform, so the last one kept tells what share of them was kept.
  const double share = last_hash ? std::ldexp(static_cast<double>(*last_hash), -64) : 1;
  const double distinct = static_cast<double>(last_hash ? capacity : drawn.cells.rows()) / share;
  return {{Table(std::move(drawn.columns), std::move(drawn.cells)), std::move(drawn.targets),
           total.classes, std::move(drawn.weights), std::move(drawn.groups)},
          !last_hash,
          total.rows,
          distinct,
          total.weight};
}

}  // namespace lusi::streaming
