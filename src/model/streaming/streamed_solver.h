// The low-rank problem on rows that are not in memory.
//
// One pass gives the normal equations and, for each invariant, Psi a. The constraint layer then
// works on a working set of points, and on one more "row" for each invariant and output (see
// LowRankSmoother). Each further pass finds the rows that break the bounds or come nearest to it;
// with the active rows they are the next working set, so the objective only rises.
#pragma once

#include "lusi/streaming.h"
#include "model/invariants.h"
#include "model/streaming/binned_v.h"
#include "model/streaming/passes.h"
#include "solver/low_rank.h"

namespace lusi::streaming {

class StreamedSolver {
 public:
  // `model` holds the coding of columns and targets. The sample and the options are borrowed.
  StreamedSolver(const Sweep& sweep, LusiModel model, const TrainingSet& set, const Sample& sample,
                 const LusiOptions& options);

  Index passes() const { return passes_; }

  // What a fit of this rank needs, tuning included.
  double bytes(Index rank) const;

  // Makes the pass for the sums. The basis is borrowed.
  InvariantSums start(const Basis& basis, double regularization, const SolverSettings& settings,
                      const Execution& execution);

  // For each invariant and output, the weighted sum of psi y over that of |psi|. A Solution's
  // `fitted` and `free_fit` have the same form, and so has `truncated`, after `check`.
  const Matrix& targets() const { return targets_; }
  const Matrix& truncated() const { return truncated_; }

  // The fit with the bounds on the working set.
  Solution solve(Index output, const Vector& lower, const Vector& upper,
                 const Execution& execution);

  // Measures the solutions on all rows. False if they must be solved again, on a new working set.
  bool check(std::vector<Solution>& solutions, const Execution& execution);

 private:
  Matrix weighted_gram(const Sums& sums, const Execution& execution) const;
  void work_on(RowMatrix points, const Execution& execution);
  Index working_rows() const;

  const Sweep& sweep_;
  const Sample& sample_;
  const LusiOptions& options_;
  RowCoder coder_;
  BinnedV v_;

  const Basis* basis_ = nullptr;
  double regularization_ = 1;
  SolverSettings settings_;
  Matrix gram_;  // Psi W Psi', whole
  std::optional<NormalEquations> equations_;
  Matrix summaries_;  // Psi a / |a|_1 for each invariant, then Psi W y for each output
  Vector sizes_;      // |a|_1
  Matrix targets_;
  Matrix truncated_;
  int checks_ = 0;  // since the start
  Index passes_ = 1;

  RowMatrix points_;  // the working set
  Matrix features_;   // of those points, and then the summaries
  Matrix invariants_;
  std::vector<Indices> active_;  // the points at a bound, for each output
  std::optional<LowRankSmoother> smoother_;
  ConstraintLayer<double> layer_;
  std::optional<Index> loaded_;  // the output that the layer is on
};

}  // namespace lusi::streaming
