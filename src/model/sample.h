// The training rows as the solver takes them: coded, with identical rows merged.
#pragma once

#include "lusi/dataset.h"
#include "lusi/features.h"
#include "lusi/options.h"

namespace lusi {

struct Sample {
  RowMatrix points;     // as the kernel sees them, in lexicographic order
  Matrix gram;          // instead, if the kernel is precomputed
  RowMatrix v_points;   // as the V-matrix sees them
  RowMatrix reference;  // for the empirical V
  Vector weights;
  Matrix outputs;
  Vector scatter;  // the weighted squared distance of the merged rows' outputs from their mean
  Matrix soft_predicates;
  double v_weight = 0.5;

  // How groups are left out in tuning. Each row has a unit; or where that will not do, fold k
  // holds fold_weights(i, k) of row i's weight, and the weighted outputs fold_sums[k].row(i).
  std::vector<std::int64_t> units;
  Matrix fold_weights;
  std::vector<Matrix> fold_sums;

  Index rows() const { return weights.size(); }
  Sample take(const Indices& chosen) const;
  Weighting weighting(const LusiOptions& options) const;
};

// The way from a TrainingSet's rows to a Sample's.
struct Coding {
  Features features;
  FeatureView view = FeatureView::raw;
  Indices merged_of;  // for each row of the TrainingSet
  Indices first;      // for each row of the Sample
};

// `outputs` has a row for each of the set's.
Sample make_sample(const TrainingSet& set, const Matrix& outputs, const LusiOptions& options,
                   Coding& coding, const Execution& execution);

// Sets the units or, if `by_folds` or the groups demand it, the folds.
void assign_groups(Sample& sample, const TrainingSet& set, const Matrix& outputs,
                   const Coding& coding, bool by_folds);

}  // namespace lusi
