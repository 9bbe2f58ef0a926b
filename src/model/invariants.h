// The user's invariants as constraint columns on a Sample, and the report on them.
#pragma once

#include "lusi/lusi_model.h"
#include "model/sample.h"
#include "solver/exact_solver.h"

namespace lusi {

// The solver's f, one column for each output, as the model would truncate it.
Matrix truncated_outputs(const LusiModel& model, const Matrix& f);

// Sums over all rows, by weight, for each term.
struct InvariantSums {
  std::vector<Term> terms;
  double total_weight = 0;
  Vector sizes;     // of |psi|
  Vector squares;   // of psi^2
  Matrix observed;  // of psi y, for each output
};

class Invariants {
 public:
  // The solver's f is the user's (f - offset) / scale; `outputs` are in the solver's units.
  Invariants(const TrainingSet& set, const Matrix& outputs, const Sample& sample,
             const Coding& coding, const LusiOptions& options, double offset, double scale);

  // For rows that are not at hand. Each invariant then has a row of its own, whose f is the sum
  // of psi f over that of |psi|. `range` is that of y.
  Invariants(const InvariantSums& sums, const LusiOptions& options, double scale, double range);

  Index count() const { return std::ssize(names_); }

  // Phi, whose columns have unit length over the copies of the rows.
  Matrix unit_predicates() const;

  // For the solver. Equalities come as an orthonormal basis of their span, which is the same
  // constraint but far better conditioned than, say, powers of x.
  const Matrix& columns() const { return basis_.size() > 0 ? basis_ : columns_; }
  std::pair<Vector, Vector> limits(Index output, const std::vector<bool>& imposed) const;

  // |psi'(f - y)| in the units of delta, for each invariant.
  Vector discrepancies(Index output, const Vector& residuals) const;

  // The invariants behind some of the solver's columns, as "'a', 'b'".
  std::string describe(const Indices& solver_columns) const;

  // `residuals` and `truncated_residuals` are f - y and p - y on the Sample's rows.
  std::vector<InvariantReport> report(Index output, const std::optional<std::string>& label,
                                      const Solution& solution, const std::vector<bool>& imposed,
                                      const Vector& residuals,
                                      const Vector& truncated_residuals) const;

 private:
  void set_widths(const std::vector<Term>& terms, const LusiOptions& options);
  void orthonormalise_equalities();
  double delta_unit(Index j, Index output) const;
  double hoeffding_width(Index j) const;
  double sum(Index j, Index output, const Vector& residuals) const;

  std::vector<std::string> names_;
  DeltaMode mode_;
  double confidence_;
  double scale_;
  double range_;  // of y, or 1 for classes
  double total_weight_;
  Matrix columns_;  // a = the sum of w psi over each merged row
  Vector squares_;  // the sum of w psi^2
  // For each invariant and output. Where psi differs between merged rows,
  // psi'(f - y) = a'(f - mean y) - shift.
  Matrix observed_;
  Matrix shifts_;
  Matrix widths_;

  Matrix basis_;  // columns_ transform_, or empty
  Matrix transform_;
};

}  // namespace lusi
