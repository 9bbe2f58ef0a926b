#include "lusi/model.h"

#include <algorithm>
#include <cmath>

#include "lusi/limits.h"
#include "lusi/record_file.h"
#include "model/model_kinds.h"

namespace lusi {
namespace {

struct StoredModel {
  std::string kind;
  std::vector<Column> columns;
  std::vector<std::string> classes;
  std::map<std::string, std::string> metadata;

  void fields(auto&& visit) {
    visit("kind", kind);
    visit("columns", columns);
    visit("classes", classes);
    visit("metadata", metadata);
  }
};

// Rows in a block of about a million coded cells.
Index block_rows(const std::vector<Column>& columns) {
  Index width = 1;
  for (const Column& column : columns) {
    width += column.levels ? std::min<Index>(std::ssize(*column.levels), 512) + 1 : 1;
  }
  return std::clamp<Index>((Index{1} << 20) / width, 64, 2048);
}

}  // namespace

Matrix Model::in_blocks(const Table& table, Index outputs, const Execution& execution,
                        const std::function<Matrix(const Rows&, const Execution&)>& score) const {
  const Recoder recoder(table, columns);
  Matrix results(table.rows(), outputs);
  const Index block = block_rows(columns);
  // A few blocks would share out unevenly, so then each one uses all threads instead.
  const bool many = table.rows() >= 4 * block * execution.threads();
  (many ? execution : execution.sized_for(0))
      .parallel_blocks(table.rows(), block, [&](Index begin, Index size) {
        execution.report("predicting", static_cast<double>(begin) / table.rows());
        const Matrix part = score(recoder.read(begin, size), execution.silent());
        for (Index c = 0; c < outputs; ++c) {
          for (Index i = 0; i < size; ++i) {
            require(std::isfinite(part(i, c)), "the prediction for row ", begin + i + 1,
                    " overflows: its values are too large for the model's kernel");
            results(begin + i, c) = part(i, c);
          }
        }
      });
  return results;
}

Matrix Model::predict(const Table& table, const Execution& execution) const {
  return in_blocks(table, std::max<Index>(std::ssize(classes), 1), execution,
                   [&](const Rows& cells, const Execution& e) { return predict_cells(cells, e); });
}

std::string Model::to_bytes() const {
  Record::Fields parts;
  parts.emplace_back("model", to_record(StoredModel{kind(), columns, classes, metadata}));
  parts.emplace_back("state", state());
  return encode(Record{std::move(parts)});
}

void Model::save(const std::filesystem::path& path) const { write_atomically(path, to_bytes()); }

std::unique_ptr<Model> Model::from_file_record(const Record& record) {
  const Record* common = record.find("model");
  const Record* own = record.find("state");
  require<FormatError>(common && own, "the file does not hold a model");
  try {
    auto stored = from_record<StoredModel>(*common, "model");
    std::unique_ptr<Model> model = make_model(stored.kind);
    require(model != nullptr, "its kind is unknown to this release");
    require(stored.classes.size() != 1 && stored.classes.size() <= kMaxClasses &&
                stored.columns.size() <= kMaxColumns,
            "it has an impossible number of classes or columns");
    model->columns = std::move(stored.columns);
    model->classes = std::move(stored.classes);
    model->metadata = std::move(stored.metadata);
    model->restore(*own);
    return model;
  } catch (const InputError& error) {
    throw FormatError("the model cannot be read: ", error.what());
  }
}

std::unique_ptr<Model> Model::from_bytes(std::string_view bytes) {
  return from_file_record(decode(bytes));
}

std::unique_ptr<Model> Model::load(const std::filesystem::path& path) {
  try {
    return from_file_record(read_record_file(path));
  } catch (const FormatError& error) {
    throw FormatError(path.string(), ": ", error.what());
  }
}

Indices decide(const ConstView<>& probabilities, std::optional<double> threshold) {
  if (threshold) {
    require(*threshold >= 0 && *threshold <= 1, "threshold is ", *threshold,
            " but must be between 0 and 1");
    require(probabilities.cols() == 2, "a threshold needs two classes, and there are ",
            probabilities.cols());
  }
  Indices chosen(probabilities.rows(), 0);
  for (Index i = 0; i < probabilities.rows(); ++i) {
    for (Index c = 1; c < probabilities.cols(); ++c) {
      if (probabilities(i, c) > threshold.value_or(probabilities(i, chosen[i]))) chosen[i] = c;
    }
  }
  return chosen;
}

}  // namespace lusi
