#include "study/fitter.h"

#include <set>

#include "lusi/lusi_model.h"
#include "study/chain_path.h"
#include "study/records.h"
#include "study/trainer_options.h"

namespace lusi::study {
namespace {

std::string path_key(LusiOptions options) {
  options.regularization.reset();
  options.delta.clear();
  options.reweight = false;
  return spelled(to_record(options));
}

bool has_one_label(const Dataset& data) {
  return data.targets.minCoeff() == data.targets.maxCoeff();
}

}  // namespace

Fitter::Fitter(const Design& design, const Inputs& inputs) : design_(design), inputs_(inputs) {
  const PopulationSettings& population = design.settings.population;
  std::map<std::pair<bool, std::string>, Indices> paths;
  for (const Candidate& candidate : design.candidates) {
    const LusiOptions& options = options_.emplace_back(trainer_options(candidate.options));
    const bool on_chain =
        !population.table && population.features == 1 && ChainPath::takes(options);
    paths[{on_chain, path_key(options)}].push_back(std::ssize(options_) - 1);
  }
  for (auto& [key, candidates] : paths) {
    std::ranges::stable_sort(candidates, [&](Index a, Index b) {
      return std::tie(options_[a].regularization, options_[b].delta) <
             std::tie(options_[b].regularization, options_[a].delta);
    });
    paths_.push_back({std::move(candidates), key.first});
  }
}

LusiOptions Fitter::options_on(const Dataset& data, Index candidate) const {
  LusiOptions options = options_[candidate];
  for (Predicate& predicate : options.invariants) {
    if (const auto name = function_name({predicate.name})) {
      predicate.values = call(find_function(inputs_.functions, *name), *name, data.table);
    }
  }
  return options;
}

void Fitter::check(const Dataset& data) const {
  const TrainingSet set(Dataset{data.table, data.targets});
  const Execution execution(1);
  for (const Path& path : paths_) {
    std::set<std::size_t> lengths;
    for (const Index c : path.candidates) {
      if (!lengths.insert(options_[c].delta.size()).second) continue;
      within("class " + design_.candidates[c].model_class, [&] {
        const LusiOptions options = options_on(data, c);
        Coding coding;
        const lusi::Sample sample = make_sample(set, set.outputs(), options, coding, execution);
        return Invariants(set, set.outputs(), sample, coding, options, 0, 1);
      });
    }
  }
}

void Fitter::fit(const Dataset& data, const Indices& candidates, const FitVisitor& visit,
                 const Execution& execution) const {
  std::vector<bool> wanted(options_.size(), candidates.empty());
  for (const Index c : candidates) wanted[c] = true;
  for (const Path& path : paths_) {
    Indices chosen = path.candidates;
    std::erase_if(chosen, [&](Index c) { return !wanted[c]; });
    if (chosen.empty()) continue;
    if (has_one_label(data)) {
      // The constant meets every constraint at no cost.
      const PiecewiseCubic constant{{0, 1}, {{data.targets[0]}}};
      visit(chosen, {&constant, {}});
    } else if (path.on_chain) {
      fit_on_chain(data, chosen, visit, execution);
    } else {
      for (const Index c : chosen) fit_alone(data, c, visit, execution);
    }
  }
}

void Fitter::fit_alone(const Dataset& data, Index candidate, const FitVisitor& visit,
                       const Execution& execution) const {
  const LusiModel model = within(design_.candidates[candidate].label(), [&] {
    LusiModel fitted = fit_lusi(data, options_on(data, candidate), execution);
    const Residuals& residuals = fitted.summary.residuals;
    require_solved(
        std::max({residuals.stationarity, residuals.feasibility, residuals.complementarity}),
        options_[candidate]);
    return fitted;
  });
  const std::vector<Spline>& splines = model.expansion.splines;
  if (!design_.settings.population.table && design_.settings.population.features == 1 &&
      model.view == FeatureView::raw && !splines.empty() && splines[0].degree() <= 1) {
    const PiecewiseCubic curve = as_cubic(splines[0]);
    visit({&candidate, 1}, {&curve, {}});
    return;
  }
  const auto predict = [&](const Table& rows) -> Vector {
    return model.predict(rows, execution).col(1);
  };
  visit({&candidate, 1}, {nullptr, predict});
}

void Fitter::fit_on_chain(const Dataset& data, const Indices& candidates, const FitVisitor& visit,
                          const Execution& execution) const {
  ChainPath path(data, options_on(data, candidates.front()), execution);
  // For the plain fits and the reweighted ones: the last, and the candidates that share it.
  struct Shared {
    PiecewiseCubic curve;
    Indices candidates;
  };
  std::array<Shared, 2> latest;
  const auto hand_over = [&](Shared& shared) {
    if (!shared.candidates.empty()) visit(shared.candidates, {&shared.curve, {}});
    shared.candidates.clear();
  };
  for (const Index c : candidates) {
    const LusiOptions& options = options_[c];
    const Spline* spline = nullptr;
    try {
      spline = path.fit(*options.regularization, options.delta, options.reweight);
    } catch (const InputError& error) {
      throw InputError(design_.candidates[c].label(), ": ", error.what());
    }
    Shared& shared = latest[options.reweight ? 1 : 0];
    if (spline != nullptr) {
      hand_over(shared);
      shared.curve = as_cubic(*spline);
    }
    shared.candidates.push_back(c);
  }
  for (Shared& shared : latest) hand_over(shared);
}

}  // namespace lusi::study
