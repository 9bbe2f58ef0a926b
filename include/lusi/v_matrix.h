// The matrix W that weighs the residuals, kept in a form that need never be multiplied out.
#pragma once

#include <string>
#include <vector>

#include "lusi/execution.h"
#include "lusi/matrix.h"

namespace lusi {

// For x in the unit cube, with m_k the larger of two rows' k-th features:
enum class VMatrix {
  identity,   // I, which is kernel ridge
  product,    // prod_k (1 - m_k)
  additive,   // sum_k (1 - m_k)
  empirical,  // the share of a reference sample at or above m_k, averaged over k
  symmetric,  // I + tau V, with V = -sum_k |rank gap| double-centred and scaled to trace n
};
inline std::vector<std::string> names(VMatrix) {
  return {"identity", "product", "additive", "empirical", "symmetric"};
}

//     W = diag(diagonal) + diag(scale) V diag(scale) + low_rank coupling low_rank'
//
// V_ij is the sum over k, or the product, of min(tails_ik, tails_jk). A tail is the mass of V's
// measure at or above a feature's value, so it never rises with that value.
struct Weighting {
  Vector diagonal;
  Vector scale;  // empty if there is no V
  RowMatrix tails;
  std::vector<Indices> orders;  // for each feature, the rows by rising tail
  bool product = false;
  Matrix low_rank;
  Matrix coupling;

  // A weight w counts as w copies of its row. `empirical` and `symmetric` use only the order of
  // the points; the others need them in the unit cube. A `reference` with no rows means the
  // points themselves.
  static Weighting make(VMatrix kind, const Rows& points, const Vector& weights, double tau = 0.5,
                        const Rows& reference = RowMatrix());

  Index rows() const { return diagonal.size(); }
  bool is_diagonal() const { return scale.size() == 0 && low_rank.cols() == 0; }

  // W becomes (1 - tau) W + tau Phi Phi' / m, for the m columns Phi.
  void soften(const ConstView<>& unit_predicates, double tau);

  // Holds the same W with V multiplied out, if the features outnumber the rows and that is quicker.
  void multiply_out_if_wide(const Execution& execution);

  // Keeps the given share of each row's copies.
  void thin(const Vector& kept);

  // W_ij becomes W_ij sigma_i sigma_j.
  void reweight(const Vector& sigma);

  // W v, in O(n) for each feature and column unless V is a product over several features.
  // Real is double or DoubleDouble.
  template <typename Real = double>
  MatrixOf<Real> times(const ConstView<Real>& v, const Execution& execution) const;

  // out = m W. They may be the same matrix.
  template <typename Real = double>
  void multiply_on_right(const ConstView<Real>& m, View<Real> out,
                         const Execution& execution) const;

  Vector diagonal_entries() const;
};

}  // namespace lusi
