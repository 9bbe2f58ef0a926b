#include "binding.h"
#include "lusi/calibrator.h"
#include "lusi/validation.h"

namespace lusi::python {

LUSI_BINDINGS(calibrator, module) {
  const nb::class_<Calibrator, Model> calibrator(module, "Calibrator");
  module.def(
      "fit_calibrator",
      [](const Dataset& data, nb::handle options, int threads) {
        const auto settings = read<CalibratorOptions>(options);
        return run(threads, nb::none(),
                   [&](const Execution& e) { return Calibrator::fit(data, settings, e); });
      },
      "data"_a, "options"_a, "threads"_a = 0);
  module.def("validation_folds", [](const Dataset& data, int folds) {
    return write(validation_folds(data, {.folds = folds}));
  });
}

}  // namespace lusi::python
