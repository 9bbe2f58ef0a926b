// Members that score a class by how near its nearest rows are. Distances enter by their logarithm,
// so these adapt to the local density, which no kernel of one bandwidth does.
#pragma once

#include <memory>
#include <vector>

#include "auto/family.h"
#include "auto/scene.h"

namespace lusi::automatic {

struct Neighbours {
  double typical_distance = 1;  // in the view of ranks
  std::vector<double> factors;  // for the mean distance to the nearest 1, 3 and 8 rows

  // `labels` are those of the training rows.
  Matrix scores(const Queries& queries, const std::vector<int>& labels, Index outputs,
                const Execution& execution) const;

  // Throws InputError unless `scores` is safe.
  void validate() const;

  void fields(auto&& visit) {
    visit("typical_distance", typical_distance);
    visit("factors", factors);
  }
};

std::unique_ptr<Family> neighbour_family(const Scene& scene, const Execution& execution);

}  // namespace lusi::automatic
