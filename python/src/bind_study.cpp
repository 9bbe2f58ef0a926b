// The simulation study. lusi.study adds the folder, the cluster and the report.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/typing.h>

#include <array>
#include <charconv>
#include <cmath>

#include "binding.h"
#include "lusi/study.h"

namespace lusi::python {
namespace {

using namespace lusi::study;

// As `write`, but the stub promises no type.
template <typename T>
nb::any untyped(const T& value) {
  return nb::borrow<nb::any>(write(value));
}

// Copies of the result need no GIL, which the study's threads do not hold.
std::shared_ptr<nb::object> shared(nb::handle function) {
  return {new nb::object(nb::borrow(function)), [](nb::object* owned) {
            const nb::gil_scoped_acquire held;
            delete owned;
          }};
}

Inputs make_inputs(const nb::dict& functions, const nb::dict& scores,
                   const std::optional<Dataset>& table) {
  Inputs inputs{{}, {}, table};
  for (const auto [name, function] : functions) {
    inputs.functions[nb::cast<std::string>(name)] = [call = shared(function)](const Table& rows) {
      const nb::gil_scoped_acquire held;
      return read<Matrix>((*call)(to_numpy(Matrix(rows.cells()))), "a function's result");
    };
  }
  for (const auto [name, score] : scores) {
    inputs.scores[nb::cast<std::string>(name)] =
        [call = shared(score)](const Table& rows, const Vector& truth, const Vector& fit) {
          const nb::gil_scoped_acquire held;
          return read<double>(
              (*call)(to_numpy(Matrix(rows.cells())), to_numpy(truth), to_numpy(fit)), "a score");
        };
  }
  return inputs;
}

// Cells that read back exactly, each after a comma. Python takes five times as long.
nb::bytes csv_cells(const VectorArgument& numbers) {
  std::string line;
  std::array<char, 32> digits{};
  for (const double number : view(numbers)) {
    line += ',';
    if (std::isnan(number)) continue;
    line.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }
  return nb::bytes(line.data(), line.size());
}

void bind_results(nb::module_& module) {
  nb::class_<Design>(module, "StudyDesign")
      .def("__init__",
           [](Design* self, nb::handle settings) {
             new (self) Design(read<Settings>(settings, "the study"));
           })
      .def_prop_ro("settings", [](const Design& design) { return untyped(design.settings); })
      .def_prop_ro("measures", [](const Design& design) { return untyped(design.measures); })
      .def_ro("metrics", &Design::metrics)
      .def_prop_ro("candidates", [](const Design& design) {
        nb::list list;
        for (const Candidate& candidate : design.candidates) {
          list.append(nb::make_tuple(candidate.model_class, to_python({candidate.point}),
                                     candidate.label()));
        }
        return list;
      });

  nb::class_<Results>(module, "StudyResults")
      .def("__init__",
           [](Results* self, const Design& design, nb::handle runs) {
             new (self) Results(design, read<std::vector<Run>>(runs, "runs"));
           })
      .def_prop_ro("design", &Results::design)
      .def_prop_ro("runs", [](const Results& results) { return untyped(results.runs()); })
      .def("scores", [](const Results& results, Index size, bool refit,
                        Index measure) { return untyped(results.scores(size, refit, measure)); })
      .def("store",
           [](Results& results, nb::handle task, const RowsArgument& scores) {
             results.store(read<Task>(task), view(scores));
           })
      .def("pending", [](const Results& results) { return untyped(results.pending()); })
      .def("analyse", [](const Results& results) { return untyped(analyse(results)); });
  module.def("csv_cells", &csv_cells);
}

}  // namespace

LUSI_BINDINGS(study, module) {
  bind_results(module);
  module.attr("FUNCTION_PREFIX") = std::string(kFunctionPrefix);
  nb::class_<Study>(module, "Study")
      .def(
          "__init__",
          [](Study* self, nb::handle settings, const nb::dict& functions, const nb::dict& scores,
             const std::optional<Dataset>& table) {
            new (self)
                Study(read<Settings>(settings, "the study"), make_inputs(functions, scores, table));
          },
          "settings"_a, "functions"_a, "scores"_a, "table"_a.none())
      .def_prop_ro("design", &Study::design)
      .def_prop_ro("facts", [](const Study& study) { return untyped(study.facts()); })
      .def("sample",
           [](const Study& study, nb::handle task) {
             const Dataset data = study.sample(read<Task>(task));
             return nb::make_tuple(to_numpy(Matrix(data.table.cells())), to_numpy(data.targets));
           })
      .def(
          "score",
          [](const Study& study, nb::handle tasks, nb::handle done, int threads,
             nb::handle progress) {
            const auto list = read<std::vector<Task>>(tasks);
            const auto tell = [&](std::size_t task, const RowMatrix& scores) {
              const nb::gil_scoped_acquire held;
              done(task, write(scores));
            };
            run_released(threads, progress,
                         [&](const Execution& e) { study.score(list, tell, e); });
          },
          "tasks"_a, "done"_a, "threads"_a = 0, "progress"_a = nb::none());
}

}  // namespace lusi::python
