// Simulation studies: classes of LUSI models fitted to many samples and scored against the truth.
//
//     const lusi::study::Study study({});  // the thesis's
//     const lusi::study::Analysis found = lusi::study::analyse(study.run());
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lusi/execution.h"
#include "lusi/study/analysis.h"

namespace lusi::study {

// What is known of a population without fitting anything.
struct Facts {
  double prevalence = 0;  // P(y = 1)
  // What divides each built-in metric: the norm of the true probability and the Bayes error, or
  // for a table the scores of its base rate. A metric whose divisor is 0 is left as it is.
  std::map<std::string, double> scales;
  // For plots, at the middles of equal steps: a feature's density, and the probability on the
  // diagonal of the cube. Empty for a table.
  std::vector<double> x, density, probability;

  void fields(auto&& visit) {
    visit("prevalence", prevalence);
    visit("scales", scales);
    visit("x", x);
    visit("density", density);
    visit("probability", probability);
  }
};

class Study {
 public:
  // Throws InputError for a wrong key or value, which it names.
  explicit Study(const Settings& settings, Inputs inputs = {});

  const Design& design() const;
  const Facts& facts() const;

  // A task's rows, with labels 0 and 1. They depend on its size, seed, sample and refit alone.
  Dataset sample(const Task& task) const;

  // Calls done(i, scores) for each task i, in order and one at a time, but from any thread. The
  // scores have a row for each measure and a column for each candidate, NaN where the task leaves
  // it out. A fit that fails is never skipped: it throws, naming the candidate and the sample.
  using Done = std::function<void(std::size_t, const RowMatrix&)>;
  void score(const std::vector<Task>& tasks, const Done& done, const Execution& execution) const;

  Results run(const Execution& execution = Execution()) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace lusi::study
