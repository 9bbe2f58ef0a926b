// What the constraint layer needs from a back end.
#pragma once

#include <algorithm>
#include <span>

#include "lusi/execution.h"
#include "lusi/matrix.h"

namespace lusi {

// The linear map Sigma from a load to the fitted values f that minimise
//
//     f'W f / 2 - load'f + gamma |f|_K^2 / 2,     with a free intercept.
//
// Sigma is symmetric and positive semi-definite. The load W y gives the fit without constraints,
// and a constraint row a with multiplier mu adds the load -mu a. Real is double or DoubleDouble.
template <typename Real>
class Smoother {
 public:
  virtual ~Smoother() = default;

  virtual Index rows() const = 0;

  // The bounds apply to this many rows, from the first.
  virtual Index bounded_rows() const { return rows(); }

  // The rank of Sigma at most, and so the number of constraints that can be active at once.
  virtual Index dimension() const { return rows(); }

  // fitted = Sigma loads. Both have rows() rows, and they do not alias.
  virtual void apply(const ConstView<Real>& loads, View<Real> fitted,
                     const Execution& execution) const = 0;

  // Column j of `responses` becomes column rows[j] of Sigma.
  virtual void unit_responses(std::span<const Index> rows, View<Real> responses,
                              const Execution& execution) const {
    MatrixOf<Real> loads = MatrixOf<Real>::Zero(responses.rows(), responses.cols());
    for (Index j = 0; j < loads.cols(); ++j) loads(rows[j], j) = 1;
    apply(loads, responses, execution);
  }

  // out(i, j) = Sigma(rows[i], columns[j]), where `columns` is the tail of `rows`.
  virtual void entries(std::span<const Index> rows, std::span<const Index> columns, View<Real> out,
                       const Execution& execution) const {
    const Index chunk = std::max<Index>(4, (Index{1} << 19) / this->rows() * 4);
    MatrixOf<Real> responses(this->rows(), std::min(chunk, out.cols()));
    for (Index first = 0; first < out.cols(); first += chunk) {
      const Index count = std::min(chunk, out.cols() - first);
      unit_responses(columns.subspan(first, count), responses.leftCols(count), execution);
      for (Index j = 0; j < count; ++j) {
        for (Index i = 0; i < out.rows(); ++i) out(i, first + j) = responses(rows[i], j);
      }
    }
  }

  // True if neighbouring rows have neighbouring x, so that violations of a bound come in runs.
  virtual bool ordered() const { return false; }
};

}  // namespace lusi
