// Many one-feature fits to one sample. Each is what fit_lusi gives, but the rows and invariants are
// prepared once, a factorisation serves every class and delta, and no fit is solved twice.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "model/invariants.h"

namespace lusi::study {

// Throws unless a fit's worst residual is within the tolerance.
void require_solved(double residual, const LusiOptions& options);

class ChainFits {
 public:
  // Whether these options, on one feature in [0, 1], can be fitted here.
  static bool takes(const LusiOptions& options);

  struct Request {
    Index candidate;
    const LusiOptions* options;
    Index band;  // the same for the same invariants and delta
  };
  // The options of a candidate, with the values of its custom predicates.
  using Completer = std::function<LusiOptions(Index candidate)>;
  using Visitor = std::function<void(std::span<const Index> candidates, const Spline&)>;

  // The data has both labels.
  ChainFits(const Dataset& data, Completer complete, Visitor visit, const Execution& execution);

  // Fits requests that differ only in gamma, invariants, delta and reweighting. It is quickest if
  // gamma changes seldom and the invariants grow stricter.
  void fit(std::span<const Request> path);

  // The candidate in hand, to blame for an exception.
  Index current() const { return current_; }

 private:
  // Some invariants at one delta.
  struct Band {
    Matrix columns;
    Vector lower;
    Vector upper;
    bool may_force_labels = true;
  };
  struct Fit;
  class Stage;

  Band& band_of(const Request& request);

  Completer complete_;
  Visitor visit_;
  const Execution& execution_;
  TrainingSet set_;
  Matrix outputs_;
  Coding coding_;
  lusi::Sample sample_;
  Vector targets_;
  std::map<Index, Band> bands_;
  Index current_ = 0;
};

}  // namespace lusi::study
