// The models that a study fits and the comparisons that it makes.
#pragma once

#include <string>
#include <vector>

#include "lusi/study/settings.h"

namespace lusi::study {

// A Gaussian kernel can meet any invariants, but on nearly separable samples only with coefficients
// that no arithmetic holds. Such a fit is repeated with the thesis's jitter, and counted.
inline constexpr double kStabilisingJitter = 1e-6;

// One class at one point of its grid: a column of the score matrices.
struct Candidate {
  std::string model_class;
  Record::Fields point;  // the values of the options that vary
  Record options;        // all its options for the trainer

  // "vSVM_I2 regularization=0.01 delta=0.05"
  std::string label() const;
};

// Candidates among which the best is chosen: a class, or the part of a class with delta = 0.
struct Family {
  std::string name;
  Indices candidates;
};

// Two families, whose scores are compared sample by sample.
struct Contrast {
  Index first;
  Index second;
  // What the second changes: the name of an option, or "invariants" for having some, "predicates"
  // for having others, "relaxation" for allowing delta > 0. Empty if it changes several things.
  std::string effect;
};

struct Design {
  // Throws InputError for a wrong key or value, which it names.
  explicit Design(const Settings& given);

  Settings settings;  // completed
  // What is measured of each fit: the metrics that judge it, then those below that apply.
  std::vector<std::string> measures;
  Index metrics = 0;
  std::optional<Index> criterion;   // the cross-validated Brier score
  std::optional<Index> stabilised;  // 1 for a fit that needed kStabilisingJitter, otherwise 0

  std::vector<Candidate> candidates;
  std::vector<Family> families;
  Index classes = 0;  // the first families

  std::vector<Contrast> pairs;    // those asked for
  std::vector<Contrast> effects;  // all that isolate one change
};

}  // namespace lusi::study
