#include "lusi/study/settings.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "lusi/limits.h"
#include "study/records.h"

namespace lusi::study {
namespace {

using Fields = Record::Fields;

constexpr Index kMaxRepetitions = 10'000'000;
constexpr int kMaxFeatures = 1'000;

Record word(const char* letters) { return {std::string(letters)}; }

Record numbers(std::initializer_list<double> values) {
  Record::List list;
  for (const double value : values) list.push_back({value});
  return {list};
}

// The thesis does not print its knots. These follow the figure of Vapnik and Izmailov, and give the
// thesis's P(y = 1), norm and Bayes error.
Record thesis_probability() {
  return {Record::List{numbers({0, 0.9995}), numbers({0.1, 0.98808}), numbers({0.2, 0.91067}),
                       numbers({0.3, 0.61048}), numbers({0.4, 0.27199}), numbers({0.5, 0.11064}),
                       numbers({0.6, 0.06106}), numbers({0.8, 0.07089}), numbers({0.9, 0.14083}),
                       numbers({1, 0.33056})}};
}

// A name spells out its class: m reweights, v has the product V, and I2 or I4 counts the
// invariants.
Record thesis_classes() {
  Fields classes;
  for (const std::string name :
       {"SVM", "vSVM", "SVM_I2", "vSVM_I2", "mSVM_I2", "mvSVM_I2", "SVM_I4", "vSVM_I4"}) {
    Fields options;
    if (name.find('v') != std::string::npos) options.emplace_back("v_matrix", word("product"));
    if (name.ends_with("I2")) options.emplace_back("invariants", word("moments:1"));
    if (name.ends_with("I4")) options.emplace_back("invariants", word("moments:3"));
    if (name.starts_with('m')) options.emplace_back("reweight", Record{true});
    classes.emplace_back(name, Record{options});
  }
  return {classes};
}

std::vector<std::vector<std::string>> thesis_pairs() {
  return {{"SVM", "vSVM"},       {"SVM_I2", "vSVM_I2"},   {"mSVM_I2", "mvSVM_I2"},
          {"SVM_I2", "mSVM_I2"}, {"vSVM_I2", "mvSVM_I2"}, {"SVM", "SVM_I2"},
          {"vSVM", "vSVM_I2"},   {"SVM", "SVM_I4"},       {"vSVM", "vSVM_I4"}};
}

void complete_population(PopulationSettings& population) {
  require(population.test_points > 0 && population.test_points <= kMaxRows, "test_points is ",
          population.test_points, " but must be from 1 to ", kMaxRows);
  if (population.table) {
    require(population.x.is_null() && population.probability.is_null() &&
                population.weights.empty() && population.features == 1,
            "a population is either a table, or features, x, probability and weights");
    return;
  }
  require(population.features > 0 && population.features <= kMaxFeatures, "features is ",
          population.features, " but must be from 1 to ", kMaxFeatures);
  if (population.x.is_null()) population.x = {Fields{{"beta", numbers({1.98, 2.16})}}};
  if (population.probability.is_null()) population.probability = thesis_probability();
}

void complete_model_and_grid(Settings& settings) {
  const bool table = settings.population.table.has_value();
  const Fields model{{"kernel", word(table ? "rbf" : "ink")},
                     {"degree", {std::int64_t{1}}},
                     {"scaling", {table}},
                     {"v_matrix", word("identity")},
                     {"delta_mode", word("relative")},
                     {"bounded", {true}}};
  settings.model = merged({model}, settings.model, "model");
  Fields grid{{"regularization", numbers({1e-4, 1e-3, 1e-2, 0.1, 1, 10})},
              {"delta", numbers({0, 0.05, 0.1, 0.2, 0.4, 0.8})}};
  std::erase_if(grid, [&](const auto& axis) { return settings.model.find(axis.first); });
  settings.grid = merged({grid}, settings.grid, "grid");
  for (const char* option : {"regularization", "delta", "bandwidth"}) {
    require(settings.model.find(option) == nullptr || settings.grid.find(option) == nullptr, option,
            " is in both model and grid");
  }
}

void complete_classes(Settings& settings) {
  const Record known = thesis_classes();
  if (settings.classes.is_null()) {
    settings.classes = known;
    if (!settings.pairs) settings.pairs = thesis_pairs();
  } else if (const auto* listed = std::get_if<Record::List>(&settings.classes.value)) {
    std::vector<std::string> choices;
    for (const auto& field : known.as_fields("classes")) choices.push_back(field.first);
    Fields chosen;
    for (const Record& name : *listed) {
      chosen.push_back(known.as_fields("classes")[name.as_choice("a class", choices)]);
    }
    settings.classes = {chosen};
  }

  // Names become cells of CSV files, where a leading = or - would be read as a formula.
  std::set<std::string> seen;
  for (const auto& field : settings.classes.as_fields("classes")) {
    const std::string& name = field.first;
    const auto first = static_cast<unsigned char>(name[0]);
    require((std::isalnum(first) != 0 || first > 127) &&
                std::ranges::none_of(name, [](unsigned char c) { return c < ' '; }),
            "the name of the class \"", name, "\" must be one line, from a letter or digit on");
    require(seen.insert(name).second, "classes has ", name, " twice");
  }
  require(!seen.empty(), "classes is empty");
}

void check_sampling(const Settings& settings) {
  require(!settings.sizes.empty(), "sizes is empty");
  std::set<Index> seen;
  for (const Index size : settings.sizes) {
    require(size >= 2 && size <= kMaxRows, "sizes has ", size, ", but each must be from 2 to ",
            kMaxRows);
    require(seen.insert(size).second, "sizes has ", size, " twice");
  }
  require_memory(200.0 * static_cast<double>(*seen.rbegin()) * settings.population.features,
                 default_memory_bytes(), "the largest sample", "use smaller sizes");
  require(settings.repetitions >= 2 && settings.repetitions <= kMaxRepetitions, "repetitions is ",
          settings.repetitions, " but must be from 2 to ", kMaxRepetitions);
  require(settings.folds == 0 || (settings.folds >= 2 && settings.folds <= *seen.begin()),
          "folds is ", settings.folds, " but must be 0, or from 2 to the smallest size");
  require(settings.confidence > 0 && settings.confidence < 1, "confidence is ", settings.confidence,
          " but must be between 0 and 1");
}

}  // namespace

Settings completed(Settings settings) {
  complete_population(settings.population);
  check_sampling(settings);
  complete_model_and_grid(settings);
  complete_classes(settings);
  return settings;
}

}  // namespace lusi::study
