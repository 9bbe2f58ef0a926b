#include "model/solutions.h"

namespace lusi {
namespace {

Expansion with_slopes(const RowMatrix& slopes, const Vector& intercepts) {
  return {{KernelKind::linear}, slopes, Matrix::Identity(slopes.rows(), slopes.rows()), intercepts};
}

}  // namespace

Expansion collect_functions(std::vector<Solution>& solutions, const Kernel& kernel,
                            const RowMatrix& centres) {
  Expansion expansion{kernel};
  for (Solution& solution : solutions) {
    if (solution.function.spline) expansion.splines.push_back(std::move(*solution.function.spline));
  }
  if (!expansion.splines.empty()) return expansion;

  const Index outputs = std::ssize(solutions);
  const Index terms = solutions[0].function.coefficients.size();
  expansion.centres = centres;
  expansion.coefficients.resize(terms, outputs);
  expansion.intercepts.resize(outputs);
  for (Index c = 0; c < outputs; ++c) {
    const Function& function = solutions[c].function;
    expansion.coefficients.col(c) = function.coefficients;
    expansion.intercepts[c] = function.intercept;
    if (function.low_parts.size() == 0) continue;
    if (expansion.low_parts.size() == 0) expansion.low_parts.setZero(terms + 1, outputs);
    expansion.low_parts.col(c) = function.low_parts;
  }
  return expansion;
}

Expansion as_slopes(const Expansion& linear) {
  RowMatrix slopes = RowMatrix::Zero(linear.outputs(), linear.centres.cols());
  for (Index c = 0; c < slopes.rows(); ++c) {
    for (Index i = 0; i < linear.centres.rows(); ++i)
      slopes.row(c) += linear.coefficients(i, c) * linear.centres.row(i);
  }
  return with_slopes(slopes, linear.intercepts);
}

Expansion on_columns(const Expansion& precomputed, const Indices& columns, Index dimension) {
  RowMatrix slopes = RowMatrix::Zero(precomputed.outputs(), dimension);
  for (Index c = 0; c < slopes.rows(); ++c) {
    for (Index i = 0; i < std::ssize(columns); ++i)
      slopes(c, columns[i]) = precomputed.coefficients(i, c);
  }
  return with_slopes(slopes, precomputed.intercepts);
}

void report_solutions(const std::vector<Solution>& solutions, double tolerance,
                      LusiSummary& summary) {
  Residuals& worst = summary.residuals = {0, 0, 0};
  bool out_of_steps = false;
  for (const Solution& solution : solutions) {
    worst.stationarity = std::max(worst.stationarity, solution.function.stationarity);
    worst.feasibility = std::max(worst.feasibility, solution.result.violation);
    worst.complementarity = std::max(worst.complementarity, solution.result.slackness);
    out_of_steps |= solution.result.status == ConstraintResult::Status::out_of_steps;
    summary.extended_precision |= solution.extended_precision;
    summary.forced |= solution.forced;
    summary.iterations += solution.result.steps;
    summary.active_bounds += solution.result.active_bounds;
  }
  const bool solved =
      std::max({worst.stationarity, worst.feasibility, worst.complementarity}) <= tolerance;
  summary.status = out_of_steps ? FitStatus::max_iter
                   : solved     ? FitStatus::solved
                                : FitStatus::inaccurate;
}

}  // namespace lusi
