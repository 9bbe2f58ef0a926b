// The classifier with nothing to tune: an average of LUSI members and boosted trees, weighted by
// how well each predicts rows that it has not seen. docs/auto.md describes it.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "lusi/dataset.h"
#include "lusi/model.h"
#include "lusi/tilt.h"

namespace lusi {

// The parts that can be switched off, to see what each is worth.
enum class AutoPart {
  v_matrix,         // without it W = I
  link,             // without it each member's link is fixed beforehand
  averaging,        // without it the best member stands alone
  trees,            // the boosted trees as a member
  learned_kernels,  // the kernels built from what the trees found
  neighbours,       // the members that score a class by how near its rows are
};
inline std::vector<std::string> names(AutoPart) {
  return {"v_matrix", "link", "averaging", "trees", "learned_kernels", "neighbours"};
}

struct AutoOptions {
  TiltOptions tilt;  // the invariants
  std::vector<AutoPart> without;

  bool uses(AutoPart part) const { return std::ranges::find(without, part) == without.end(); }

  void fields(auto&& visit) {
    visit("invariants", tilt.invariants);
    visit("delta", tilt.delta);
    visit("without", without);
  }
};

struct MemberSummary {
  std::string name;
  double weight = 0;  // in the average; the weights sum to about 1, and a few may be negative
  double brier = 0;   // on rows left out, over that of the base rate

  void fields(auto&& visit) {
    visit("name", name);
    visit("weight", weight);
    visit("brier", brier);
  }
};

struct AutoSummary {
  Index rows = 0;      // of positive weight
  Index features = 0;  // input columns that vary
  // Of the average, on rows left out, over that of the base rate. The links and the weights saw
  // those rows, so it is slightly too good; cross-validation gives the honest figure.
  double brier = 1;
  std::vector<MemberSummary> members;  // heaviest first
  Population population = Population::training;
  std::vector<InvariantFit> invariants;

  void fields(auto&& visit) {
    visit("rows", rows);
    visit("features", features);
    visit("brier", brier);
    visit("members", members);
    visit("population", population);
    visit("invariants", invariants);
  }
};

namespace automatic {
struct Ensemble;
}

class AutoModel : public Model {
 public:
  AutoSummary summary;
  std::shared_ptr<const automatic::Ensemble> ensemble;
  Tilt tilt;

  // Probabilities strictly between 0 and 1, a column for each class.
  Matrix predict_cells(const Rows& cells, const Execution& execution) const override;
  std::string kind() const override { return "auto"; }

 protected:
  Record state() const override;
  void restore(const Record& state) override;
};

struct AutoFit {
  AutoModel model;
  // For each row of the Dataset, the probabilities of the average with that row, its copies and
  // its group left out, before the tilt. NaN for a row of zero weight, and for rows of a large
  // table that were not scored.
  Matrix held_out;
};

// The same data gives the same model, in any order of rows and on any number of threads.
AutoFit fit_auto(const Dataset& data, const AutoOptions& options = {},
                 const Execution& execution = Execution());

}  // namespace lusi
