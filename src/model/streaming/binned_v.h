// A V-matrix that is a sum over features, on binned values, from sums over the bins.
#pragma once

#include "model/sample.h"

namespace lusi::streaming {

// Number a feature's bins upwards, and let t_l be the tail (see Weighting) of bin l. With C_l the
// weighted sum of psi over bins 0 to l,
//
//     Psi V Psi' = sum over features and bins of (t_l - t_(l+1)) C_l C_l'.
class BinnedV {
 public:
  BinnedV() = default;
  // The bins hold about equal shares of the sample, which also gives their tails.
  BinnedV(const Sample& sample, const LusiOptions& options);

  static Index most_bins(Index features);  // for each

  // For each feature of a point. A value's bin is the number of edges below it.
  const std::vector<std::vector<double>>& edges() const { return edges_; }
  // Without each feature's bin 0, which the total implies.
  Index bins() const;
  // Whether W has the weights on its diagonal as well.
  bool has_identity() const { return has_identity_; }

  // B with Psi V Psi' = B B', from the weighted sums of psi over all rows and over each of bins().
  // Entry `one` of psi is the constant 1.
  Matrix root(const Vector& total, const ConstView<>& bin_sums, Index one) const;

 private:
  std::vector<std::vector<double>> edges_;
  std::vector<std::vector<double>> steps_;  // t_l - t_(l+1), times V's factor
  bool has_identity_ = true;
};

}  // namespace lusi::streaming
