// The problem of smoother.h on a Basis. With the features as the columns of Psi, f = Psi'w and
//
//     (Psi W Psi' + gamma P) w = Psi load.                                                    (1)
#pragma once

#include <optional>
#include <unordered_map>

#include "lusi/expansion.h"
#include "lusi/v_matrix.h"
#include "solver/landmarks.h"
#include "solver/problem.h"

namespace lusi {

Matrix all_features(const Basis& basis, const Rows& points, const Execution& execution);

// The lower triangle of Psi W Psi'.
Matrix weighted_gram(const Matrix& features, const Weighting& weighting,
                     const Execution& execution);

// The functions with these columns of coordinates.
Expansion expansion_of(const Basis& basis, const Matrix& coordinates, const Execution& execution);

// The matrix of (1), factorised as R R'.
class NormalEquations {
 public:
  // From the lower triangle of Psi W Psi'. Empty if the matrix is singular.
  static std::optional<NormalEquations> factor(const ConstView<>& gram, const Basis& basis,
                                               double regularization, const Execution& execution);

  // sides = R^-1 sides
  void solve_half(View<> sides, const Execution& execution) const;
  Matrix solve(const ConstView<>& sides, const Execution& execution) const;

 private:
  Matrix factor_;
};

// Sigma = Psi'(R R')^-1 Psi. It borrows both, and serves one thread at a time.
//
// A column of Psi need not belong to a point: Psi a, for any weights a over rows that are not at
// hand, gives a "row" whose value is a'f. Such columns come after the first `points`.
class LowRankSmoother final : public Smoother<double> {
 public:
  LowRankSmoother(const Matrix& features, const NormalEquations& equations, Index points)
      : features_(features), equations_(equations), points_(points) {}

  Index rows() const override { return features_.cols(); }
  Index bounded_rows() const override { return points_; }
  Index dimension() const override { return features_.rows(); }

  // Psi loads
  Matrix project(const ConstView<>& loads, const Execution& execution) const;
  // fitted = Psi'coordinates
  void evaluate(const Matrix& coordinates, View<> fitted, const Execution& execution) const;

  // The function with the coordinates w. Its stationarity is the larger of two changes in f: from
  // `fitted` to the values as a prediction would compute them, and the step that would mend
  // `imbalance`, which is what is left of (1).
  Function function(const Basis& basis, const Rows& points, const Vector& w,
                    const Vector& imbalance, const Vector& fitted,
                    const Execution& execution) const;

  void apply(const ConstView<>& loads, View<> fitted, const Execution& execution) const override;
  void entries(std::span<const Index> rows, std::span<const Index> columns, View<> out,
               const Execution& execution) const override;

 private:
  const Matrix& features_;
  const NormalEquations& equations_;
  Index points_;

  // R^-1 Psi on the rows last asked for.
  mutable std::unordered_map<Index, Index> known_;  // the column of halves_ for each
  mutable Matrix halves_;
};

}  // namespace lusi
