// What the automatic classifier predicts with. Its members are averaged as logits, so links and
// weights are folded into their coefficients and a prediction is one sum.
#pragma once

#include <optional>
#include <vector>

#include "auto/forest.h"
#include "auto/level_effects.h"
#include "auto/local_kernel.h"
#include "auto/neighbours.h"
#include "auto/spans.h"
#include "auto/views.h"

namespace lusi::automatic {

struct Ensemble {
  Vector bias;  // one logit for two classes, else one for each class
  ViewCoding coding;
  RowMatrix cells;          // the training rows to which all members but the trees refer
  std::vector<int> labels;  // of `cells`
  Views views;              // of `cells`; rebuilt on loading
  Partition partition;      // of the view of ranks
  std::vector<LocalKernel> kernels;
  std::vector<Spans> spans;
  std::optional<Neighbours> neighbours;
  Binning binning;
  Forest forest;
  std::vector<LevelEffects> level_effects;

  Matrix logits(const Rows& queries, const Execution& execution) const;

  bool needs_rows() const { return !kernels.empty() || !spans.empty() || neighbours; }

  // Frees what no member needs, above all the training rows.
  void drop_unused();

  // After reading the fields: rebuilds the views, or throws InputError if `logits` is unsafe.
  void restore(const std::vector<Column>& columns, Index classes);

  void fields(auto&& visit) {
    visit("bias", bias);
    visit("coding", coding);
    visit("cells", cells);
    visit("labels", labels);
    visit("partition", partition);
    visit("kernels", kernels);
    visit("spans", spans);
    visit("neighbours", neighbours);
    visit("binning", binning);
    visit("forest", forest);
    visit("level_effects", level_effects);
  }
};

}  // namespace lusi::automatic
