#include "model/invariants.h"

#include <cmath>

#include "lusi/errors.h"
#include "lusi/limits.h"

namespace lusi {
namespace {

std::optional<double> if_finite(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace

Matrix truncated_outputs(const LusiModel& model, const Matrix& f) {
  const Matrix truncated = model.truncate(model.offset + model.scale * f.array());
  return (truncated.rightCols(f.cols()).array() - model.offset) / model.scale;
}

Invariants::Invariants(const TrainingSet& set, const Matrix& outputs, const Sample& sample,
                       const Coding& coding, const LusiOptions& options, double offset,
                       double scale)
    : mode_(options.delta_mode),
      confidence_(options.confidence),
      scale_(scale),
      range_(set.classes.empty() ? scale * (outputs.maxCoeff() - outputs.minCoeff()) : 1),
      total_weight_(set.weights.sum()) {
  const PredicateSet predicates =
      PredicateSet::bind(options.invariants, set.columns, set.cells, set.weights, !options.scaling);
  const Index m = std::ssize(predicates.terms);
  require_memory(8.0 * m * (5.0 * sample.rows() + 6.0 * m), options.budget_bytes(),
                 text(m, " predicates"), "state fewer invariants");
  columns_ = Matrix::Zero(sample.rows(), m);
  squares_ = Vector::Zero(m);
  observed_ = shifts_ = Matrix::Zero(m, outputs.cols());
  const auto values = predicates.evaluate_sparse(set.cells, options.invariants, set.source_rows);
  for (Index j = 0; j < m; ++j) {
    names_.push_back(predicates.terms[j].name);
    double size = 0;
    for (std::size_t k = 0; k < values[j].rows.size(); ++k) {
      const Index i = values[j].rows[k];
      const Index u = coding.merged_of[i];
      const double weighted = set.weights[i] * values[j].values[k];
      columns_(u, j) += weighted;
      squares_[j] += weighted * values[j].values[k];
      size += std::abs(weighted);
      for (Index c = 0; c < outputs.cols(); ++c) {
        observed_(j, c) += weighted * (offset + scale * outputs(i, c));
        shifts_(j, c) += weighted * (outputs(i, c) - sample.outputs(u, c));
      }
    }
    for (double& shift : shifts_.row(j)) shift = std::abs(shift) < 1e-13 * size ? 0 : shift;
  }
  set_widths(predicates.terms, options);
  // Selection needs the invariants one by one, and very many would take too long this way.
  if (options.selection == Selection::none && 1.0 * sample.rows() * m * m < 1e9) {
    orthonormalise_equalities();
  }
}

Invariants::Invariants(const InvariantSums& sums, const LusiOptions& options, double scale,
                       double range)
    : mode_(options.delta_mode),
      confidence_(options.confidence),
      scale_(scale),
      range_(range),
      total_weight_(sums.total_weight),
      columns_(sums.sizes.asDiagonal()),
      squares_(sums.squares),
      observed_(sums.observed),
      shifts_(Matrix::Zero(observed_.rows(), observed_.cols())) {
  for (const Term& term : sums.terms) names_.push_back(term.name);
  set_widths(sums.terms, options);
}

double Invariants::delta_unit(Index j, Index output) const {
  return mode_ == DeltaMode::relative ? std::abs(observed_(j, output)) : total_weight_;
}

// Each term psi (y - lambda) has mean 0 and lies in a range of |psi|, so their sum passes t with
// probability at most 2 exp(-2 t^2 / sum psi^2).
double Invariants::hoeffding_width(Index j) const {
  return range_ * std::sqrt(squares_[j] * std::log(2 / (1 - confidence_)) / 2);
}

void Invariants::set_widths(const std::vector<Term>& terms, const LusiOptions& options) {
  const std::vector<double>& deltas = options.delta;
  const bool by_term = deltas.size() == terms.size();
  require(deltas.size() == 1 || by_term || deltas.size() == options.invariants.size(), "delta has ",
          deltas.size(), " values, but there are ", options.invariants.size(),
          " invariants, which make ", terms.size(), " predicates");
  widths_.resize(count(), observed_.cols());
  for (Index j = 0; j < count(); ++j) {
    const std::optional<double> own = options.invariants[terms[j].source].delta;
    const double delta = own.value_or(deltas[deltas.size() == 1 ? 0
                                             : by_term          ? j
                                                                : terms[j].source]);
    for (Index c = 0; c < widths_.cols(); ++c) {
      widths_(j, c) = std::isinf(delta) ? delta : delta * delta_unit(j, c);
      if (!own && options.delta_rule == DeltaRule::hoeffding) widths_(j, c) = hoeffding_width(j);
    }
  }
}

// Gram-Schmidt, twice over. A column that the earlier ones span becomes zero.
void Invariants::orthonormalise_equalities() {
  Indices equalities;
  for (Index j = 0; j < count(); ++j) {
    if (widths_.row(j).isZero(0) && shifts_.row(j).isZero(0)) equalities.push_back(j);
  }
  if (equalities.empty()) return;
  basis_ = columns_;
  transform_ = Matrix::Identity(count(), count());
  for (auto next = equalities.begin(); next != equalities.end(); ++next) {
    const Index j = *next;
    const double length = basis_.col(j).norm();
    for (int pass = 0; pass < 2; ++pass) {
      for (auto earlier = equalities.begin(); earlier != next; ++earlier) {
        const double overlap = basis_.col(*earlier).dot(basis_.col(j));
        if (overlap == 0) continue;
        basis_.col(j) -= overlap * basis_.col(*earlier);
        transform_.col(j) -= overlap * transform_.col(*earlier);
      }
    }
    const double left = basis_.col(j).norm();
    const double factor = left > 1e-12 * length ? 1 / left : 0;
    basis_.col(j) *= factor;
    transform_.col(j) *= factor;
  }
}

Matrix Invariants::unit_predicates() const {
  Matrix phi = columns_;
  for (Index j = 0; j < count(); ++j)
    phi.col(j) *= squares_[j] > 0 ? 1 / std::sqrt(squares_[j]) : 0;
  return phi;
}

std::pair<Vector, Vector> Invariants::limits(Index output, const std::vector<bool>& imposed) const {
  Vector lower(count());
  Vector upper(count());
  for (Index j = 0; j < count(); ++j) {
    const double width = imposed[j] ? widths_(j, output) / scale_ : kInfinity;
    lower[j] = shifts_(j, output) - width;
    upper[j] = shifts_(j, output) + width;
  }
  return {lower, upper};
}

double Invariants::sum(Index j, Index output, const Vector& residuals) const {
  return scale_ * (columns_.col(j).dot(residuals) - shifts_(j, output));
}

Vector Invariants::discrepancies(Index output, const Vector& residuals) const {
  Vector sizes(count());
  for (Index j = 0; j < count(); ++j) {
    const double size = std::abs(sum(j, output, residuals));
    const bool rounding = size <= 1e-9 * scale_ * columns_.col(j).lpNorm<1>();
    sizes[j] = rounding ? 0 : size / delta_unit(j, output);
  }
  return sizes;
}

std::string Invariants::describe(const Indices& solver_columns) const {
  constexpr int kShown = 12;
  std::string list;
  int found = 0;
  for (Index j = 0; j < count(); ++j) {
    const auto involves = [&](Index k) {
      return basis_.size() > 0 ? transform_(j, k) != 0 : j == k;
    };
    if (std::ranges::none_of(solver_columns, involves) || ++found > kShown) continue;
    list += text(list.empty() ? "'" : ", '", names_[j], "'");
  }
  return found > kShown ? text(list, " and ", found - kShown, " more") : list;
}

std::vector<InvariantReport> Invariants::report(Index output,
                                                const std::optional<std::string>& label,
                                                const Solution& solution,
                                                const std::vector<bool>& imposed,
                                                const Vector& residuals,
                                                const Vector& truncated_residuals) const {
  const bool transformed = basis_.size() > 0;
  std::vector<InvariantReport> reports;
  for (Index j = 0; j < count(); ++j) {
    const double observed = observed_(j, output);
    const double unit = delta_unit(j, output);
    InvariantReport& report = reports.emplace_back(
        InvariantReport{names_[j], label, observed / total_weight_,
                        (observed + sum(j, output, residuals)) / total_weight_,
                        (observed + sum(j, output, truncated_residuals)) / total_weight_,
                        widths_(j, output) / total_weight_, imposed[j]});
    // The solver minimises half of the objective.
    const double multiplier =
        transformed ? transform_.row(j).dot(solution.multipliers) : solution.multipliers[j];
    report.multiplier = if_finite(2 * scale_ * multiplier);
    report.delta_ceiling = if_finite(range_ * std::sqrt(squares_[j] * total_weight_) / unit);
    report.delta_hoeffding = if_finite(hoeffding_width(j) / unit);
    if (solution.free_fit.size() > 0) {
      const Vector free_residuals = residuals + solution.free_fit - solution.fitted;
      report.delta_free = if_finite(std::abs(sum(j, output, free_residuals)) / unit);
    }
  }
  return reports;
}

}  // namespace lusi
