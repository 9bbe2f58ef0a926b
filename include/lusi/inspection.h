// What a model's predictions depend on. Both tools have a bounded cost: they draw rows from large
// tables, always the same ones.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lusi/validation.h"

namespace lusi {

inline constexpr Index kMaxShuffledColumns = 60;
inline constexpr Index kMaxEffectLevels = 12;

struct Importance {
  std::string column;
  Index position = 0;
  ConfidenceInterval increase{};  // of the Brier score, or of the mean squared error

  void fields(auto&& visit) {
    visit("column", column);
    visit("position", position);
    visit("increase", increase);
  }
};

// How much worse held-out rows are predicted when one column is shuffled among them, largest first.
// Of a wide table, at most kMaxShuffledColumns are tried: those that vary most with the
// predictions.
std::vector<Importance> importance(const Dataset& data, const std::vector<HeldOut>& held_out,
                                   const Execution& execution = Execution());

// The same for a model that has seen none of the rows. The Dataset has the model's classes.
std::vector<Importance> importance(const Model& model, const Dataset& data,
                                   const Execution& execution = Execution());

// Partial dependence: the predictions when all rows are given one value of a column.
struct Effect {
  std::string column;
  Vector values;                    // of a numeric column, between its 2nd and 98th percentile
  std::vector<std::string> levels;  // or the most common of a categorical one
  // One row for each value or level, and one column for each of the model's outputs.
  Matrix mean;
  Matrix low;   // the 10th percentile over the rows
  Matrix high;  // the 90th

  void fields(auto&& visit) {
    visit("column", column);
    visit("values", values);
    visit("levels", levels);
    visit("mean", mean);
    visit("low", low);
    visit("high", high);
  }
};

// Reads the table and the weights.
Effect effect(const Model& model, const Dataset& data, Index column,
              const Execution& execution = Execution());

}  // namespace lusi
