// Tables, datasets and what all models share.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include "binding.h"
#include "lusi/dataset.h"
#include "lusi/limits.h"
#include "lusi/model.h"

namespace lusi::python {
namespace {

using CellsArgument = nb::ndarray<const double, nb::ndim<2>, nb::device::cpu>;
using Names = std::vector<std::string>;

// `columns` holds (name, levels or None) pairs; None numbers them.
Table make_table(nb::handle columns, const CellsArgument& cells) {
  const auto width = static_cast<Index>(cells.shape(1));
  std::vector<Column> schema;
  if (columns.is_none()) {
    schema = numbered_columns(width);
  } else {
    for (const nb::handle pair : columns) {
      schema.push_back({read<std::string>(pair[0], "a column's name"),
                        read<std::optional<Names>>(pair[1], "a level")});
    }
  }
  return {std::move(schema),
          Table::Cells(cells.data(), static_cast<Index>(cells.shape(0)), width,
                       {cells.stride(1), cells.stride(0)}),
          std::make_shared<CellsArgument>(cells)};
}

nb::list column_pairs(const std::vector<Column>& columns) {
  nb::list pairs;
  for (const Column& column : columns)
    pairs.append(nb::make_tuple(column.name, write(column.levels)));
  return pairs;
}

nb::bytes bytes_of(const Model& model) {
  const std::string bytes = model.to_bytes();
  return nb::bytes(bytes.data(), bytes.size());
}

void bind_data(nb::module_& module) {
  nb::class_<Table>(module, "Table")
      .def(
          "__init__",
          [](Table* self, nb::handle columns, const CellsArgument& cells) {
            new (self) Table(make_table(columns, cells));
          },
          "columns"_a.none(), "cells"_a)
      .def_prop_ro("rows", &Table::rows);

  nb::class_<Dataset>(module, "Dataset")
      .def(
          "__init__",
          [](Dataset* self, const Table& table, const VectorArgument& targets, nb::handle classes,
             const std::optional<VectorArgument>& weights, nb::handle groups) {
            Dataset data{table, view(targets), read<Names>(classes, "a class"), {}, {}};
            if (weights) data.weights = view(*weights);
            if (!groups.is_none()) data.groups = read<std::vector<std::int64_t>>(groups, "groups");
            new (self) Dataset(std::move(data));
          },
          "table"_a, "targets"_a, "classes"_a, "weights"_a = nb::none(), "groups"_a = nb::none())
      .def_prop_ro("rows", [](const Dataset& data) { return data.table.rows(); });
}

void bind_base(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_prop_ro("kind", &Model::kind)
      .def_prop_ro("columns", [](const Model& model) { return column_pairs(model.columns); })
      .def_prop_ro("classes", [](const Model& model) { return write(model.classes); })
      .def_prop_rw(
          "metadata", [](const Model& model) { return write(model.metadata); },
          [](Model& model, const nb::dict& notes) {
            model.metadata = read<std::map<std::string, std::string>>(notes, "metadata");
          })
      .def(
          "predict",
          [](const Model& model, const Table& table, int threads, nb::handle progress) {
            return to_numpy(run(threads, progress,
                                [&](const Execution& e) { return model.predict(table, e); }));
          },
          "table"_a, "threads"_a = 0, "progress"_a = nb::none())
      .def("count_new_levels",
           [](const Model& model, const Table& table) {
             return write(Recoder(table, model.columns).count_new_levels());
           })
      .def("save", &Model::save, nb::call_guard<nb::gil_scoped_release>())
      .def("to_bytes", &bytes_of)
      .def("__reduce__", [](const Model& model) {
        return nb::make_tuple(nb::module_::import_("lusi._data").attr("model_from_bytes"),
                              nb::make_tuple(bytes_of(model)));
      });
  module.def("load_model", &Model::load, nb::call_guard<nb::gil_scoped_release>());
  module.def("model_from_bytes", [](const nb::bytes& bytes) {
    return Model::from_bytes({bytes.c_str(), bytes.size()});
  });
  module.def(
      "decide",
      [](const ColumnsArgument& probabilities, std::optional<double> threshold) {
        return write(decide(view(probabilities), threshold));
      },
      "probabilities"_a, "threshold"_a = nb::none());
}

}  // namespace

LUSI_RANKED_BINDINGS(0, model, module) {
  bind_data(module);
  bind_base(module);
  module.attr("MAX_ROWS") = kMaxRows;
  module.attr("MAX_COLUMNS") = kMaxColumns;
  module.attr("MAX_CLASSES") = kMaxClasses;
  module.attr("MAX_LEVELS") = kMaxLevels;
  module.def("default_memory_bytes", &default_memory_bytes);
}

}  // namespace lusi::python
