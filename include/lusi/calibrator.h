// Turns any model's scores into probabilities. docs/calibration.md describes the method.
#pragma once

#include <vector>

#include "lusi/dataset.h"
#include "lusi/model.h"
#include "lusi/spline.h"

namespace lusi {

struct CalibratorOptions {
  // Whether a higher score must never get a lower probability.
  bool monotone = true;

  void fields(auto&& visit) { visit("monotone", monotone); }
};

// One curve from score to probability for each column, constant outside the training scores. With a
// column for each class, the probabilities are then divided by their sum. None is exactly 0 or 1.
class Calibrator : public Model {
 public:
  Calibrator() = default;

  // The table holds scores of rows that the scoring model did not learn from: one column for the
  // second of two classes, or one column for each class. With no classes there is one column, and
  // the targets are between 0 and 1. Groups play no part. Throws InputError for anything else, and
  // for a missing score.
  static Calibrator fit(const Dataset& data, const CalibratorOptions& options = {},
                        const Execution& execution = Execution());

  const std::vector<Spline>& curves() const { return curves_; }

  Matrix predict_cells(const Rows& cells, const Execution& execution) const override;
  std::string kind() const override { return "calibrator"; }

 private:
  Record state() const override;
  void restore(const Record& state) override;

  std::vector<Spline> curves_;
};

}  // namespace lusi
