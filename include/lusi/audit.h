// Finds the invariants that some classifier's probabilities break.
#pragma once

#include <string>
#include <vector>

#include "lusi/execution.h"
#include "lusi/metrics.h"
#include "lusi/predicates.h"

namespace lusi {

// Means are sums of weight * psi * value over the sum of weight * |psi|: for a group, its rates.
struct Discrepancy {
  std::string name;
  std::string label;  // the class whose probability is meant
  Index rows = 0;     // on which psi is not 0
  double observed = 0;
  double predicted = 0;
  double discrepancy = 0;  // predicted - observed
  double standard_error = 0;
  double z = 0;
  double p_value = 1;   // two-sided, with Holm's adjustment for the number of checks
  bool broken = false;  // p_value < 1 - confidence

  void fields(auto&& visit) {
    visit("name", name);
    visit("label", label);
    visit("rows", rows);
    visit("observed", observed);
    visit("predicted", predicted);
    visit("discrepancy", discrepancy);
    visit("standard_error", standard_error);
    visit("z", z);
    visit("p_value", p_value);
    visit("broken", broken);
  }
};

// One check for each term and class (of two, the second), largest |z| first. Without predicates it
// checks the overall mean and the groups of each column that has at most kMaxPredicates levels.
//
// The variance is the larger of the one that the probabilities imply, p (1 - p) for each row, and
// the one that the residuals show, summed within groups. The first alone cries wolf at one rare
// event in a small group, and the second alone at a small group with none.
std::vector<Discrepancy> audit(const Dataset& data, const ConstView<>& probabilities,
                               const std::vector<Predicate>& predicates = {},
                               double confidence = kDefaultConfidence,
                               const Execution& execution = Execution());

}  // namespace lusi
