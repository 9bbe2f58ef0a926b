// Exact empirical risk minimisation by dynamic programming along each sorted column. The same
// programme run backwards gives the best classifier with either label at any row, and so
// leave-one-out without refitting.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "lusi/limits.h"
#include "lusi/theory/srm.h"
#include "theory/counting.h"

namespace lusi::theory {
namespace {

// A classifier's cost is errors * kError + changes, so the fewest changes break ties.
using Cost = std::int64_t;
constexpr Cost kError = 1024;
constexpr Cost kImpossible = Cost{1} << 60;
using ByLabel = std::array<Cost, 2>;

// A cost for each item, budget of changes and label.
class CostTable {
 public:
  CostTable(Index items, int budgets)
      : budgets_(budgets), costs_(items * budgets, {kImpossible, kImpossible}) {}
  ByLabel* operator[](Index item) { return &costs_[item * budgets_]; }
  const ByLabel* operator[](Index item) const { return &costs_[item * budgets_]; }

 private:
  int budgets_;
  std::vector<ByLabel> costs_;
};

// A column's distinct values, ascending.
struct Runs {
  std::vector<double> values;
  std::vector<ByLabel> costs;  // of giving a value either label
  Indices of_row;
};

Runs runs_of(const Vector& column, const Vector& y) {
  Indices order(column.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return column[i]; });
  Runs runs{.of_row = Indices(column.size())};
  for (const Index i : order) {
    if (runs.values.empty() || runs.values.back() != column[i]) {
      runs.values.push_back(column[i]);
      runs.costs.push_back({0, 0});
    }
    runs.costs.back()[y[i] == 1 ? 0 : 1] += kError;
    runs.of_row[i] = std::ssize(runs.values) - 1;
  }
  return runs;
}

// The least cost of the runs from one end up to and including each run, by its label.
CostTable sweep(const Runs& runs, int budgets, bool backwards) {
  const Index count = std::ssize(runs.values);
  CostTable table(count, budgets);
  const std::vector<ByLabel> start(budgets, {0, 0});
  const ByLabel* before = start.data();
  for (Index step = 0; step < count; ++step) {
    const Index run = backwards ? count - 1 - step : step;
    for (int k = 0; k < budgets; ++k) {
      for (const int label : {0, 1}) {
        const Cost changed = k > 0 ? before[k - 1][1 - label] + 1 : kImpossible;
        table[run][k][label] = runs.costs[run][label] + std::min(before[k][label], changed);
      }
    }
    before = table[run];
  }
  return table;
}

struct StepClassifier {
  Cost cost = kImpossible;
  Index column = 0;
  int first_label = 0;
  std::vector<double> cuts;  // ascending; the label changes past each
};

StepClassifier trace(const Runs& runs, const CostTable& backward, int budget, Index column) {
  int label = backward[0][budget][1] < backward[0][budget][0] ? 1 : 0;
  StepClassifier classifier{backward[0][budget][label], column, label};
  for (Index run = 0; run + 1 < std::ssize(runs.values); ++run) {
    const Cost rest = backward[run][budget][label] - runs.costs[run][label];
    if (rest == backward[run + 1][budget][label]) continue;
    // Between neighbouring doubles the middle may round up to the second.
    const double middle = std::midpoint(runs.values[run], runs.values[run + 1]);
    classifier.cuts.push_back(middle < runs.values[run + 1] ? middle : runs.values[run]);
    label = 1 - label;
    --budget;
  }
  return classifier;
}

// The largest n at which the columns' labellings together, Cover's count each, could number 2^n.
double vc_dimension_of(int changes, Index columns) {
  int n = changes + 1;
  while (2 + static_cast<double>(columns) * (2 * binomial_sum(n, changes) - 2) >=
         std::exp2(n + 1)) {
    ++n;
  }
  return n;
}

// `best` holds the least cost over all columns of giving each row either label.
double leave_one_out(const CostTable& best, const Vector& y, int budget) {
  double errors = 0;
  for (Index i = 0; i < y.size(); ++i) {
    const int label = y[i] == 1 ? 1 : 0;
    const Cost right = best[i][budget][label];
    const Cost wrong = best[i][budget][1 - label] - kError;
    if (wrong <= right) errors += wrong == right ? 0.5 : 1;
  }
  return errors / static_cast<double>(y.size());
}

}  // namespace

Structure step_classifiers(const Rows& x, const Vector& y, int max_changes,
                           const Execution& execution) {
  constexpr int kMaxChanges = 1000;
  static_assert(kMaxChanges < kError);
  require_sample(x, y);
  require_two_classes(y);
  require(max_changes >= 0 && max_changes <= kMaxChanges, "the label changes must be from 0 to ",
          kMaxChanges, ", not ", max_changes);
  const int budgets = max_changes + 1;
  require_steps(static_cast<double>(x.size()) * (100 + budgets * budgets), kMaxStructureSteps,
                "use fewer rows, columns or changes");
  require_memory(3.0 * sizeof(ByLabel) * budgets * static_cast<double>(x.rows()),
                 default_memory_bytes(), "this structure", "use fewer rows or changes");

  std::vector<StepClassifier> classifiers(budgets);
  CostTable best(x.rows(), budgets);
  for (Index column = 0; column < x.cols(); ++column) {
    execution.report("fitting", static_cast<double>(column) / static_cast<double>(x.cols()));
    const Runs runs = runs_of(x.col(column), y);
    const CostTable forward = sweep(runs, budgets, false);
    const CostTable backward = sweep(runs, budgets, true);
    for (int k = 0; k < budgets; ++k) {
      if (std::ranges::min(backward[0][k]) < classifiers[k].cost) {
        classifiers[k] = trace(runs, backward, k, column);
      }
    }
    execution.sized_for(static_cast<double>(x.rows()) * budgets * budgets)
        .parallel_blocks(x.rows(), 256, [&](Index begin, Index size) {
          for (Index i = begin; i < begin + size; ++i) {
            const Index run = runs.of_row[i];
            for (int k = 0; k < budgets; ++k) {
              for (const int label : {0, 1}) {
                Cost least = kImpossible;
                for (int left = 0; left <= k; ++left) {
                  least =
                      std::min(least, forward[run][left][label] + backward[run][k - left][label]);
                }
                best[i][k][label] = std::min(best[i][k][label], least - runs.costs[run][label]);
              }
            }
          }
        });
  }

  Structure structure;
  for (int k = 0; k < budgets; ++k) {
    const auto predict = [classifier = classifiers[k], columns = x.cols()](const Rows& rows) {
      require_columns(rows, columns);
      Vector labels(rows.rows());
      for (Index i = 0; i < rows.rows(); ++i) {
        const auto passed = std::ranges::lower_bound(classifier.cuts, rows(i, classifier.column)) -
                            classifier.cuts.begin();
        labels[i] = static_cast<double>((classifier.first_label + passed) % 2);
      }
      return labels;
    };
    structure.push_back({.name = text(k, k == 1 ? " change" : " changes"),
                         .vc_dimension = vc_dimension_of(k, x.cols()),
                         .losses = summarise_losses(Problem::classification, y, predict(x)),
                         .leave_one_out = leave_one_out(best, y, k),
                         .predict = predict});
  }
  return structure;
}

}  // namespace lusi::theory
