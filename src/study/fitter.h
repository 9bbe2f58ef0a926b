// Fits a study's candidates to one sample.
#pragma once

#include <span>

#include "study/chain_fits.h"
#include "study/population.h"

namespace lusi::study {

// Receives a fit, with all the candidates that lead to it. The estimate lives only for the call.
using FitVisitor = std::function<void(std::span<const Index> candidates, const Estimate&)>;

class Fitter {
 public:
  // Borrows the design.
  Fitter(const Design& design, const Inputs& inputs);
  Fitter(const Fitter&) = delete;

  // Throws what only rows can show, such as a predicate that names no column.
  void check(const Dataset& data) const;

  // Fits the listed candidates, or all if there are none. Throws, naming the candidate, if one
  // cannot be fitted to the solver's tolerance.
  void fit(const Dataset& data, const Indices& candidates, const FitVisitor& visit,
           const Execution& execution) const;

 private:
  using Values = std::map<std::string, Matrix>;  // of the users' predicates on a sample

  void plan_chain(const Indices& candidates);
  Values evaluate_functions(const Dataset& data) const;
  LusiOptions options_with(const Values& values, Index candidate) const;
  void fit_alone(const Dataset& data, const Values& values, Index candidate,
                 const FitVisitor& visit, const Execution& execution) const;
  void fit_on_chain(const Dataset& data, const Values& values, const std::vector<bool>& wanted,
                    const FitVisitor& visit, const Execution& execution) const;

  const Design& design_;
  bool one_feature_;
  std::map<std::string, Inputs::Function> functions_;
  std::vector<LusiOptions> options_;  // of each candidate
  Indices alone_;
  std::vector<std::vector<ChainFits::Request>> paths_;
};

}  // namespace lusi::study
