// Gradient boosting of oblivious trees under the log loss, on the rows outside one fold.
//
// Each level tries only a few columns, drawn half uniformly and half by their gain so far. That
// makes a tree cheap and lets the search settle on the few columns that decide. A tree may start
// from the last one's best split, which finds interactions without marginal effects. Levels that
// gain no more than chance are removed, and a leaf's value is shrunk towards its parent's.
#pragma once

#include <optional>
#include <vector>

#include "auto/forest.h"
#include "auto/level_effects.h"
#include "auto/sample.h"
#include "auto/tree_loops.h"
#include "lusi/random.h"

namespace lusi::automatic {

struct BoostingPlan {
  int depth = 0;
  int columns = 0;   // tried at each level
  Index window = 0;  // rows on which the splits are sought; the leaves use all
  float rate = 0;
  Index rounds = 0;  // at most

  BoostingPlan(Index rows, Index column_count, Index outputs);
};

class Booster {
 public:
  // Rows of the fold among the sample's first `scored` are carried along and scored.
  Booster(const Sample& sample, const Bins& bins, const Binning& binning, const BoostingPlan& plan,
          int fold, Index scored);

  void add_tree();
  void refit_level_effects();

  const Forest& forest() const { return forest_; }
  const std::vector<LevelEffects>& level_effects() const { return effects_; }
  // The gain beyond chance of each binned column.
  const std::vector<float>& gains() const { return gains_; }
  // Writes the logits of the fold's rows into their rows of `logits`.
  void export_logits(Matrix& logits) const;

 private:
  trees::State state();
  void fill_gradients(trees::Level& level);
  trees::Level begin_tree();
  void screen_columns(trees::Level level);
  int draw_column();
  Split choose_split(const trees::Level& level);
  std::pair<Split, float> search(const trees::Level& level, int column);
  void prune(std::vector<Split>& splits);
  void fit_leaves(int depth);
  template <typename Leaf>
  void add_values(const std::vector<Leaf>& leaves);
  void route(const std::vector<Split>& splits);

  const Binning& binning_;
  const BoostingPlan& plan_;
  Index outputs_;
  Random random_;
  Indices held_rows_;
  Index training_rows_ = 0;
  Bins bins_;  // the training rows, then the held rows
  std::vector<float> targets_, weights_, odds_, held_logits_;
  Forest forest_;
  std::vector<LevelEffects> effects_;
  std::vector<std::vector<int>> levels_;  // for each of those, the rows as in `bins_`
  double total_weight_ = 0;
  double largest_weight_ = 0;
  double typical_weight_ = 0;  // the weighted mean of the weights
  std::vector<float> gains_;
  std::optional<Split> strongest_;  // of the last tree
  float dispersion_ = 1;            // the gain that chance gives to one degree of freedom

  // Scratch:
  std::vector<std::uint8_t> leaves_;
  std::vector<std::int32_t> gradients_, histogram_;
  std::vector<float> sketch_, sums_, values_, cumulative_gains_;
  std::vector<int> tried_;
};

}  // namespace lusi::automatic
