// What a simulation study is asked to do. The defaults are chapter 4 of Völpel's thesis (2022).
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lusi/dataset.h"
#include "lusi/record.h"

namespace lusi::study {

// Where samples come from: a known distribution on the unit cube, or else a table.
struct PopulationSettings {
  int features = 1;
  // Of each feature: "uniform", {beta: [a, b]}, {density: points joined by lines}, or a function
  // that is the distribution function.
  Record x;
  // P(y = 1 | x): the points of a natural cubic spline in a weighted mean of the features, which
  // is truncated to [0, 1]; or a function of the rows.
  Record probability;
  std::vector<double> weights;  // of that mean; empty for equal ones

  // What identifies a table, whose rows are Inputs::table.
  std::optional<std::string> table;

  // Where risks cannot be integrated exactly, they are averaged over this many points or rows.
  Index test_points = 4096;

  void fields(auto&& visit) {
    visit("features", features);
    visit("x", x);
    visit("probability", probability);
    visit("weights", weights);
    visit("table", table);
    visit("test_points", test_points);
  }
};

struct Settings {
  Indices sizes{25, 50, 100, 200};
  Index repetitions = 200;  // samples of each size
  std::int64_t seed = 0;
  PopulationSettings population;

  // Options of the trainer that all classes share.
  Record model;
  // For each option to vary, its values. A class has one candidate for each combination.
  Record grid;
  // For each class by name, the options that set it apart and perhaps a `grid` of its own; or a
  // list of the thesis's names.
  Record classes;

  // Above 0, candidates are also chosen by cross-validation within each sample.
  int folds = 0;
  // Further metrics by name, each a function. Lower is better.
  std::map<std::string, std::string> scores;

  // The classes to compare; by default those that differ in one option.
  std::optional<std::vector<std::vector<std::string>>> pairs;
  double confidence = 0.9995;

  void fields(auto&& visit) {
    visit("sizes", sizes);
    visit("repetitions", repetitions);
    visit("seed", seed);
    visit("population", population);
    visit("model", model);
    visit("grid", grid);
    visit("classes", classes);
    visit("folds", folds);
    visit("scores", scores);
    visit("pairs", pairs);
    visit("confidence", confidence);
  }
};

// The settings with every default written out, so that they mean the same to later releases.
// Throws InputError for a value that is wrong in itself.
Settings completed(Settings settings);

// Settings refer to a function by this prefix and its name in Inputs.
inline constexpr std::string_view kFunctionPrefix = "function:";

// What settings cannot hold. The functions may be called from several threads at once.
struct Inputs {
  // One row of results for each row.
  using Function = std::function<Matrix(const Table& rows)>;
  // From test rows, their true probabilities (or a table's labels) and a fit's probabilities.
  using Score = std::function<double(const Table& rows, const Vector& truth, const Vector& fit)>;

  std::map<std::string, Function> functions;
  std::map<std::string, Score> scores;
  std::optional<Dataset> table;
};

}  // namespace lusi::study
