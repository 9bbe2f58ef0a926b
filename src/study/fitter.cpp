#include "study/fitter.h"

#include <numeric>
#include <set>

#include "lusi/lusi_model.h"
#include "study/records.h"
#include "study/trainer_options.h"

namespace lusi::study {
namespace {

// A path's solver holds the predicates of all its classes, which pays only while they are few.
constexpr Index kPredicateSetsOnPath = 4;

// Numbers things in the order in which they first come.
class Numbering {
 public:
  Index operator()(const std::string& key) {
    return numbers_.try_emplace(key, std::ssize(numbers_)).first->second;
  }

 private:
  std::map<std::string, Index> numbers_;
};

std::string all_but_the_path(LusiOptions options) {
  options.regularization.reset();
  options.invariants.clear();
  options.delta.clear();
  options.delta_mode = {};
  options.reweight = false;
  return spelled(to_record(options));
}

LusiModel solved_model(const Dataset& data, LusiOptions options, const Execution& execution) {
  try {
    LusiModel model = fit_lusi(data, options, execution);
    const Residuals& worst = model.summary.residuals;
    require_solved(std::max({worst.stationarity, worst.feasibility, worst.complementarity}),
                   options);
    return model;
  } catch (const InputError&) {
    if (!may_stabilise(options)) throw;
  }
  options.jitter = kStabilisingJitter;
  options.jitter_mode = JitterMode::always;
  return solved_model(data, std::move(options), execution);
}

}  // namespace

Fitter::Fitter(const Design& design, const Inputs& inputs)
    : design_(design),
      one_feature_(!design.settings.population.table && design.settings.population.features == 1) {
  Indices on_chain;
  for (const Candidate& candidate : design.candidates) {
    const LusiOptions& options = options_.emplace_back(trainer_options(candidate.options));
    (one_feature_ && ChainFits::takes(options) ? on_chain : alone_)
        .push_back(std::ssize(options_) - 1);
    for (const Predicate& predicate : options.invariants) {
      if (const auto name = function_name({predicate.name})) {
        functions_[*name] = find_function(inputs.functions, *name);
      }
    }
  }
  plan_chain(on_chain);
}

void Fitter::plan_chain(const Indices& candidates) {
  Numbering set_number;
  Numbering band_number;
  Numbering path_number;
  Indices sets(options_.size());
  set_number(spelled(to_record(std::vector<Predicate>())));  // the loosest goes first
  for (const Index c : candidates) {
    const LusiOptions& options = options_[c];
    sets[c] = set_number(spelled(to_record(options.invariants)));
    const Index band = band_number(text(sets[c], " ", static_cast<int>(options.delta_mode),
                                        spelled(to_record(options.delta))));
    const Index path = path_number(text(sets[c] / kPredicateSetsOnPath, all_but_the_path(options)));
    if (path == std::ssize(paths_)) paths_.emplace_back();
    paths_[path].push_back({c, &options, band});
  }
  for (auto& path : paths_) {
    std::ranges::stable_sort(path, [&](const auto& a, const auto& b) {
      return std::tie(a.options->regularization, sets[a.candidate], b.options->delta) <
             std::tie(b.options->regularization, sets[b.candidate], a.options->delta);
    });
  }
}

Fitter::Values Fitter::evaluate_functions(const Dataset& data) const {
  Values values;
  for (const auto& [name, function] : functions_) values[name] = call(function, name, data.table);
  return values;
}

LusiOptions Fitter::options_with(const Values& values, Index candidate) const {
  LusiOptions options = options_[candidate];
  for (Predicate& predicate : options.invariants) {
    if (const auto name = function_name({predicate.name})) predicate.values = values.at(*name);
  }
  return options;
}

void Fitter::check(const Dataset& data) const {
  const Values values = evaluate_functions(data);
  const TrainingSet set(
      Dataset{data.table, data.targets});  // without classes, as one may lack rows
  const Execution execution(1);
  std::set<std::pair<std::string, std::size_t>> seen;
  for (std::size_t c = 0; c < options_.size(); ++c) {
    const std::string& name = design_.candidates[c].model_class;
    if (!seen.emplace(name, options_[c].delta.size()).second) continue;
    within("class " + name, [&] {
      const LusiOptions options = options_with(values, static_cast<Index>(c));
      Coding coding;
      const lusi::Sample sample = make_sample(set, set.outputs(), options, coding, execution);
      return Invariants(set, set.outputs(), sample, coding, options, 0, 1);
    });
  }
}

void Fitter::fit(const Dataset& data, const Indices& candidates, const FitVisitor& visit,
                 const Execution& execution) const {
  if (data.targets.minCoeff() == data.targets.maxCoeff()) {
    // The constant meets every constraint at no cost.
    const PiecewiseCubic constant{{0, 1}, {{data.targets[0]}}};
    Indices all(options_.size());
    std::iota(all.begin(), all.end(), 0);
    visit(candidates.empty() ? all : candidates, {&constant, {}});
    return;
  }
  std::vector<bool> wanted(options_.size(), candidates.empty());
  for (const Index c : candidates) wanted[c] = true;
  const Values values = evaluate_functions(data);
  if (!paths_.empty()) fit_on_chain(data, values, wanted, visit, execution);
  for (const Index c : alone_) {
    if (wanted[c]) fit_alone(data, values, c, visit, execution);
  }
}

void Fitter::fit_alone(const Dataset& data, const Values& values, Index candidate,
                       const FitVisitor& visit, const Execution& execution) const {
  const LusiModel model = within(design_.candidates[candidate].label(), [&] {
    return solved_model(data, options_with(values, candidate), execution);
  });
  const std::vector<Spline>& splines = model.expansion.splines;
  if (one_feature_ && model.view == FeatureView::raw && !splines.empty() &&
      splines[0].degree() <= 1) {
    const PiecewiseCubic curve = as_cubic(splines[0]);
    visit({&candidate, 1}, {&curve, {}});
    return;
  }
  const auto predict = [&](const Table& rows) -> Vector {
    return model.predict(rows, execution).col(1);
  };
  visit({&candidate, 1}, {nullptr, predict, model.summary.jitter > options_[candidate].jitter});
}

void Fitter::fit_on_chain(const Dataset& data, const Values& values,
                          const std::vector<bool>& wanted, const FitVisitor& visit,
                          const Execution& execution) const {
  const auto visit_curve = [&](std::span<const Index> candidates, const Spline& spline) {
    const PiecewiseCubic curve = as_cubic(spline);
    visit(candidates, {&curve, {}});
  };
  ChainFits fits(
      data, [&](Index c) { return options_with(values, c); }, visit_curve, execution);
  for (auto path : paths_) {
    std::erase_if(path, [&](const auto& request) { return !wanted[request.candidate]; });
    try {
      if (!path.empty()) fits.fit(path);
    } catch (const InputError& error) {
      throw InputError(design_.candidates[fits.current()].label(), ": ", error.what());
    }
  }
}

}  // namespace lusi::study
