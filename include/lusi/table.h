// Raw rows: numeric and categorical columns, with missing cells.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lusi/matrix.h"

namespace lusi {

struct Column {
  std::string name;
  // Present for a categorical column, whose cells are positions in this list.
  std::optional<std::vector<std::string>> levels;

  // A column that held nothing in training is stored with no levels, and is never read again.
  bool unused() const { return levels && levels->empty(); }

  bool operator==(const Column&) const = default;
  void fields(auto&& visit) {
    visit("name", name);
    visit("levels", levels);
  }
};

// The cell of a level that the model has not seen. A missing cell is NaN.
inline constexpr double kNewLevel = -1;

// Named columns over cells that are never written. Copies are cheap and share the cells.
class Table {
 public:
  using Cells = Eigen::Map<const Matrix, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

  Table() : Table(RowMatrix()) {}
  // Numeric columns named x0, x1, ...
  explicit Table(RowMatrix cells);
  Table(std::vector<Column> columns, RowMatrix cells);
  // Borrows the cells, which `owner` or else the caller keeps alive.
  Table(std::vector<Column> columns, const Cells& cells, std::shared_ptr<const void> owner = {});

  Index rows() const { return rows_; }
  const std::vector<Column>& columns() const { return *columns_; }
  Cells cells() const;

  // A copy of the listed rows.
  Table take(const Indices& rows) const;

  // The columns with only the levels that these rows have, sorted. An empty one is `unused`.
  std::vector<Column> columns_in_use(const Indices& rows) const;

 private:
  void borrow(const Cells& cells);

  std::shared_ptr<const std::vector<Column>> columns_;
  std::shared_ptr<const void> owner_;
  const double* data_ = nullptr;
  Index rows_ = 0;
  Index row_stride_ = 0;
  Index column_stride_ = 0;
};

std::vector<Column> numbered_columns(Index count);

// The position of a named column, or an InputError that lists the names.
Index find_column(const std::vector<Column>& columns, std::string_view name);

// Reads a table's cells in terms of a model's columns: by position, with levels matched by text.
class Recoder {
 public:
  // Throws InputError if the number of columns or a column's kind differs.
  Recoder(const Table& table, const std::vector<Column>& wanted);

  // Rows begin to begin + count - 1. Throws InputError for an infinite cell.
  RowMatrix read(Index begin, Index count) const;
  RowMatrix read(const Indices& rows) const;

  // For each column, how many cells hold a level that `wanted` lacks.
  Indices count_new_levels() const;

 private:
  enum class Reading { number, level, ignored };
  void read_row(Index row, double* cells) const;

  Table table_;
  std::vector<Reading> readings_;
  std::vector<std::vector<double>> codes_;  // for each column and each of the table's levels
};

}  // namespace lusi
