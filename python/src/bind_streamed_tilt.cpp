// The automatic model's invariants on a table that does not fit in memory.
#include "binding.h"
#include "lusi/auto_classifier.h"
#include "lusi/streamed_tilt.h"

namespace lusi::python {
namespace {

// `model` was fitted on `sample` without invariants. blocks() returns an iterator of pairs: a
// Dataset, and the model's probabilities for it.
void impose(AutoModel& model, const Dataset& sample, nb::handle options, nb::handle blocks) {
  const PredictedBlocks pass = [&](const TakeBlock& take) {
    const nb::gil_scoped_acquire held;
    for (const nb::handle pair : blocks()) {
      take(nb::cast<const Dataset&>(pair[0]), view(nb::cast<ColumnsArgument>(pair[1])));
    }
  };
  const auto settings = read<AutoOptions>(options);
  TiltFit fit = run(1, nb::none(), [&](const Execution& e) {
    return fit_streamed_tilt(settings.tilt, TrainingSet(sample), pass, e);
  });
  model.tilt = std::move(fit.tilt);
  model.summary.invariants = std::move(fit.invariants);
}

}  // namespace

LUSI_RANKED_BINDINGS(2, streamed_tilt, module) {
  module.def("check_invariants", [](const Dataset& data, nb::handle options) {
    read<AutoOptions>(options).tilt.check(TrainingSet(data));
  });
  module.def("impose_on_blocks", &impose, "model"_a, "sample"_a, "options"_a, "blocks"_a);
}

}  // namespace lusi::python
