#include <nanobind/stl/optional.h>

#include "binding.h"
#include "lusi/lusi_model.h"

namespace lusi::python {
namespace {

LusiModel fit(const Dataset& data, nb::handle options, int threads, nb::handle progress,
              const std::optional<Table>& reference, nb::handle reweight_map) {
  auto settings = read<LusiOptions>(options);
  settings.reference = reference;
  if (!reweight_map.is_none()) {
    settings.reweight_map = [reweight_map](const Vector& sigma) {
      const nb::gil_scoped_acquire held;
      return read<Vector>(reweight_map(to_numpy(sigma)), "the reweighting function's result");
    };
  }
  return run(threads, progress, [&](const Execution& e) { return fit_lusi(data, settings, e); });
}

}  // namespace

LUSI_BINDINGS(exact, module) {
  nb::class_<LusiModel, Model>(module, "LusiModel")
      .def_prop_ro("summary", [](const LusiModel& model) { return write(model.summary); })
      .def(
          "values",
          [](const LusiModel& model, const Table& table, int threads) {
            return to_numpy(run(threads, nb::none(),
                                [&](const Execution& e) { return model.values(table, e); }));
          },
          "table"_a, "threads"_a = 0);
  module.def("fit_lusi", &fit, "data"_a, "options"_a, "threads"_a = 0, "progress"_a = nb::none(),
             "reference"_a = nb::none(), "reweight_map"_a = nb::none());
}

}  // namespace lusi::python
