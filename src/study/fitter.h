// Fits a study's candidates to one sample.
#pragma once

#include <span>

#include "lusi/options.h"
#include "study/population.h"

namespace lusi::study {

// Receives a fit, with all the candidates that lead to it. The estimate lives only for the call.
using FitVisitor = std::function<void(std::span<const Index> candidates, const Estimate&)>;

class Fitter {
 public:
  // Borrows both.
  Fitter(const Design& design, const Inputs& inputs);

  // Throws what only rows can show, such as a predicate that names no column.
  void check(const Dataset& data) const;

  // Fits the listed candidates, or all if there are none. Throws, naming the candidate, if one
  // cannot be fitted to the solver's tolerance.
  void fit(const Dataset& data, const Indices& candidates, const FitVisitor& visit,
           const Execution& execution) const;

 private:
  // Candidates that differ only in gamma, delta and reweighting, in the order of fitting.
  struct Path {
    Indices candidates;
    bool on_chain;
  };

  LusiOptions options_on(const Dataset& data, Index candidate) const;
  void fit_alone(const Dataset& data, Index candidate, const FitVisitor& visit,
                 const Execution& execution) const;
  void fit_on_chain(const Dataset& data, const Indices& candidates, const FitVisitor& visit,
                    const Execution& execution) const;

  const Design& design_;
  const Inputs& inputs_;
  std::vector<LusiOptions> options_;  // of each candidate
  std::vector<Path> paths_;
};

}  // namespace lusi::study
