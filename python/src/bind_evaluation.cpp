// Scores, the audit, cross-validation and inspection.
#include <nanobind/stl/optional.h>

#include "binding.h"
#include "lusi/audit.h"
#include "lusi/inspection.h"

namespace lusi::python {
namespace {

// `fit` takes the positions of the training rows and returns a Model.
Trainer trainer_of(nb::handle fit) {
  return [fit](const Indices& rows, const Execution&) {
    const nb::gil_scoped_acquire held;
    const nb::object owner = fit(write(rows));
    const auto* model = nb::cast<const Model*>(owner);
    return std::shared_ptr<const Model>(model, [handle = owner.inc_ref()](const Model*) {
      const nb::gil_scoped_acquire releasing;
      handle.dec_ref();
    });
  };
}

void bind_scores(nb::module_& module) {
  module.def("score", [](const Dataset& data, const ColumnsArgument& p, double confidence) {
    return write(
        run(1, nb::none(), [&](const Execution&) { return score(data, view(p), confidence); }));
  });
  module.def("reliability", [](const Dataset& data, const ColumnsArgument& p, double confidence) {
    return write(reliability(data, view(p), confidence));
  });
  module.def("audit", [](const Dataset& data, const ColumnsArgument& p, const nb::list& given,
                         double confidence) {
    const auto predicates = read<std::vector<Predicate>>(given, "predicates");
    return write(run(0, nb::none(), [&](const Execution& e) {
      return audit(data, view(p), predicates, confidence, e);
    }));
  });
}

void bind_validation(nb::module_& module) {
  nb::class_<Validation>(module, "Validation")
      .def_prop_ro("predictions", [](const Validation& v) { return to_numpy(v.predictions); })
      .def_prop_ro("scored_rows", [](const Validation& v) { return write(v.scored_rows); })
      .def_prop_ro("weights", [](const Validation& v) { return write(v.data.weights); })
      .def_prop_ro("units", [](const Validation& v) { return write(v.data.groups); })
      .def_prop_ro("scores", [](const Validation& v) { return write(v.scores); })
      .def_prop_ro("fitted", [](const Validation& v) { return v.held_out.size(); })
      .def_ro("folds", &Validation::folds)
      .def_ro("reweighted", &Validation::reweighted)
      .def(
          "importance",
          [](const Validation& v, int threads, nb::handle progress) {
            return write(run(threads, progress, [&](const Execution& e) {
              return importance(v.data, v.held_out, e);
            }));
          },
          "threads"_a, "progress"_a.none());
  module.def(
      "cross_validate",
      [](const Dataset& data, const nb::callable& fit, const nb::dict& given, int threads,
         nb::handle progress) {
        const auto options = read<ValidationOptions>(given);
        return run(threads, progress, [&](const Execution& e) {
          return cross_validate(data, trainer_of(fit), options, e);
        });
      },
      "data"_a, "fit"_a, "options"_a, "threads"_a, "progress"_a.none());
}

void bind_inspection(nb::module_& module) {
  module.def("importance", [](const Model& model, const Dataset& data, int threads) {
    return write(
        run(threads, nb::none(), [&](const Execution& e) { return importance(model, data, e); }));
  });
  module.def("effect", [](const Model& model, const Dataset& data, nb::handle name, int threads) {
    const Index column = nb::isinstance<nb::str>(name)
                             ? find_column(data.table.columns(), read<std::string>(name))
                             : read<Index>(name, "column");
    return write(run(threads, nb::none(),
                     [&](const Execution& e) { return effect(model, data, column, e); }));
  });
}

}  // namespace

LUSI_BINDINGS(evaluation, module) {
  module.attr("DEFAULT_CONFIDENCE") = kDefaultConfidence;
  bind_scores(module);
  bind_validation(module);
  bind_inspection(module);
}

}  // namespace lusi::python
