#include "lusi/table.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "lusi/errors.h"
#include "lusi/limits.h"

namespace lusi {

std::vector<Column> numbered_columns(Index count) {
  require<LimitError>(count <= kMaxColumns, "the table has ", count, " columns; the limit is ",
                      kMaxColumns);
  std::vector<Column> columns(count);
  for (Index j = 0; j < count; ++j) columns[j].name = "x" + std::to_string(j);
  return columns;
}

Index find_column(const std::vector<Column>& columns, std::string_view name) {
  // The columns of a plain array, x0, x1, ..., also answer to their numbers.
  for (const std::string& wanted : {std::string(name), text("x", name)}) {
    const auto found = std::ranges::find(columns, wanted, &Column::name);
    if (found != columns.end()) return found - columns.begin();
    if (name.empty() || name.find_first_not_of("0123456789") != std::string_view::npos) break;
  }
  constexpr std::size_t kShown = 20;
  std::string list;
  for (std::size_t j = 0; j < std::min(columns.size(), kShown); ++j) {
    list += (j ? ", " : "") + columns[j].name;
  }
  throw InputError("there is no column '", name, "'; the columns are ", list,
                   columns.size() > kShown ? ", ..." : "");
}

Table::Table(RowMatrix cells) {
  std::vector<Column> columns = numbered_columns(cells.cols());
  *this = Table(std::move(columns), std::move(cells));
}

Table::Table(std::vector<Column> columns, RowMatrix cells)
    : columns_(std::make_shared<const std::vector<Column>>(std::move(columns))) {
  const auto owned = std::make_shared<const RowMatrix>(std::move(cells));
  owner_ = owned;
  borrow(Cells(owned->data(), owned->rows(), owned->cols(), {1, owned->cols()}));
}

Table::Table(std::vector<Column> columns, const Cells& cells, std::shared_ptr<const void> owner)
    : columns_(std::make_shared<const std::vector<Column>>(std::move(columns))),
      owner_(std::move(owner)) {
  borrow(cells);
}

void Table::borrow(const Cells& cells) {
  require(cells.cols() == std::ssize(*columns_), "the table has ", cells.cols(),
          " columns of cells but ", columns_->size(), " names");
  require<LimitError>(cells.rows() <= kMaxRows, "the table has ", cells.rows(),
                      " rows; the limit is ", kMaxRows);
  require<LimitError>(cells.cols() <= kMaxColumns, "the table has ", cells.cols(),
                      " columns; the limit is ", kMaxColumns);
  for (const Column& column : *columns_) {
    const std::size_t levels = column.levels ? column.levels->size() : 0;
    require<LimitError>(levels <= kMaxLevels, "column '", column.name, "' has ", levels,
                        " levels; the limit is ", kMaxLevels);
  }
  data_ = cells.data();
  rows_ = cells.rows();
  row_stride_ = cells.innerStride();
  column_stride_ = cells.outerStride();
}

Table::Cells Table::cells() const {
  return {data_, rows_, std::ssize(*columns_), {column_stride_, row_stride_}};
}

Table Table::take(const Indices& rows) const {
  const Cells all = cells();
  const auto owned = std::make_shared<RowMatrix>(std::ssize(rows), all.cols());
  for (Index i = 0; i < owned->rows(); ++i) {
    require(rows[i] >= 0 && rows[i] < rows_, "the table has no row ", rows[i]);
    for (Index j = 0; j < all.cols(); ++j) (*owned)(i, j) = all(rows[i], j);
  }
  Table taken = *this;
  taken.owner_ = owned;
  taken.borrow(Cells(owned->data(), owned->rows(), owned->cols(), {1, owned->cols()}));
  return taken;
}

std::vector<Column> Table::columns_in_use(const Indices& rows) const {
  const Table::Cells cells = this->cells();
  std::vector<Column> columns;
  for (Index j = 0; j < cells.cols(); ++j) {
    const Column& given = (*columns_)[j];
    Column& column = columns.emplace_back(Column{given.name, std::vector<std::string>()});
    if (!given.levels) {
      const auto filled = [&](Index i) { return !std::isnan(cells(i, j)); };
      if (std::ranges::any_of(rows, filled)) column.levels.reset();
      continue;
    }
    std::vector<bool> seen(given.levels->size());
    for (const Index i : rows) {
      const double code = cells(i, j);
      if (code >= 0 && code < seen.size()) seen[static_cast<Index>(code)] = true;
    }
    auto& levels = *column.levels;
    for (std::size_t k = 0; k < seen.size(); ++k) {
      if (seen[k]) levels.push_back((*given.levels)[k]);
    }
    std::ranges::sort(levels);
    levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
  }
  return columns;
}

Recoder::Recoder(const Table& table, const std::vector<Column>& wanted)
    : table_(table), readings_(wanted.size(), Reading::number), codes_(wanted.size()) {
  require(table.columns().size() == wanted.size(), "the table has ", table.columns().size(),
          " columns but the model was fitted on ", wanted.size());
  const Table::Cells cells = table.cells();
  for (Index j = 0; j < cells.cols(); ++j) {
    const Column& given = table.columns()[j];
    if (wanted[j].unused()) {
      readings_[j] = Reading::ignored;
    } else if (given.levels.has_value() != wanted[j].levels.has_value()) {
      readings_[j] = Reading::ignored;
      for (Index i = 0; i < cells.rows(); ++i) {
        require(std::isnan(cells(i, j)), "column '", wanted[j].name, "' held ",
                given.levels ? "numbers" : "categories", " in training but now holds ",
                given.levels ? "categories" : "numbers");
      }
    } else if (given.levels) {
      readings_[j] = Reading::level;
      // A model's levels are sorted, so a one-row prediction need not index them all.
      const auto& known = *wanted[j].levels;
      const bool sorted = std::ranges::is_sorted(known);
      std::unordered_map<std::string_view, Index> positions;
      for (Index k = 0; k < std::ssize(known) && !sorted; ++k) positions.emplace(known[k], k);
      for (const std::string& level : *given.levels) {
        Index k = std::ssize(known);
        if (sorted) {
          k = std::ranges::lower_bound(known, level) - known.begin();
        } else if (const auto found = positions.find(level); found != positions.end()) {
          k = found->second;
        }
        codes_[j].push_back(k < std::ssize(known) && known[k] == level ? k : kNewLevel);
      }
    }
  }
}

void Recoder::read_row(Index row, double* cells) const {
  const Table::Cells source = table_.cells();
  for (Index j = 0; j < source.cols(); ++j) {
    const double cell = source(row, j);
    const std::string& name = table_.columns()[j].name;
    if (readings_[j] == Reading::ignored || std::isnan(cell)) {
      cells[j] = kMissing;
    } else if (readings_[j] == Reading::number) {
      require(std::isfinite(cell), "column '", name, "' contains infinity, in row ", row + 1);
      cells[j] = cell + 0.0;  // -0 becomes 0
    } else {
      require(cell >= kNewLevel && cell < codes_[j].size() && cell == static_cast<Index>(cell),
              "column '", name, "' has the code ", cell, ", which is not one of its levels");
      cells[j] = cell == kNewLevel ? kNewLevel : codes_[j][static_cast<Index>(cell)];
    }
  }
}

RowMatrix Recoder::read(Index begin, Index count) const {
  RowMatrix cells(count, std::ssize(readings_));
  for (Index i = 0; i < count; ++i) read_row(begin + i, cells.data() + i * cells.cols());
  return cells;
}

RowMatrix Recoder::read(const Indices& rows) const {
  RowMatrix cells(std::ssize(rows), std::ssize(readings_));
  for (Index i = 0; i < cells.rows(); ++i) read_row(rows[i], cells.data() + i * cells.cols());
  return cells;
}

Indices Recoder::count_new_levels() const {
  Indices counts(readings_.size(), 0);
  if (std::ranges::count(readings_, Reading::level) == 0) return counts;
  std::vector<double> cells(readings_.size());
  for (Index i = 0; i < table_.rows(); ++i) {
    read_row(i, cells.data());
    for (std::size_t j = 0; j < cells.size(); ++j) {
      counts[j] += readings_[j] == Reading::level && cells[j] == kNewLevel;
    }
  }
  return counts;
}

}  // namespace lusi
