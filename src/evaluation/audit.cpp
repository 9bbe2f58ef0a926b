#include "lusi/audit.h"

#include <algorithm>
#include <cmath>

#include "evaluation/column_groups.h"
#include "evaluation/scored_rows.h"
#include "features/sort.h"
#include "lusi/distributions.h"
#include "lusi/errors.h"

namespace lusi {
namespace {

constexpr double kRounding = 1e-9;  // a smaller discrepancy is none, whatever its standard error

class Auditor {
 public:
  Auditor(const Dataset& data, const ConstView<>& probabilities, const ScoredRows& sample)
      : data_(data), probabilities_(probabilities), sample_(sample) {}

  void check(const std::vector<Term>& terms, const std::vector<SparseColumn>& columns) {
    for (std::size_t j = 0; j < terms.size(); ++j) {
      for (Index c = probabilities_.cols() == 2 ? 1 : 0; c < probabilities_.cols(); ++c) {
        check(terms[j].name, columns[j], c);
      }
    }
  }

  std::vector<Discrepancy> worst_first(double confidence) {
    std::ranges::stable_sort(found_, std::ranges::greater(),
                             [](const Discrepancy& d) { return std::abs(d.z); });
    double adjusted = 0;
    auto remaining = static_cast<double>(found_.size());
    for (Discrepancy& d : found_) {
      adjusted = std::clamp(2 * normal_cdf(-std::abs(d.z)) * remaining--, adjusted, 1.0);
      d.p_value = adjusted;
      d.broken = adjusted < 1 - confidence;
    }
    return std::move(found_);
  }

 private:
  void check(const std::string& name, const SparseColumn& psi, Index label) {
    Discrepancy d{name, data_.classes[label]};
    double mass = 0;
    for (std::size_t k = 0; k < psi.rows.size(); ++k) {
      mass += sample_.weight(psi.rows[k]) * std::abs(psi.values[k]);
      d.rows += sample_.weight(psi.rows[k]) > 0;
    }
    if (mass == 0) return;
    std::vector<double> residuals(psi.rows.size());
    double implied = 0;
    for (std::size_t k = 0; k < psi.rows.size(); ++k) {
      const Index i = psi.rows[k];
      const double p = probabilities_(i, label);
      const double y = data_.targets[i] == label;
      const double share = sample_.weight(i) * psi.values[k] / mass;
      d.observed += share * y;
      d.predicted += share * p;
      implied += share * share * p * (1 - p);
      residuals[k] = psi.values[k] / mass * (p - y);
    }
    d.discrepancy = d.predicted - d.observed;
    d.standard_error = std::sqrt(std::max(implied, sample_.sum_of_squares(psi.rows, residuals)));
    d.z = std::abs(d.discrepancy) < kRounding ? 0 : d.discrepancy / d.standard_error;
    found_.push_back(std::move(d));
  }

  const Dataset& data_;
  const ConstView<>& probabilities_;
  const ScoredRows& sample_;
  std::vector<Discrepancy> found_;
};

}  // namespace

std::vector<Discrepancy> audit(const Dataset& data, const ConstView<>& probabilities,
                               const std::vector<Predicate>& predicates, double confidence,
                               const Execution& execution) {
  const ScoredRows sample(data, confidence);
  require(!data.classes.empty(), "an audit is of class probabilities");
  check_predictions(data, probabilities);
  const Table& table = data.table;
  const Index n = table.rows();
  require(n == data.targets.size(), "there are ", n, " rows but ", data.targets.size(), " targets");
  const Vector weights = data.weights.size() > 0 ? data.weights : Vector::Ones(n);
  const Indices rows = all_rows(n);

  Auditor auditor(data, probabilities, sample);
  if (predicates.empty()) {
    auditor.check({Term{"all rows", 0, {}, {}}}, {{rows, std::vector<double>(n, 1.0)}});
    for (Index j = 0; j < std::ssize(table.columns()); ++j) {
      execution.report("auditing", static_cast<double>(j) / table.columns().size());
      const ColumnGroups groups = column_groups(table, weights, j);
      if (groups.terms.size() > 1) auditor.check(groups.terms, groups.members);
    }
  } else {
    const RowMatrix cells = Recoder(table, table.columns()).read(0, n);
    const PredicateSet set = PredicateSet::bind(predicates, table.columns(), cells, weights);
    auditor.check(set.terms, set.evaluate_sparse(cells, predicates, rows));
  }
  return auditor.worst_first(confidence);
}

}  // namespace lusi
