// A kernel expansion with its own coefficients in each region of a partition.
#pragma once

#include <vector>

#include "auto/partition.h"
#include "lusi/kernel.h"

namespace lusi::automatic {

struct Expansion {
  Matrix coefficients;  // the region's rows x outputs
  Vector intercepts;

  void scale(double factor) {
    coefficients *= factor;
    intercepts *= factor;
  }

  void fields(auto&& visit) {
    visit("coefficients", coefficients);
    visit("intercepts", intercepts);
  }
};

// The sum over the members of factors[m] members[m], region by region.
std::vector<Expansion> combine(std::vector<std::vector<Expansion>> members,
                               const std::vector<double>& factors);

struct LocalKernel {
  RowView view = RowView::standard;
  Vector scales;  // of the view's columns; empty means 1
  Kernel kernel;
  std::vector<Expansion> expansions;

  // Its values at the queries: a row for each, and a column for each output.
  Matrix scores(const Queries& queries, const Execution& execution) const;

  // Throws InputError unless `scores` is safe.
  void validate(const Views& training, const Partition& partition, Index outputs) const;

  void fields(auto&& visit) {
    visit("view", view);
    visit("scales", scales);
    visit("kernel", kernel);
    visit("expansions", expansions);
  }
};

}  // namespace lusi::automatic
