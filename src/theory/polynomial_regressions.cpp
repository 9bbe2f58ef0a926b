#include <cmath>

#include "lusi/limits.h"
#include "lusi/theory/bounds.h"
#include "lusi/theory/srm.h"
#include "theory/checks.h"
#include "theory/least_squares.h"

namespace lusi::theory {
namespace {

// Chebyshev's polynomials of each column over its range, which stay independent at high degrees.
class ChebyshevColumns {
 public:
  ChebyshevColumns(const Rows& x, const Vector& low, const Vector& high)
      : scaled_(x), current_(Matrix::Ones(x.rows(), x.cols())) {
    for (Index j = 0; j < x.cols(); ++j) {
      const double half = high[j] / 2 - low[j] / 2;
      scaled_.col(j) = (scaled_.col(j).array() - (low[j] + half)) / (half > 0 ? half : 1);
    }
    previous_ = scaled_;
  }

  // Those of degree 1, then 2, and so on.
  const Matrix& next() {
    previous_ = 2 * scaled_.cwiseProduct(current_) - previous_;
    previous_.swap(current_);
    return current_;
  }

 private:
  Matrix scaled_;
  Matrix current_;
  Matrix previous_;
};

}  // namespace

Structure polynomial_regressions(const Rows& x, const Vector& y, int max_degree,
                                 const Execution& execution) {
  require_sample(x, y);
  require(std::isfinite(y.squaredNorm()), "y is too large to square; rescale it");
  require(max_degree >= 0, "the degree must not be negative, not ", max_degree);
  const auto rows = static_cast<double>(x.rows());
  const Index max_terms = 1 + max_degree * x.cols();
  const auto terms = static_cast<double>(max_terms);
  constexpr auto kAdvice = "use fewer rows or columns, or a lower degree";
  require_steps(2 * (rows + terms) * terms * terms, kMaxStructureSteps, kAdvice);
  require_memory(8 * (rows + terms) * terms, default_memory_bytes(), "this structure", kAdvice);

  const Vector low = x.colwise().minCoeff();
  const Vector high = x.colwise().maxCoeff();
  ChebyshevColumns basis(x, low, high);
  NestedLeastSquares fit(y, max_terms);
  fit.add(Vector::Ones(x.rows()));
  Structure structure;
  for (int degree = 0; degree <= max_degree; ++degree) {
    if (degree > 0) {
      for (const auto& column : basis.next().colwise()) {
        execution.report("fitting", std::pow((degree - 1.0) / max_degree, 2));
        fit.add(column);
      }
    }
    const auto predict = [low, high, degree, coefficients = fit.coefficients()](const Rows& at) {
      require_columns(at, low.size());
      ChebyshevColumns columns(at, low, high);
      Vector values = Vector::Constant(at.rows(), coefficients[0]);
      for (int k = 0; k < degree; ++k) {
        values.noalias() += columns.next() * coefficients.segment(1 + k * at.cols(), at.cols());
      }
      return values;
    };
    // Whether |y - f(x)| > level is told by the signs of two functions that are affine in the
    // coefficients and the level, so 2N rows make no more sets than 4N such signs do.
    const auto coefficients = static_cast<double>(1 + degree * x.cols());
    structure.push_back({.name = text("degree ", degree),
                         .vc_dimension = coefficients,
                         .losses = summarise_losses(Problem::regression, y, y - fit.residuals()),
                         .leave_one_out = fit.leave_one_out(),
                         .growth = growth_limit(coefficients + 1, 4 * rows),
                         .predict = predict});
  }
  return structure;
}

}  // namespace lusi::theory
