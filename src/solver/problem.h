// What a back end factorises, and what it gives back.
#pragma once

#include <memory>
#include <optional>

#include "lusi/expansion.h"
#include "lusi/options.h"
#include "solver/landmarks.h"
#include "solver/smoother.h"

namespace lusi {

// K, W and gamma, on distinct rows. It borrows all three.
struct Problem {
  BackendKind backend = BackendKind::dense;
  Kernel kernel;
  const RowMatrix* points = nullptr;  // in rising order, for the chain
  const Matrix* gram = nullptr;       // K itself, if it is precomputed or known already
  const Vector* jitter = nullptr;     // added to K's diagonal
  const Weighting* weighting = nullptr;
  double regularization = 1;
  const Basis* basis = nullptr;  // for the low-rank back end

  Index rows() const { return weighting->rows(); }
  // Whether the functions are restricted to fewer landmarks than rows.
  bool restricted() const { return basis && !basis->source_rows(); }
};

// One fitted function, as a column of an Expansion.
struct Function {
  Vector coefficients;
  double intercept = 0;
  Vector low_parts;
  std::optional<Spline> spline;  // instead of the above
  // How far the function is from minimising its load's objective, in the units of f.
  double stationarity = kInfinity;
};

// The parts of Sigma, H = I - Sigma W and B = W H that belong to some rows.
struct LeaveOutBlock {
  Matrix sigma;
  Matrix h;
  Matrix b;
};

// Their diagonals, and the blocks if the back end has them.
struct LeaveOutParts {
  Vector sigma;
  Vector h;
  Vector b;
  std::function<LeaveOutBlock(const Indices&)> block;
};

struct LeaveOutEntry {
  double sigma;
  double h;
  double b;
};

// From a function that gives entry (i, j) of each.
LeaveOutParts collect_parts(Index rows, std::function<LeaveOutEntry(Index, Index)> entry);

template <typename Real>
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const Smoother<Real>& smoother() const = 0;

  // The minimiser for a load, checked against `fitted`, the values that the smoother gave for it.
  virtual Function function(const VectorOf<Real>& load, const VectorOf<Real>& fitted,
                            double tolerance, const Execution& execution) const = 0;

  // Real must be double, and the back end dense or the chain. The result may refer to it.
  virtual LeaveOutParts leave_out_parts(const Execution& /*execution*/) const { return {}; }
};

// Null if the factorisation breaks down at this precision.
template <typename Real>
std::unique_ptr<Backend<Real>> make_dense_backend(const Problem& problem,
                                                  const Execution& execution);
template <typename Real>
std::unique_ptr<Backend<Real>> make_chain_backend(const Problem& problem);
std::unique_ptr<Backend<double>> make_low_rank_backend(const Problem& problem,
                                                       const Execution& execution);

template <typename Real>
std::unique_ptr<Backend<Real>> make_backend(const Problem& problem, const Execution& execution) {
  if (problem.backend == BackendKind::chain) return make_chain_backend<Real>(problem);
  // At full rank the dense back end has the same problem, and it takes the hardest cases over.
  if constexpr (std::is_same_v<Real, double>) {
    if (problem.restricted() || (problem.basis && problem.regularization > 0))
      return make_low_rank_backend(problem, execution);
  }
  return make_dense_backend<Real>(problem, execution);
}

}  // namespace lusi
