// The dense back end. With f = K alpha + c, the minimiser for a load satisfies
//
//     W f + gamma alpha = load,     1'alpha = 0.                                            (1)
//
// Neither K nor W is ever inverted, as both are singular in ordinary use.
#include <algorithm>

#include "kernels/gram.h"
#include "linalg/arrays.h"
#include "linalg/double_double.h"
#include "linalg/tiled.h"
#include "solver/inverse_entries.h"
#include "solver/problem.h"

namespace lusi {
namespace {

using blas::Op;

template <typename Real>
double largest_gap(const Real* a, const Real* b, Index n) {
  double largest = 0;
  for (Index i = 0; i < n; ++i) {
    const double gap = std::abs(static_cast<double>(b ? a[i] - b[i] : a[i]));
    largest = std::isnan(gap) ? kInfinity : std::max(largest, gap);
  }
  return largest;
}

template <typename Real>
MatrixOf<Real> training_gram(const Problem& problem, GramPart part, const Execution& execution) {
  MatrixOf<Real> k = problem.gram
                         ? MatrixOf<Real>(problem.gram->cast<Real>())
                         : gram_part<Real>(problem.kernel, *problem.points, part, execution);
  for (Index i = 0; problem.jitter && i < k.rows(); ++i) k(i, i) += (*problem.jitter)[i];
  return k;
}

template <typename Real>
class DenseBackend : public Backend<Real>, public Smoother<Real> {
 public:
  explicit DenseBackend(const Problem& problem) : problem_(problem) {}

  const Smoother<Real>& smoother() const final { return *this; }
  Index rows() const final { return problem_.rows(); }

  Function function(const VectorOf<Real>& load, const VectorOf<Real>& fitted, double tolerance,
                    const Execution& execution) const final {
    const Solution solution = solve(load, execution);
    Function result;
    result.coefficients = solution.alpha.template cast<double>();
    result.intercept = static_cast<double>(solution.intercepts[0]);
    const double equation_error = imbalance(load, solution, execution);
    const auto check = [&] {
      const VectorOf<Real> values = predict(result, execution).template cast<Real>();
      result.stationarity =
          std::max(equation_error, largest_gap(values.data(), fitted.data(), rows()));
    };
    check();
    if (std::is_same_v<Real, DoubleDouble> && result.stationarity > tolerance && !problem_.gram) {
      result.low_parts.resize(rows() + 1);
      for (Index i = 0; i < rows(); ++i) {
        result.low_parts[i] = static_cast<double>(solution.alpha(i, 0) - result.coefficients[i]);
      }
      result.low_parts[rows()] = static_cast<double>(solution.intercepts[0] - result.intercept);
      check();
    }
    return result;
  }

 protected:
  struct Solution {
    MatrixOf<Real> alpha;
    VectorOf<Real> intercepts;
  };
  virtual Solution solve(const ConstView<Real>& loads, const Execution& execution) const = 0;

  // The change in f that would mend what is left of equation (1).
  virtual double imbalance(const VectorOf<Real>& load, const Solution& solution,
                           const Execution& execution) const = 0;

  Problem problem_;

 private:
  // The values at the training rows, computed as a prediction would compute them.
  Vector predict(const Function& function, const Execution& execution) const {
    Vector values = Vector::Constant(rows(), function.intercept);
    if (problem_.gram) {
      blas::gemm(1, *problem_.gram, Op::plain, function.coefficients, Op::plain, 1, values);
    } else {
      const Expansion expansion{problem_.kernel, *problem_.points, function.coefficients,
                                values.head(1), function.low_parts};
      values = expansion.evaluate(*problem_.points, execution);
    }
    if (problem_.jitter) values += problem_.jitter->cwiseProduct(function.coefficients);
    return values;
  }
};

// For a positive diagonal W, (1) is (K + gamma W^-1) alpha + c = W^-1 load: one Cholesky factor,
// in the only n x n matrix.
template <typename Real>
class CholeskyBackend final : public DenseBackend<Real> {
  using Base = DenseBackend<Real>;
  using Base::problem_;
  using typename Base::Solution;

