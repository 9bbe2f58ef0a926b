#include "lusi/study/design.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "study/records.h"
#include "study/trainer_options.h"

namespace lusi::study {
namespace {

using Fields = Record::Fields;

constexpr std::size_t kMaxGridPoints = 10'000;  // of one class
constexpr std::size_t kMaxModelClasses = 200;

// What tells classes apart: each of the trainer's options, with its value or its grid.
using Signature = std::map<std::string, std::string>;

struct ClassInfo {
  Signature signature;
  LusiOptions first;  // candidate
};

bool has_effect(const std::string& option, const LusiOptions& options) {
  if (option == "bandwidth") return Kernel{options.kernel}.has_bandwidth();
  if (option == "delta" || option == "selection_threshold") {
    return !options.invariants.empty() && options.soft_invariants == 0;
  }
  return true;
}

// Every combination, with the first axis varying slowest.
std::vector<Fields> grid_points(const Fields& axes) {
  std::vector<Fields> points(1);
  for (const auto& [option, axis] : axes) {
    const Record::List& values = axis.as_list("the grid of " + option);
    require(!values.empty(), "the grid of ", option, " is empty");
    require<LimitError>(points.size() * values.size() <= kMaxGridPoints, "the grid has over ",
                        kMaxGridPoints, " points");
    std::vector<Fields> extended;
    for (const Fields& point : points) {
      for (const Record& value : values) extended.emplace_back(point).emplace_back(option, value);
    }
    points = std::move(extended);
  }
  return points;
}

// An option that the class sets leaves the study's grid, and one without effect on a candidate
// leaves that candidate's point.
ClassInfo add_class(const std::string& name, const Record& given, Design& design) {
  Fields own = given.as_fields("a class");
  std::erase_if(own, [](const auto& field) { return field.first == "grid"; });
  Fields axes = design.settings.grid.as_fields("grid");
  std::erase_if(axes, [&](const auto& axis) { return given.find(axis.first); });
  if (const Record* grid = given.find("grid")) axes = merged({axes}, *grid, "grid").as_fields("");
  const Record fixed = merged(design.settings.model, {own}, "a class");

  Family& family = design.families.emplace_back(Family{name, {}});
  std::set<std::string> labels;
  for (Fields point : grid_points(axes)) {
    const LusiOptions options = trainer_options(merged(fixed, {point}, "grid"));
    std::erase_if(point, [&](const auto& field) { return !has_effect(field.first, options); });
    const Candidate candidate{name, point, merged(fixed, {point}, "grid")};
    if (!labels.insert(candidate.label()).second) continue;
    family.candidates.push_back(std::ssize(design.candidates));
    design.candidates.push_back(candidate);
  }

  ClassInfo info{{}, trainer_options(design.candidates[family.candidates.front()].options)};
  const Record all = to_record(info.first);
  for (const auto& [option, value] : all.as_fields("")) info.signature[option] = spelled(value);
  for (const auto& [option, axis] : axes) {
    if (has_effect(option, info.first)) info.signature[option] = spelled(axis);
  }
  return info;
}

// The one respect in which two classes differ, if there is just one.
std::string effect_between(const ClassInfo& a, const ClassInfo& b) {
  std::set<std::string> changed;
  for (const auto& [option, value] : a.signature) {
    if (b.signature.at(option) != value) changed.insert(option);
  }
  // Options that only follow another do not count.
  const auto lead = [&](const char* leader, std::initializer_list<const char*> followers) {
    if (!changed.contains(leader)) return;
    for (const char* follower : followers) changed.erase(follower);
  };
  const bool both_have = !a.first.invariants.empty() && !b.first.invariants.empty();
  lead("selection", {"selection_threshold"});
  lead("kernel", {"bandwidth", "degree"});
  lead("invariants", {"delta", "delta_mode"});
  if (!both_have) lead("invariants", {"selection", "selection_threshold", "soft_invariants"});
  if (changed.size() != 1) return "";
  return changed.contains("invariants") && both_have ? "predicates" : *changed.begin();
}

// Whether a contrast should start from this class: from plain to elaborate, or else as listed.
bool is_baseline(const std::string& effect, const LusiOptions& options, bool listed_first) {
  if (effect == "v_matrix") return options.v_matrix == VMatrix::identity;
  if (effect == "invariants") return options.invariants.empty();
  if (effect == "reweight") return !options.reweight;
  return listed_first && !effect.empty();
}

void add_relaxations(Design& design) {
  for (Index k = 0; k < design.classes; ++k) {
    Family strict{design.families[k].name + " (δ = 0)", {}};
    for (const Index c : design.families[k].candidates) {
      const LusiOptions options = trainer_options(design.candidates[c].options);
      if (std::ranges::max(options.delta) == 0) strict.candidates.push_back(c);
    }
    if (strict.candidates.empty() || strict.candidates == design.families[k].candidates) continue;
    design.effects.push_back({std::ssize(design.families), k, "relaxation"});
    design.families.push_back(strict);
  }
}

void add_contrasts(const std::vector<ClassInfo>& classes, Design& design) {
  for (Index a = 0; a < design.classes; ++a) {
    for (Index b = 0; b < design.classes; ++b) {
      const std::string effect = effect_between(classes[a], classes[b]);
      if (is_baseline(effect, classes[a].first, a < b)) design.effects.push_back({a, b, effect});
    }
  }
  if (!design.settings.pairs) {
    design.pairs = design.effects;
    return;
  }
  std::vector<std::string> choices;
  choices.reserve(design.families.size());
  for (const Family& family : design.families) choices.push_back(family.name);
  std::set<std::vector<std::string>> seen;
  for (const std::vector<std::string>& pair : *design.settings.pairs) {
    require(pair.size() == 2 && pair[0] != pair[1] && seen.insert(pair).second,
            "each of pairs must be two different classes, and be listed once");
    const int a = Record{pair[0]}.as_choice("a class in pairs", choices);
    const int b = Record{pair[1]}.as_choice("a class in pairs", choices);
    design.pairs.push_back({a, b, effect_between(classes[a], classes[b])});
  }
}

// Their names become file names.
void add_measures(Design& design) {
  design.measures = {design.settings.population.table ? "brier" : "l2", "error"};
  const std::set<std::string> built_in{"l2", "brier", "error", "cv_brier", "stabilised"};
  for (const auto& [name, function] : design.settings.scores) {
    const auto plain = [](unsigned char c) {
      return std::islower(c) != 0 || std::isdigit(c) != 0 || c == '_';
    };
    require(!name.empty() && std::ranges::all_of(name, plain), "the name of the score \"", name,
            "\" must be of lower-case letters, digits and _");
    require(!built_in.contains(name), "the score ", name, " is built in; choose another name");
    require(function.starts_with(kFunctionPrefix), "the score ", name, " must be a function");
    design.measures.push_back(name);
  }
  design.metrics = std::ssize(design.measures);
  const auto add = [&](const char* name) {
    design.measures.emplace_back(name);
    return std::ssize(design.measures) - 1;
  };
  if (design.settings.folds > 0) design.criterion = add("cv_brier");
  const auto at_risk = [](const Candidate& c) { return may_stabilise(trainer_options(c.options)); };
  if (std::ranges::any_of(design.candidates, at_risk)) design.stabilised = add("stabilised");
}

void refuse_idle_axes(const Design& design) {
  for (const auto& axis : design.settings.grid.as_fields("grid")) {
    const auto varies = [&](const Candidate& c) {
      return Record{c.point}.find(axis.first) != nullptr;
    };
    const bool is_default = axis.first == "regularization" || axis.first == "delta";
    require(is_default || std::ranges::any_of(design.candidates, varies), "grid has ", axis.first,
            ", which no class uses");
  }
}

}  // namespace

std::string Candidate::label() const {
  std::string words = model_class;
  for (const auto& [option, value] : point) words += " " + option + "=" + spelled(value);
  return words;
}

Design::Design(const Settings& given) : settings(completed(given)) {
  within("model", [&] { return trainer_options(settings.model); });
  within("grid", [&] {
    for (const auto& axis : settings.grid.as_fields("grid")) {
      for (const Fields& point : grid_points({axis})) {
        trainer_options(merged(settings.model, {point}, "grid"));
      }
    }
  });

  const Fields& listed = settings.classes.as_fields("classes");
  require<LimitError>(listed.size() <= kMaxModelClasses, "a study has at most ", kMaxModelClasses,
                      " classes");
  std::vector<ClassInfo> infos;
  for (const auto& field : listed) {
    infos.push_back(within("class " + field.first,
                           [&] { return add_class(field.first, field.second, *this); }));
  }
  classes = std::ssize(families);
  add_measures(*this);
  refuse_idle_axes(*this);
  add_contrasts(infos, *this);
  add_relaxations(*this);
}

}  // namespace lusi::study
