// What the members that work on views of the rows are fitted to.
#pragma once

#include "auto/partition.h"
#include "auto/sample.h"
#include "auto/views.h"

namespace lusi::automatic {

// The views and the partition are of the sample's first rows.
struct Scene {
  const Sample& sample;
  const Views& views;
  const Partition& partition;

  Index rows() const { return views[RowView::standard].rows(); }
  Index outputs() const { return sample.outputs.cols(); }
  Index regions() const { return std::ssize(partition.regions); }
  const Region& region(Index r) const { return partition.regions[r]; }

  // Writes the first rows of `scores`, which follow the region's rows, to the rows that it owns.
  void place(Index r, const Matrix& scores, Matrix& held_out) const {
    for (Index c = 0; c < scores.cols(); ++c) {
      for (Index i = 0; i < region(r).owned; ++i) held_out(region(r).rows[i], c) = scores(i, c);
    }
  }
};

}  // namespace lusi::automatic