 public:
  using Base::Base;
  using Base::rows;

  bool factor(const Execution& execution) {
    factor_ = training_gram<Real>(problem_, GramPart::lower, execution);
    for (Index i = 0; i < rows(); ++i) factor_(i, i) += Real(problem_.regularization) / weight(i);
    if (!tiled::cholesky<Real>(factor_, execution)) return false;
    // With z = L^-1 1, the intercept only projects z out between the two triangular solves.
    ones_ = VectorOf<Real>::Constant(rows(), 1);
    tiled::solve<Real>(factor_, blas::Triangle::lower, Op::plain, ones_, execution);
    ones_norm_ = dot(ones_.data(), ones_.data(), rows());
    pull_ = ones_;
    tiled::solve<Real>(factor_, blas::Triangle::lower, Op::transposed, pull_, execution);
    return true;
  }

  void apply(const ConstView<Real>& loads, View<Real> fitted,
             const Execution& execution) const override {
    const Solution solution = solve(loads, execution);
    for (Index j = 0; j < loads.cols(); ++j) {
      for (Index i = 0; i < rows(); ++i) {
        fitted(i, j) = (loads(i, j) - solution.alpha(i, j) * problem_.regularization) / weight(i);
      }
    }
  }

  // With P the map from W^-1 load to alpha: H = gamma W^-1 P and Sigma = (I - H) W^-1.
  void entries(std::span<const Index> rows, std::span<const Index> columns, View<Real> out,
               const Execution& execution) const override {
    inverse_.compute(factor_, rows, out, execution);
    VectorOf<Real> pulls(out.rows());
    VectorOf<Real> softness(out.rows());
    for (Index i = 0; i < out.rows(); ++i) {
      pulls[i] = pull_[rows[i]];
      softness[i] = Real(-problem_.regularization) / weight(rows[i]);
    }
    for (Index j = 0; j < out.cols(); ++j) {
      const Real pull = pull_[columns[j]] / ones_norm_;
      const Real inverse_weight = Real(1) / weight(columns[j]);
      for (Index i = 0; i < out.rows(); ++i) {
        out(i, j) = (out(i, j) - pulls[i] * pull) * softness[i] * inverse_weight;
      }
      out(out.rows() - out.cols() + j, j) += inverse_weight;
    }
  }

  LeaveOutParts leave_out_parts(const Execution& execution) const override {
    LeaveOutParts parts;
    if constexpr (std::is_same_v<Real, double>) {
      const Index n = rows();
      const auto inverse = std::make_shared<const Matrix>(
          tiled::lower_inverse(factor_, blas::Triangle::lower, execution));

      const auto b = [=, this](Index i, Index j) {
        const Index top = std::max(i, j);
        return problem_.regularization * (dot(&(*inverse)(top, i), &(*inverse)(top, j), n - top) -
                                          pull_[i] * pull_[j] / ones_norm_);
      };
      parts = collect_parts(n, [=, this](Index i, Index j) {
        const double entry = b(i, j);
        return LeaveOutEntry{((i == j) - entry / weight(i)) / weight(j), entry / weight(i), entry};
      });
    }
    return parts;
  }

 private:
  double weight(Index i) const { return problem_.weighting->diagonal[i]; }

  Solution solve(const ConstView<Real>& loads, const Execution& execution) const override {
    Solution solution{loads, VectorOf<Real>(loads.cols())};
    for (Index j = 0; j < loads.cols(); ++j) {
      for (Index i = 0; i < rows(); ++i) solution.alpha(i, j) /= weight(i);
    }
    tiled::solve<Real>(factor_, blas::Triangle::lower, Op::plain, solution.alpha, execution);
    for (Index j = 0; j < loads.cols(); ++j) {
      const Real c = dot(ones_.data(), &solution.alpha(0, j), rows()) / ones_norm_;
      for (Index i = 0; i < rows(); ++i) solution.alpha(i, j) -= ones_[i] * c;
      solution.intercepts[j] = c;
    }
    tiled::solve<Real>(factor_, blas::Triangle::lower, Op::transposed, solution.alpha, execution);
    return solution;
  }

