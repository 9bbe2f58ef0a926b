#include "solver/chain_backend.h"

#include "linalg/arrays.h"
#include "linalg/double_double.h"

namespace lusi {
namespace {

template <typename Real>
class ChainBackend final : public Backend<Real> {
 public:
  explicit ChainBackend(const Problem& problem) : chain_(chain_problem(problem, steps_)) {}

  const Smoother<Real>& smoother() const override { return chain_; }

  Function function(const VectorOf<Real>& load, const VectorOf<Real>& fitted, double /*tolerance*/,
                    const Execution& /*execution*/) const override {
    Function result;
    result.spline = chain_.spline(load.data());
    result.stationarity = chain_.stationarity(load.data(), fitted.data());
    return result;
  }

  LeaveOutParts leave_out_parts(const Execution& /*execution*/) const override {
    const Index n = chain_.rows();
    LeaveOutParts parts{Vector(n), Vector(n), Vector(n), {}};
    if constexpr (std::is_same_v<Real, double>) {
      chain_.diagonals({parts.sigma.data(), parts.h.data(), parts.b.data()});
      for (double& entry : parts.h) entry = 1 - entry;
    }
    return parts;
  }

 private:
  std::vector<double> steps_;
  Chain<Real> chain_;
};

}  // namespace

ChainProblem chain_problem(const Problem& problem, std::vector<double>& steps) {
  const Weighting& w = *problem.weighting;
  steps.resize(w.scale.size());
  for (Index i = 0; i < w.scale.size(); ++i) {
    steps[i] = w.tails(i, 0) - (i + 1 < w.rows() ? w.tails(i + 1, 0) : 0);
  }
  return {span_of(*problem.points),
          problem.kernel.degree,
          problem.kernel.ink_polynomial,
          problem.regularization,
          span_of(w.diagonal),
          span_of(w.scale),
          steps,
          span_of(w.low_rank),
          span_of(w.coupling)};
}

template <typename Real>
std::unique_ptr<Backend<Real>> make_chain_backend(const Problem& problem) {
  return std::make_unique<ChainBackend<Real>>(problem);
}

template std::unique_ptr<Backend<double>> make_chain_backend(const Problem&);
template std::unique_ptr<Backend<DoubleDouble>> make_chain_backend(const Problem&);

}  // namespace lusi
