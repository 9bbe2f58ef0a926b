// The LUSI problem of one member on one region, without bounds:
//
//     minimise (f - y)'W (f - y) + gamma a'K a,     f = K a + c,     W = D + D F F'D,
//
// where D holds the weights and the columns of F are soft invariants. An ensemble solves dozens of
// these and needs three digits of each, so unlike the exact trainer this works in single precision
// and uses that W is a diagonal plus a low rank, for one Cholesky factor and one inverse a gamma.
#pragma once

#include <optional>
#include <vector>

#include "auto/sample.h"
#include "lusi/kernel.h"

namespace lusi::automatic {

using FloatMatrix = MatrixOf<float>;

// The lower triangle of the Gram matrix over `variance`.
FloatMatrix lower_gram(const Kernel& kernel, const Rows& points, double variance,
                       const Execution& execution);

// Inverts a lower triangle in place.
void invert_lower(View<float> t);

struct MemberSolution {
  Matrix coefficients;  // rows x outputs
  Vector intercepts;
  Matrix held_out;  // f at each row after refitting without its unit; empty unless asked for
  // Whether the marginal likelihood rises with gamma: the way in which to look first.
  bool wants_more_regularization = false;
};

class MemberSolver {
 public:
  // `gram` is the lower triangle of K on these rows of the sample. `invariants` is F, which may
  // have no columns.
  MemberSolver(FloatMatrix gram, const Sample& sample, const Indices& rows,
               const Matrix& invariants = {});

  // Empty if gamma is too small for single precision.
  std::optional<MemberSolution> solve(double gamma, bool leave_out,
                                      const Execution& execution) const;

  // The same at the least of gamma, 10 gamma, 100 gamma, ... that can be solved.
  MemberSolution solve_at_least(double gamma, bool leave_out, const Execution& execution) const;

 private:
  FloatMatrix factor_input(double gamma) const;
  void hold_out(double gamma, const FloatMatrix& inverse, const Matrix& solved, const Vector& level,
                MemberSolution& solution) const;

  FloatMatrix gram_;
  Vector weights_;
  Vector base_rate_;
  Index outputs_;
  Matrix loads_;                // the columns of y, of U, and 1, where W^-1 = D^-1 - U U'
  std::vector<Indices> units_;  // positions in `rows`
};

}  // namespace lusi::automatic
