// The functions that the low-rank back end chooses from: f = sum_j beta_j K(., landmark_j) + c.
#pragma once

#include <optional>

#include "lusi/kernel.h"

namespace lusi {

// `count` points, fewer than the rows, that stand for them: the means of k-means clusters. A kernel
// varies less within a cluster than between rows, so they serve better than a draw of rows does.
RowMatrix cluster_centres(const Rows& points, Index count, const Execution& execution);

// Coordinates w for those functions, f(x) = w'psi(x), in which sums over the rows keep their
// digits.
//
// Let L be the pivoted Cholesky factor of K on the landmarks. The features L^-1 k(x) would be
// ideal, but they cost as much as the sums themselves. So the substitution stops as soon as the
// remaining pivots are of one size: psi = (L_11^-1 k_1, k_2 - L_21 L_11^-1 k_1, 1), with all but
// the last centred.
class Basis {
 public:
  Basis() = default;

  // On the centres, less those that the others span. Where that frees much room, the points that
  // are spanned worst take it, so a kernel of low rank is represented exactly. Without
  // `spare_digits` the substitution runs to its end.
  Basis(const Kernel& kernel, const Rows& centres, const Rows& points, bool spare_digits,
        const Execution& execution);

  // On all the points, which is the dense problem.
  Basis(const Kernel& kernel, const Rows& points, const Execution& execution);

  const Kernel& kernel() const { return kernel_; }
  const RowMatrix& landmarks() const { return landmarks_; }
  Index rank() const { return landmarks_.rows(); }
  Index size() const { return rank() + 1; }

  bool stopped_early() const { return trailing_.size() > 0; }

  // The row behind each landmark, if the basis is on all the points.
  const std::optional<Indices>& source_rows() const { return source_rows_; }

  // Column i of `out` becomes psi(points_i).
  void features(const Rows& points, View<> out, const Execution& execution) const;

  // |f|_K^2 is w'P w. Adds gamma P to the lower triangle of `matrix`.
  void add_penalty(double regularization, View<> matrix) const;
  Vector penalty_times(const Vector& w) const;

  // Each column w becomes beta, with c below it.
  Matrix coefficients(Matrix w, const Execution& execution) const;

  // All that `features` needs.
  void fields(auto&& visit) {
    visit("kernel", kernel_);
    visit("landmarks", landmarks_);
    visit("leading", leading_);
    visit("means", means_);
  }

 private:
  Indices factor(const Rows& candidates, double tolerance, const Execution& execution);
  Indices worst_spanned(const Rows& points, Index count, const Execution& execution) const;
  void stop_early();
  void centre(const Rows& points, const Execution& execution);

  Kernel kernel_;
  RowMatrix landmarks_;
  Matrix leading_;   // L_11 above L_21
  Matrix trailing_;  // L_22 L_22', which is P on k_2
  Vector means_;
  std::optional<Indices> source_rows_;
};

}  // namespace lusi
