#include "lusi/audit.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "evaluation/column_groups.h"
#include "evaluation/scored_rows.h"
#include "features/sort.h"
#include "lusi/distributions.h"
#include "lusi/errors.h"

namespace lusi {
namespace {

constexpr double kRounding = 1e-9;  // a smaller discrepancy is none, whatever its standard error

// Checks the rows of one term for each class (of two, the second).
void check(const std::string& name, const SparseColumn& psi, const Dataset& data,
           const ConstView<>& probabilities, const ScoredRows& sample,
           std::vector<Discrepancy>& found) {
  double mass = 0;
  Index rows = 0;
  for (std::size_t k = 0; k < psi.rows.size(); ++k) {
    mass += sample.weight(psi.rows[k]) * std::abs(psi.values[k]);
    rows += sample.weight(psi.rows[k]) > 0;
  }
  if (mass < std::numeric_limits<double>::min()) return;
  const double scale = 1 / mass;
  std::vector<double> residuals(psi.rows.size());
  for (Index label = probabilities.cols() == 2; label < probabilities.cols(); ++label) {
    double observed = 0;
    double predicted = 0;
    double implied = 0;
    for (std::size_t k = 0; k < psi.rows.size(); ++k) {
      const Index i = psi.rows[k];
      const double p = probabilities(i, label);
      const double y = is_class(data.targets[i], label);
      const double share = sample.weight(i) * psi.values[k] * scale;
      observed += share * y;
      predicted += share * p;
      implied += share * share * p * (1 - p);
      residuals[k] = psi.values[k] * scale * (p - y);
    }
    const double gap = predicted - observed;
    const double error = std::sqrt(std::max(implied, sample.sum_of_squares(psi.rows, residuals)));
    found.push_back({name, data.classes[label], rows, observed, predicted, gap, error,
                     std::abs(gap) < kRounding ? 0 : gap / error});
  }
}

std::vector<Discrepancy> worst_first(std::vector<std::vector<Discrepancy>> parts,
                                     double confidence) {
  std::vector<Discrepancy> found;
  for (auto& part : parts) std::ranges::move(part, std::back_inserter(found));
  std::ranges::stable_sort(found, std::ranges::greater(),
                           [](const Discrepancy& d) { return std::abs(d.z); });
  double adjusted = 0;
  auto remaining = static_cast<double>(found.size());
  for (Discrepancy& d : found) {
    adjusted = std::clamp(2 * normal_cdf(-std::abs(d.z)) * remaining--, adjusted, 1.0);
    d.p_value = adjusted;
    d.broken = adjusted < 1 - confidence;
  }
  return found;
}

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

  std::vector<std::vector<Discrepancy>> parts;
  if (predicates.empty()) {
    const Index width = std::ssize(table.columns());
    parts.resize(width + 1);
    check("all rows", {rows, std::vector<double>(n, 1.0)}, data, probabilities, sample, parts[0]);
    execution.sized_for(1e3 * n * width).parallel_for(width, [&](Index j) {
      execution.report("auditing", static_cast<double>(j) / width);
      const ColumnGroups groups = column_groups(table, weights, j);
      for (std::size_t k = 0; k < groups.terms.size() && groups.terms.size() > 1; ++k) {
        check(groups.terms[k].name, groups.members[k], data, probabilities, sample, parts[j + 1]);
      }
    });
  } else {
    const RowMatrix cells = Recoder(table, table.columns()).read(0, n);
    const PredicateSet set = PredicateSet::bind(predicates, table.columns(), cells, weights);
    const std::vector<SparseColumn> psi = set.evaluate_sparse(cells, predicates, rows);
    parts.resize(1);
    for (std::size_t j = 0; j < psi.size(); ++j) {
      execution.check();
      check(set.terms[j].name, psi[j], data, probabilities, sample, parts[0]);
    }
    require(!parts[0].empty(), "there is nothing to audit: the predicates are 0 on every row");
  }
  return worst_first(std::move(parts), confidence);
}

}  // namespace lusi
