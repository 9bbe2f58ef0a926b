// The low-rank back end on rows that are all in memory. It keeps their features.
#include <utility>

#include "solver/low_rank.h"

namespace lusi {
namespace {

class LowRankBackend final : public Backend<double> {
 public:
  LowRankBackend(const Problem& problem, Matrix features, NormalEquations equations)
      : problem_(problem),
        features_(std::move(features)),
        equations_(std::move(equations)),
        smoother_(features_, equations_, problem.rows()) {}

  const Smoother<double>& smoother() const override { return smoother_; }

  Function function(const Vector& load, const Vector& fitted, double /*tolerance*/,
                    const Execution& execution) const override {
    const Basis& basis = *problem_.basis;
    const Vector w = equations_.solve(smoother_.project(load, execution), execution);
    // Applying Psi and W apart shows the rounding errors of Psi W Psi' too.
    const Vector imbalance =
        smoother_.project(load - problem_.weighting->times(fitted, execution), execution) -
        problem_.regularization * basis.penalty_times(w);
    Function result = smoother_.function(basis, *problem_.points, w, imbalance, fitted, execution);
    if (const auto& rows = basis.source_rows()) {
      const Vector on_landmarks = std::exchange(result.coefficients, Vector::Zero(problem_.rows()));
      for (Index j = 0; j < basis.rank(); ++j) result.coefficients[(*rows)[j]] = on_landmarks[j];
    }
    return result;
  }

 private:
  Problem problem_;
  Matrix features_;
  NormalEquations equations_;
  LowRankSmoother smoother_;
};

}  // namespace

std::unique_ptr<Backend<double>> make_low_rank_backend(const Problem& problem,
                                                       const Execution& execution) {
  Matrix features = all_features(*problem.basis, *problem.points, execution);
  auto equations = NormalEquations::factor(weighted_gram(features, *problem.weighting, execution),
                                           *problem.basis, problem.regularization, execution);
  if (!equations) return nullptr;
  return std::make_unique<LowRankBackend>(problem, std::move(features), std::move(*equations));
}

}  // namespace lusi