  // apply takes f from (1), so all the error shows in comparing it with K alpha + c.
  double imbalance(const VectorOf<Real>& /*load*/, const Solution& /*solution*/,
                   const Execution& /*execution*/) const override {
    return 0;
  }

  MatrixOf<Real> factor_;
  VectorOf<Real> ones_;  // z
  VectorOf<Real> pull_;  // L'^-1 z
  Real ones_norm_ = 0;
  mutable InverseEntries<Real> inverse_;
};

// For any W, with M = K W + gamma I and u = gamma M^-1 1:
//
//     c = u'load / 1'W u,     alpha = M'^-1 (load - W 1 c),     Sigma = M^-1 K + u u' / 1'W u.
template <typename Real>
class LuBackend final : public DenseBackend<Real> {
  using Base = DenseBackend<Real>;
  using Base::problem_;
  using typename Base::Solution;

 public:
  using Base::Base;
  using Base::rows;

  bool factor(const Execution& execution) {
    gram_ = training_gram<Real>(problem_, GramPart::whole, execution);
    factors_ = large_matrix<Real>(rows(), rows());
    weighting().template multiply_on_right<Real>(gram_, factors_, execution);
    for (Index i = 0; i < rows(); ++i) factors_(i, i) += problem_.regularization;
    if (!tiled::lu<Real>(factors_, pivots_, execution)) return false;
    u_ = VectorOf<Real>::Constant(rows(), problem_.regularization);
    tiled::lu_solve<Real>(factors_, pivots_, Op::plain, u_, execution);
    row_sums_ = weighting().template times<Real>(VectorOf<Real>::Constant(rows(), 1), execution);
    stiffness_ = dot(row_sums_.data(), u_.data(), rows());
    if (!(stiffness_ > 0)) return false;
    refines_ = loses_digits(execution);
    return true;
  }

  void apply(const ConstView<Real>& loads, View<Real> fitted,
             const Execution& execution) const override {
    evaluate(solve(loads, execution), fitted, execution);
  }

  void unit_responses(std::span<const Index> rows, View<Real> responses,
                      const Execution& execution) const override {
    for (Index j = 0; j < responses.cols(); ++j) responses.col(j) = gram_.col(rows[j]);
    tiled::lu_solve<Real>(factors_, pivots_, Op::plain, responses, execution);
    for (Index j = 0; j < responses.cols(); ++j)
      responses.col(j) += u_ * (u_[rows[j]] / stiffness_);
  }

  // With X = M^-1, H = gamma X - u (W u)' / 1'W u.
  LeaveOutParts leave_out_parts(const Execution& execution) const override {
    LeaveOutParts parts;
    if constexpr (std::is_same_v<Real, double>) {
      const Index n = rows();
      const double gamma = problem_.regularization;
      // Columns of X' meet those of K, and since W X is symmetric it is also X'W.
      auto x = std::make_shared<Matrix>(tiled::lu_inverse(factors_, pivots_, execution));
      x->transposeInPlace();
      auto wx = std::make_shared<Matrix>(large_matrix<double>(n, n));
      weighting().multiply_on_right(*x, *wx, execution);
      const Vector wu = weighting().times(u_, execution);
      parts = collect_parts(n, [=, this](Index i, Index j) {
        return LeaveOutEntry{dot(&(*x)(0, i), &gram_(0, j), n) + u_[i] * u_[j] / stiffness_,
                             gamma * (*x)(j, i) - u_[i] * wu[j] / stiffness_,
                             gamma * (*wx)(i, j) - wu[i] * wu[j] / stiffness_};
      });
    }
    return parts;
  }

 private:
  const Weighting& weighting() const { return *problem_.weighting; }

