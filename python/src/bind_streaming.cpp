#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "binding.h"
#include "lusi/streaming.h"

namespace lusi::python {
namespace {

// Lets pickle, and so Dask, send it to another process.
template <typename T>
nb::class_<T> picklable_class(nb::module_& module, const char* name) {
  return nb::class_<T>(module, name)
      .def("__getstate__",
           [](const T& self) {
             const std::string bytes = self.to_bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__", [](T& self, const nb::bytes& bytes) {
        new (&self) T(T::from_bytes({bytes.c_str(), bytes.size()}));
      });
}

// sweep(pass, report) returns the Tally of all blocks, and may call report(share done).
Sweep sweep_of(nb::handle sweep) {
  return [sweep](const Pass& pass, const Execution& execution) {
    const nb::gil_scoped_acquire held;
    const auto report = [execution, stage = pass.stage()](double share) {
      execution.report(stage, share);
    };
    const nb::object tally = sweep(nb::cast(pass, nb::rv_policy::copy), nb::cpp_function(report));
    return std::exchange(nb::cast<Tally&>(tally), Tally());
  };
}

LusiModel fit(nb::handle sweep, Index columns, nb::handle options, int threads, nb::handle progress,
              const std::optional<Table>& reference) {
  auto settings = read<LusiOptions>(options);
  settings.reference = reference;
  return run(threads, progress, [&](const Execution& e) {
    return fit_lusi_streamed(sweep_of(sweep), columns, settings, e);
  });
}

Dataset draw(nb::handle sweep, Index rows, nb::handle invariants) {
  const auto predicates = read<std::vector<Predicate>>(invariants, "invariants");
  return run(1, nb::none(),
             [&](const Execution& e) { return draw_sample(sweep_of(sweep), rows, predicates, e); });
}

}  // namespace

LUSI_RANKED_BINDINGS(2, streaming, module) {
  picklable_class<Tally>(module, "Tally").def(nb::init());
  picklable_class<Pass>(module, "Pass")
      .def(
          "add",
          [](const Pass& pass, Tally& total, const Dataset& block, int threads) {
            run_released(threads, nb::none(),
                         [&](const Execution& e) { pass.add(total, block, e); });
          },
          "total"_a, "block"_a, "threads"_a = 0)
      .def("merge", &Pass::merge, nb::call_guard<nb::gil_scoped_release>());
  module.def("streaming_obstacle", [](nb::handle options, Index columns) {
    return streaming_obstacle(read<LusiOptions>(options), columns);
  });
  module.def("draw_sample", &draw, "sweep"_a, "rows"_a, "invariants"_a);
  module.def("fit_lusi_streamed", &fit, "sweep"_a, "columns"_a, "options"_a, "threads"_a = 0,
             "progress"_a = nb::none(), "reference"_a = nb::none());
}

}  // namespace lusi::python
