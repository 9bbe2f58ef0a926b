// What the automatic classifier predicts with. Its members are averaged as logits, so links and
// weights are folded into their coefficients and a prediction is one sum.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "auto/forest.h"
#include "auto/local_kernel.h"
#include "auto/neighbours.h"
#include "auto/views.h"

namespace lusi::automatic {

struct Ensemble {
  Vector bias;  // one logit for two classes, else one for each class
  ViewCoding coding;
  RowMatrix cells;  // the training rows to which kernels and neighbours refer
  Views views;      // of `cells`; rebuilt on loading
  std::vector<LocalKernel> kernels;
  std::optional<Neighbours> neighbours;
  Binning binning;
  Forest forest;

  Matrix logits(const Rows& queries, const Execution& execution) const;

  // After reading the fields: rebuilds the views, or throws InputError if `logits` is unsafe.
  void restore(const std::vector<Column>& columns, Index classes);

  void fields(auto&& visit) {
    visit("bias", bias);
    visit("coding", coding);
    visit("cells", cells);
    visit("kernels", kernels);
    visit("neighbours", neighbours);
    visit("binning", binning);
    visit("forest", forest);
  }
};

}  // namespace lusi::automatic
