#include <map>

#include "binding.h"
#include "linalg/simd.h"

namespace lusi::python {
namespace {

auto& all_bindings() {
  static std::multimap<int, void (*)(nb::module_&)> bindings;
  return bindings;
}

// Later registrations are tried first, so the more particular errors come last.
void bind_errors(nb::module_& module) {
  const nb::exception<InputError> input(module, "InputError", PyExc_ValueError);
  const nb::exception<LimitError> limit(module, "LimitError", input);
  const nb::exception<InfeasibleError> infeasible(module, "InfeasibleError", input);
  const nb::exception<FormatError> format(module, "FormatError", input);
  const nb::exception<FileError> file(module, "FileError", PyExc_OSError);
}

}  // namespace

Bindings::Bindings(int rank, void (*bind)(nb::module_&)) { all_bindings().emplace(rank, bind); }

void run_released(int threads, nb::handle progress,
                  const std::function<void(const Execution&)>& work) {
  const nb::gil_scoped_release released;
  work(Execution(threads, [progress](std::string_view stage, double fraction) {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(nb::str(stage.data(), stage.size()), fraction);
    return true;
  }));
}

}  // namespace lusi::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  using namespace lusi::python;
  nb::set_leak_warnings(false);
  module.attr("__version__") = LUSI_VERSION;
  module.def("available_threads", &lusi::available_threads);
  module.def("instruction_set", [] { return lusi::simd::name(lusi::simd::best_isa()); });
  bind_errors(module);
  for (const auto& part : all_bindings()) part.second(module);
}
