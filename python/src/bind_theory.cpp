// lusi._core.theory
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "binding.h"
#include "lusi/theory/bounds.h"
#include "lusi/theory/capacity.h"
#include "lusi/theory/known_distribution.h"
#include "lusi/theory/margin.h"
#include "lusi/theory/mercer.h"
#include "lusi/theory/srm.h"
#include "lusi/theory/tikhonov.h"

namespace lusi::python {
namespace {

using namespace theory;
using Handle = nb::handle;

// A class serves as the namespace, since a submodule would need a stub file of its own.
struct Tools {};
using Scope = nb::class_<Tools>;

template <typename Work>
nb::object solved(const Work& work) {
  return write(run(0, nb::none(), work));
}

Family family_of(Handle name, Handle degree) {
  return {read<Family::Kind>(name, "family"), read<int>(degree, "degree")};
}

Curve curve_of(Handle function) {
  return [function](const Vector& x) {
    const nb::gil_scoped_acquire held;
    return read<Vector>(function(to_numpy(x)), "a function's values");
  };
}

KnownDistribution distribution_of(Handle target, Handle options) {
  auto distribution = read<KnownDistribution>(options);
  distribution.target = curve_of(target);
  return distribution;
}

// Each class as its fields and its predictor.
nb::list classes_of(const Structure& structure) {
  nb::list classes;
  for (const Candidate& candidate : structure) {
    const auto predict = [predict = candidate.predict](const RowsArgument& x) {
      return to_numpy(predict(view(x)));
    };
    classes.append(nb::make_tuple(write(candidate), nb::cpp_function(predict)));
  }
  return classes;
}

void bind_bounds(Scope& scope) {
  const auto inequality = [&](const char* name, Inequality (*make)(double, double)) {
    scope.def_static(name,
                     [make](double size, double ceiling) { return write(make(size, ceiling)); });
  };
  inequality("hoeffding", hoeffding);
  inequality("growth", growth);
  inequality("vapnik_chervonenkis", vapnik_chervonenkis);
  scope.def_static("suboptimality", [](Handle two_sided) {
    return write(suboptimality(read<Inequality>(two_sided)));
  });
  scope.def_static("solve", [](Handle inequality, Handle query) {
    return write(solve(read<Inequality>(inequality), read<BoundQuery>(query)));
  });
  scope.def_static(
      "holdout_bounds",
      [](Handle query, Handle errors) {
        return write(
            holdout_bounds(read<BoundQuery>(query), read<std::optional<Index>>(errors, "errors")));
      },
      "query"_a, "errors"_a.none());
  scope.def_static("growth_limit", &growth_limit);
}

void bind_capacity(Scope& scope) {
  scope.def_static("count_labellings", [](Handle name, Handle degree, const RowsArgument& sample) {
    const Family family = family_of(name, degree);
    return solved([&](const Execution& e) { return count_labellings(family, view(sample), e); });
  });
  scope.def_static("growth_function", [](Handle name, Handle degree, Handle features, Handle rows) {
    return growth_function(family_of(name, degree), read<Index>(features, "features"),
                           read<Index>(rows, "rows"));
  });
  scope.def_static("check_entropy_size", [](Handle rows, Handle features, Handle repetitions) {
    check_entropy_size(read<Index>(rows, "rows"), read<Index>(features, "features"),
                       read<Index>(repetitions, "repetitions"));
  });
  scope.def_static(
      "estimate_entropy", [](Handle name, Handle degree, Handle draw, Index repetitions) {
        const Family family = family_of(name, degree);
        const auto sample = [draw] {
          const nb::gil_scoped_acquire held;
          return RowMatrix(view(nb::cast<RowsArgument>(draw())));
        };
        return solved(
            [&](const Execution& e) { return estimate_entropy(family, sample, repetitions, e); });
      });
  scope.def_static("shatter_with_sine", [](const VectorArgument& labels) {
    return write(shatter_with_sine(view(labels)));
  });
}

void bind_structures(Scope& scope) {
  const auto supervised = [&](const char* name, auto fit) {
    scope.def_static(
        name, [fit](const RowsArgument& x, const VectorArgument& y, Handle complexity) {
          const int most = read<int>(complexity, "complexity");
          return classes_of(run(
              0, nb::none(), [&](const Execution& e) { return fit(view(x), view(y), most, e); }));
        });
  };
  supervised("step_classifiers", step_classifiers);
  supervised("polynomial_regressions", polynomial_regressions);
  scope.def_static(
      "histogram_densities",
      [](const RowsArgument& x, Handle support, Handle complexity, std::optional<double> ceiling) {
        const auto box = read<std::optional<RowMatrix>>(support, "support");
        const int most = read<int>(complexity, "complexity");
        return classes_of(run(0, nb::none(), [&](const Execution&) {
          return histogram_densities(view(x), box, most, ceiling);
        }));
      },
      "x"_a, "support"_a.none(), "complexity"_a, "ceiling"_a.none());
  scope.def_static("summarise_losses", [](Handle problem, const VectorArgument& targets,
                                          const VectorArgument& predictions) {
    return write(
        summarise_losses(read<Problem>(problem, "problem"), view(targets), view(predictions)));
  });
  scope.def_static("loss_ceiling",
                   [](Handle options) { return loss_ceiling(read<SelectionOptions>(options)); });
  scope.def_static("select", [](Handle structure, Index rows, Handle options) {
    return write(select(read<Structure>(structure), rows, read<SelectionOptions>(options)));
  });
}

void bind_risks(Scope& scope) {
  scope.def_static("draw_sample", [](Handle target, Handle options, Handle rows, Handle seed) {
    const auto [x, y] = draw_sample(distribution_of(target, options), read<Index>(rows, "rows"),
                                    read<std::uint64_t>(seed, "seed"));
    return nb::make_tuple(to_numpy(x), to_numpy(y));
  });
  scope.def_static("functional_risk", [](Handle target, Handle options, Handle hypothesis) {
    return functional_risk(distribution_of(target, options), curve_of(hypothesis));
  });
  scope.def_static("estimate_mise", [](Handle target, Handle options, Handle fit, Handle predict,
                                       Handle rows, Handle repetitions, Handle seed) {
    const Learner learner = [=](const Sample& sample) {
      const nb::gil_scoped_acquire held;
      fit(to_numpy(sample.x), to_numpy(sample.y));
      return curve_of(predict);
    };
    return solved(std::bind_front(
        estimate_mise, distribution_of(target, options), learner, read<Index>(rows, "rows"),
        read<Index>(repetitions, "repetitions"), read<std::uint64_t>(seed, "seed")));
  });
  scope.def_static("decompose_risk", [](Handle target, Handle options, Handle powers, Handle rows,
                                        Handle repetitions, Handle seed) {
    const auto work =
        std::bind_front(decompose_risk, distribution_of(target, options),
                        read<std::vector<int>>(powers, "powers"), read<Index>(rows, "rows"),
                        read<Index>(repetitions, "repetitions"), read<std::uint64_t>(seed, "seed"));
    return solved(work);
  });
}

void bind_margins(Scope& scope) {
  scope.def_static("enclosing_ball", [](const RowsArgument& x) {
    return solved([&](const Execution& e) { return enclosing_ball(view(x), e); });
  });
  scope.def_static("maximal_margin", [](const RowsArgument& x, const VectorArgument& y) {
    return solved([&](const Execution& e) { return maximal_margin(view(x), view(y), e); });
  });
}

void bind_regularisation(Scope& scope) {
  scope.def_static("tikhonov", [](const RowsArgument& a, const VectorArgument& g, Handle given) {
    const auto options = read<TikhonovOptions>(given);
    return solved([&](const Execution& e) { return tikhonov(view(a), view(g), options, e); });
  });
  scope.def_static("differentiate", [](const VectorArgument& t, const VectorArgument& g,
                                       Handle given) {
    const auto options = read<TikhonovOptions>(given);
    return solved([&](const Execution& e) { return differentiate(view(t), view(g), options, e); });
  });

  using Mercer = MercerExpansion;
  scope.def_static("mercer", [](Handle given, const RowsArgument& x) {
    const auto kernel = read<Kernel>(given);
    return run(0, nb::none(), [&](const Execution& e) { return Mercer(kernel, view(x), e); });
  });
  const auto on_rows = [](auto method) {
    return [method](const Mercer& self, const RowsArgument& x, Index terms) {
      return to_numpy(run(0, nb::none(),
                          [&](const Execution& e) { return (self.*method)(view(x), terms, e); }));
    };
  };
  const auto norm = [](auto method) {
    return
        [method](const Mercer& self, const VectorArgument& f) { return (self.*method)(view(f)); };
  };
  nb::class_<Mercer>(scope, "Mercer")
      .def("eigenvalues", [](const Mercer& self) { return to_numpy(self.eigenvalues()); })
      .def("eigenfunctions", on_rows(&Mercer::eigenfunctions))
      .def("feature_map", on_rows(&Mercer::feature_map))
      .def("norm_of_values", norm(&Mercer::norm_of_values))
      .def("norm_of_expansion", norm(&Mercer::norm_of_expansion));
}

}  // namespace

LUSI_BINDINGS(theory, module) {
  Scope theory(module, "theory");
  bind_bounds(theory);
  bind_capacity(theory);
  bind_structures(theory);
  bind_risks(theory);
  bind_margins(theory);
  bind_regularisation(theory);
}

}  // namespace lusi::python
