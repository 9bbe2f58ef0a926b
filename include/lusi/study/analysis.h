// What a study's score matrices say.
#pragma once

#include <string>
#include <vector>

#include "lusi/statistics.h"
#include "lusi/study/results.h"

namespace lusi::study {

// How a family of candidates is reduced to one score for each sample.
enum class Perspective {
  priori,      // the candidate with the best mean, scored on new samples
  posteriori,  // the sample's best candidate, which takes knowing the truth
  validated,   // the candidate that cross-validation on the sample alone prefers
};
inline std::vector<std::string> names(Perspective /*tag*/) {
  return {"priori", "posteriori", "validated"};
}

// The distribution over samples of a class's score, or of the difference between two.
struct Finding {
  Perspective perspective = Perspective::priori;
  std::string metric;
  Index sample_size = 0;
  std::string model_class;
  // For a difference: model_class minus versus, so that above 0 `versus` is the better.
  std::string versus;
  std::string effect;

  Index samples = 0;
  Description moments{};
  ConfidenceInterval mean{};
  ConfidenceInterval median{};

  void fields(auto&& visit) {
    visit("perspective", perspective);
    visit("metric", metric);
    visit("sample_size", sample_size);
    visit("model_class", model_class);
    if (!versus.empty()) {
      visit("versus", versus);
      visit("effect", effect);
    }
    visit("mean", mean.estimate);
    visit("mean_low", mean.low);
    visit("mean_high", mean.high);
    visit("standard_error", moments.standard_error);
    visit("median", median.estimate);
    visit("median_low", median.low);
    visit("median_high", median.high);
    visit("skewness", moments.skewness);
    visit("kurtosis", moments.kurtosis);
    visit("samples", samples);
  }
};

// A class's priori choice, with its mean score on the samples that chose it.
struct Choice {
  std::string metric;
  Index sample_size = 0;
  std::string model_class;
  Record point;
  double mean = 0;

  void fields(auto&& visit) {
    visit("metric", metric);
    visit("sample_size", sample_size);
    visit("model_class", model_class);
    visit("point", point);
    visit("mean", mean);
  }
};

struct Analysis {
  std::vector<Finding> marginals;
  std::vector<Finding> differences;  // of Design::pairs
  std::vector<Finding> effects;      // of Design::effects
  std::vector<Choice> best;
  Index fits = 0;
  Index refits = 0;
  Index stabilised = 0;  // of the fits

  void fields(auto&& visit) {
    visit("marginals", marginals);
    visit("differences", differences);
    visit("effects", effects);
    visit("best", best);
    visit("fits", fits);
    visit("refits", refits);
    visit("stabilised", stabilised);
  }
};

// Throws InputError if the results are not complete.
Analysis analyse(const Results& results);

}  // namespace lusi::study