  Solution solve_once(const ConstView<Real>& loads, const Execution& execution) const {
    Solution solution{loads, VectorOf<Real>(loads.cols())};
    for (Index j = 0; j < loads.cols(); ++j) {
      solution.intercepts[j] = dot(u_.data(), &solution.alpha(0, j), rows()) / stiffness_;
      solution.alpha.col(j) -= row_sums_ * solution.intercepts[j];
    }
    tiled::lu_solve<Real>(factors_, pivots_, Op::transposed, solution.alpha, execution);
    return solution;
  }

  void evaluate(const Solution& solution, View<Real> fitted, const Execution& execution) const {
    for (Index j = 0; j < fitted.cols(); ++j) fitted.col(j).setConstant(solution.intercepts[j]);
    tiled::multiply<Real>(1, gram_, Op::transposed, solution.alpha, Op::plain, 1, fitted,
                          execution);
  }

  // The solution for what is left of (1).
  Solution correction(const ConstView<Real>& loads, const Solution& solution,
                      const Execution& execution) const {
    MatrixOf<Real> fitted(rows(), loads.cols());
    evaluate(solution, fitted, execution);
    MatrixOf<Real> left = weighting().template times<Real>(fitted, execution);
    for (Index j = 0; j < left.cols(); ++j) {
      for (Index i = 0; i < rows(); ++i) {
        left(i, j) = loads(i, j) - left(i, j) - solution.alpha(i, j) * problem_.regularization;
      }
    }
    return solve_once(left, execution);
  }

  // Rounding in K W is small only beside its largest entries. Where those dwarf gamma, one step
  // of refinement, which applies K and W apart, wins back the lost digits. A rough target tells.
  bool loses_digits(const Execution& execution) const {
    VectorOf<Real> target(rows());
    for (Index i = 0; i < rows(); ++i) target[i] = std::fmod(0.618033988749895 * i * i, 1);
    const VectorOf<Real> load = weighting().template times<Real>(target, execution);
    return imbalance(load, solve_once(load, execution), execution) > 5e4 * kEpsilon<Real>;
  }

  Solution solve(const ConstView<Real>& loads, const Execution& execution) const override {
    Solution solution = solve_once(loads, execution);
    if (refines_) {
      const Solution step = correction(loads, solution, execution);
      solution.alpha += step.alpha;
      solution.intercepts += step.intercepts;
    }
    return solution;
  }

  double imbalance(const VectorOf<Real>& load, const Solution& solution,
                   const Execution& execution) const override {
    VectorOf<Real> change(rows());
    evaluate(correction(load, solution, execution), change, execution);
    return largest_gap<Real>(change.data(), nullptr, rows());
  }

  MatrixOf<Real> gram_;
  MatrixOf<Real> factors_;
  std::vector<int> pivots_;
  VectorOf<Real> u_;
  VectorOf<Real> row_sums_;  // W 1
  Real stiffness_ = 0;       // 1'W u
  bool refines_ = false;
};

template <typename Kind>
std::unique_ptr<Kind> factored(const Problem& problem, const Execution& execution) {
  auto backend = std::make_unique<Kind>(problem);
  return backend->factor(execution) ? std::move(backend) : nullptr;
}

}  // namespace

template <typename Real>
std::unique_ptr<Backend<Real>> make_dense_backend(const Problem& problem,
                                                  const Execution& execution) {
  const Weighting& w = *problem.weighting;
  if (w.is_diagonal() && w.diagonal.minCoeff() > 1e-6 * w.diagonal.maxCoeff()) {
    if (auto backend = factored<CholeskyBackend<Real>>(problem, execution)) return backend;
  }
  if (problem.regularization == 0) return nullptr;
  return factored<LuBackend<Real>>(problem, execution);
}

template std::unique_ptr<Backend<double>> make_dense_backend(const Problem&, const Execution&);
template std::unique_ptr<Backend<DoubleDouble>> make_dense_backend(const Problem&,
                                                                   const Execution&);

}  // namespace lusi
