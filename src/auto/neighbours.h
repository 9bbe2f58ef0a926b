// Members that score a class by how near its nearest rows are. Distances enter by their logarithm,
// so these adapt to the local density, which no kernel of one bandwidth does.
#pragma once

#include <vector>

#include "auto/family.h"
#include "auto/partition.h"

namespace lusi::automatic {

struct Sample;

struct Neighbours {
  Partition partition;      // of the view of ranks
  std::vector<int> labels;  // of the training rows
  double typical_distance = 1;
  std::vector<double> factors;  // for the mean distance to the nearest 1, 3 and 8 rows

  // Adds its logits to `sum`, which has a row for each query.
  void add(const Views& training, const Views& queries, Matrix& sum,
           const Execution& execution) const;

  // Throws InputError unless `add` is safe.
  void validate(const Views& training, Index classes) const;

  void fields(auto&& visit) {
    visit("partition", partition);
    visit("labels", labels);
    visit("typical_distance", typical_distance);
    visit("factors", factors);
  }
};

Family fit_neighbours(const Sample& sample, const Views& views, const Partition& partition,
                      const Execution& execution);

}  // namespace lusi::automatic
