// A kernel expansion with its own coefficients in each region of a partition.
#pragma once

#include <vector>

#include "auto/partition.h"
#include "lusi/kernel.h"

namespace lusi::automatic {

struct Expansion {
  Matrix coefficients;  // the region's rows x outputs
  Vector intercepts;

  void fields(auto&& visit) {
    visit("coefficients", coefficients);
    visit("intercepts", intercepts);
  }
};

struct LocalKernel {
  RowView view = RowView::standard;
  Vector scales;  // of the view's columns; empty means 1
  Kernel kernel;
  Partition partition;
  std::vector<Expansion> expansions;

  // Adds its value at each listed query to that row of `sum`.
  void add(const Views& training, const Views& queries, const Indices& rows, Matrix& sum,
           const Execution& execution) const;

  // Throws InputError unless `add` is safe.
  void validate(const Views& training, Index outputs) const;

  void fields(auto&& visit) {
    visit("view", view);
    visit("scales", scales);
    visit("kernel", kernel);
    visit("partition", partition);
    visit("expansions", expansions);
  }
};

}  // namespace lusi::automatic
