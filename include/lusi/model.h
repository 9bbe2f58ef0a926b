// What every fitted model can do: predict raw rows, and go to and from a file.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lusi/execution.h"
#include "lusi/record.h"
#include "lusi/table.h"

namespace lusi {

// The const methods may run on several threads at once.
class Model {
 public:
  virtual ~Model() = default;

  std::vector<Column> columns;
  std::vector<std::string> classes;             // empty for a model of one number
  std::map<std::string, std::string> metadata;  // the caller's notes, kept in the file

  // One row for each of the table's: the class probabilities, or the one number. Columns are
  // matched by position and levels by text. Works in blocks, so only the result grows.
  Matrix predict(const Table& table, const Execution& execution = Execution()) const;

  // The same for one block of cells that are already in terms of `columns` (see Recoder).
  virtual Matrix predict_cells(const Rows& cells, const Execution& execution) const = 0;

  // Names the subclass in the file.
  virtual std::string kind() const = 0;

  std::string to_bytes() const;
  void save(const std::filesystem::path& path) const;

  // Both throw FormatError for a file that is not whole and sound. No code in a file is run.
  static std::unique_ptr<Model> from_bytes(std::string_view bytes);
  static std::unique_ptr<Model> load(const std::filesystem::path& path);

 protected:
  // The subclass's own state. `restore` runs after columns and classes are set, and must throw
  // InputError for any state on which predict_cells would be unsafe.
  virtual Record state() const = 0;
  virtual void restore(const Record& state) = 0;

  // Applies `score` to the table's cells block by block, and stacks the results.
  Matrix in_blocks(const Table& table, Index outputs, const Execution& execution,
                   const std::function<Matrix(const Rows&, const Execution&)>& score) const;

 private:
  static std::unique_ptr<Model> from_file_record(const Record& record);
};

// The class of each row: the most probable, and the first of those that tie. With a threshold,
// the second of two classes wherever its probability is above it.
Indices decide(const ConstView<>& probabilities, std::optional<double> threshold = std::nullopt);

}  // namespace lusi
