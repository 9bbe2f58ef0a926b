// The exact estimator of Vapnik and Izmailov, for classes and for regression.
#pragma once

#include "lusi/dataset.h"
#include "lusi/expansion.h"
#include "lusi/features.h"
#include "lusi/model.h"
#include "lusi/options.h"
#include "lusi/summary.h"

namespace lusi {

// A kernel model holds its training rows, so its file is as private as the data.
class LusiModel final : public Model {
 public:
  Features features;
  FeatureView view = FeatureView::standard;
  Expansion expansion;
  // f = offset + scale * expansion, so that the solver sees targets of moderate size.
  double offset = 0;
  double scale = 1;
  std::vector<double> range;  // to which a regression is truncated, if any
  LusiSummary summary;

  // The untruncated f: one column for a regression or for the second of two classes, and
  // otherwise one for each class.
  Matrix values(const Table& table, const Execution& execution = Execution()) const;

  // What predict makes of those values: truncated and, for several classes, normalised.
  Matrix truncate(const Matrix& values) const;

  Matrix predict_cells(const Rows& cells, const Execution& execution) const override;
  std::string kind() const override { return "exact"; }

  void fields(auto&& visit) {
    visit("features", features);
    visit("view", view);
    visit("expansion", expansion);
    visit("offset", offset);
    visit("scale", scale);
    visit("range", range);
    visit("summary", summary);
  }

 private:
  Matrix cell_values(const Rows& cells, const Execution& execution) const;
  Record state() const override;
  void restore(const Record& state) override;
};

// Classifies if the data has classes, and regresses otherwise. Throws InputError for bad data or
// options, and InfeasibleError if the kernel cannot meet the invariants. A solver that falls short
// is no error: see the summary's status.
LusiModel fit_lusi(const Dataset& data, const LusiOptions& options = {},
                   const Execution& execution = Execution());

}  // namespace lusi
