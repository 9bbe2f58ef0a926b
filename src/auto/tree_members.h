// Boosted trees, one forest without each fold, and the members that they give.
#pragma once

#include <vector>

#include "auto/family.h"
#include "auto/forest.h"
#include "auto/level_effects.h"
#include "auto/sample.h"

namespace lusi::automatic {

struct BoostedFolds {
  std::vector<Forest> forests;
  std::vector<LevelEffects> level_effects;  // the mean over the folds
  std::vector<std::vector<float>> gains;    // of each binned column, in each fold
  Matrix held_out;                          // logits of the sample's first rows
  double noise_ratio = 1;                   // the variance left unexplained over that explained

  // Boosts all folds in step, and stops where their joint loss on the first `scored` rows is least.
  BoostedFolds(const Sample& sample, const Bins& bins, const Binning& binning, Index scored,
               const Execution& execution);

  // For each fold, each feature's share of the gain; 0 where that is negligible.
  std::vector<Vector> relevance(const Binning& binning, const Features& features) const;
};

// The mean of the forests.
std::unique_ptr<Family> boosted_family(const BoostedFolds& boosted);

// LUSI with the kernel "the share of trees in which two rows share a leaf", fold by fold. It refits
// all leaves at once, where boosting fitted them greedily, and its solution is again a forest.
std::unique_ptr<Family> tree_kernel_family(const BoostedFolds& boosted, const Sample& sample,
                                           const Bins& bins, const Binning& binning,
                                           const Execution& execution);

}  // namespace lusi::automatic
