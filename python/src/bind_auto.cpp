#include <nanobind/stl/optional.h>

#include "binding.h"
#include "lusi/auto_classifier.h"

namespace lusi::python {
namespace {

nb::tuple fit(const Dataset& data, nb::handle options, int threads, nb::handle progress,
              const std::optional<Table>& reference) {
  auto settings = read<AutoOptions>(options);
  settings.tilt.reference = reference;
  AutoFit fitted =
      run(threads, progress, [&](const Execution& e) { return fit_auto(data, settings, e); });
  return nb::make_tuple(std::move(fitted.model), to_numpy(std::move(fitted.held_out)));
}

}  // namespace

LUSI_BINDINGS(automatic, module) {
  nb::class_<AutoModel, Model>(module, "AutoModel")
      .def_prop_ro("summary", [](const AutoModel& model) { return write(model.summary); });
  module.def("fit_auto", &fit, "data"_a, "options"_a, "threads"_a = 0, "progress"_a = nb::none(),
             "reference"_a = nb::none());
}

}  // namespace lusi::python
