#include "solver/separation.h"

#include "linalg/blas.h"
#include "linalg/double_double.h"
#include "solver/constraints.h"

namespace lusi {
namespace {

using blas::Op;

// Sigma = Z Z', for f = Z z and the penalty |z|^2.
template <typename Real>
class LinearSmoother final : public Smoother<Real> {
 public:
  explicit LinearSmoother(const ConstView<>& z) : z_(z.cast<Real>()) {}

  Index rows() const override { return z_.rows(); }

  MatrixOf<Real> normal(const ConstView<Real>& loads) const {
    MatrixOf<Real> z(z_.cols(), loads.cols());
    blas::gemm<Real>(1, z_, Op::transposed, loads, Op::plain, 0, z);
    return z;
  }

  void apply(const ConstView<Real>& loads, View<Real> fitted,
             const Execution& execution) const override {
    execution.check();
    blas::gemm<Real>(1, z_, Op::plain, normal(loads), Op::plain, 0, fitted);
  }

  void entries(std::span<const Index> rows, std::span<const Index> columns, View<Real> out,
               const Execution& /*execution*/) const override {
    blas::gemm<Real>(1, take_rows(z_, Indices(rows.begin(), rows.end())), Op::plain,
                     take_rows(z_, Indices(columns.begin(), columns.end())), Op::transposed, 0,
                     out);
  }

 private:
  MatrixOf<Real> z_;
};

template <typename Real>
ConstraintResult try_separating(const ConstView<>& rows, double tolerance,
                                std::optional<Separation>& found, const Execution& execution) {
  const LinearSmoother<Real> smoother(rows);
  ConstraintLayer<Real> layer;
  layer.reset(smoother, Matrix(rows.rows(), 0), execution);
  layer.set_load(std::vector<Real>(rows.rows(), 0), {}, execution);
  const ConstraintResult result = layer.solve({{}, {}, 1, kInfinity}, {tolerance}, execution);
  if (result.status == ConstraintResult::Status::solved) {
    found = {smoother.normal(layer.load()).template cast<double>(),
             layer.load().template cast<double>()};
  }
  return result;
}

}  // namespace

std::optional<Separation> separate(const ConstView<>& rows, double tolerance,
                                   const Execution& execution) {
  std::optional<Separation> found;
  const ConstraintResult first = try_separating<double>(rows, tolerance, found, execution);
  // A clear refusal has as many active rows as dimensions. With fewer, or with noise, the margin
  // may merely be too thin for a Gram matrix of doubles.
  const bool clear = first.status == ConstraintResult::Status::infeasible &&
                     first.active_bounds == rows.cols() && first.noise < 1e-6;
  if (!found && !clear) try_separating<DoubleDouble>(rows, tolerance, found, execution);
  return found;
}

bool invariants_force_labels(const ConstView<>& equalities, const Vector& labels,
                             const Execution& execution) {
  if (equalities.cols() == 0) return false;
  Matrix signed_rows = equalities;
  for (Index i = 0; i < labels.size(); ++i) {
    if (labels[i] != 0 && labels[i] != 1) return false;
    if (labels[i] == 0) signed_rows.row(i) *= -1;
  }
  return separate(signed_rows, 0.1, execution).has_value();
}

}  // namespace lusi
