// Many one-feature fits to one sample. Each is what fit_lusi gives, but the rows are prepared once,
// a factorisation serves every delta, and a fit that meets narrower limits is not solved again.
#pragma once

#include <map>
#include <optional>

#include "model/invariants.h"

namespace lusi::study {

// Throws unless a fit's worst residual is within the tolerance.
void require_solved(double residual, const LusiOptions& options);

class ChainPath {
 public:
  // Whether fits with these options to one feature in [0, 1] can share a path.
  static bool takes(const LusiOptions& options);

  // The data has both labels.
  ChainPath(const Dataset& data, LusiOptions options, const Execution& execution);

  // The fit, valid until the next call, or null if it is the last one of the same `reweight`.
  // It is quickest to keep gamma for as long as possible, and to let delta fall.
  const Spline* fit(double regularization, const std::vector<double>& delta, bool reweight);

 private:
  // The invariants at one delta.
  struct Band {
    Matrix columns;
    Vector lower;
    Vector upper;
  };

  // One W and gamma, with its last solution.
  struct Stage {
    Weighting weighting;
    std::optional<ExactSolver> solver;
    const Band* band = nullptr;
    Solution solution;
    bool reported = false;
  };

  const Band& band_for(const std::vector<double>& delta);
  // Whether the solution changed.
  bool solve(Stage& stage, const Band& band);

  LusiOptions options_;
  const Execution& execution_;
  TrainingSet set_;
  Matrix outputs_;
  Coding coding_;
  lusi::Sample sample_;
  Vector targets_;
  std::map<std::vector<double>, Band> bands_;
  Stage plain_;
  Stage reweighted_;
};

}  // namespace lusi::study
