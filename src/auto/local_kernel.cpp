#include "auto/local_kernel.h"

#include "lusi/errors.h"

namespace lusi::automatic {

std::vector<Expansion> combine(std::vector<std::vector<Expansion>> members,
                               const std::vector<double>& factors) {
  std::vector<Expansion> sum = std::move(members[0]);
  for (std::size_t r = 0; r < sum.size(); ++r) {
    sum[r].scale(factors[0]);
    for (std::size_t m = 1; m < members.size(); ++m) {
      sum[r].coefficients += factors[m] * members[m][r].coefficients;
      sum[r].intercepts += factors[m] * members[m][r].intercepts;
    }
  }
  return sum;
}

Matrix LocalKernel::scores(const Queries& queries, const Execution& execution) const {
  const Expansion& expansion = expansions[queries.region];
  Matrix values = kernel_expansion(kernel, gather(queries.training[view], queries.centres, scales),
                                   expansion.coefficients,
                                   gather(queries.views[view], queries.rows, scales), execution);
  for (Index c = 0; c < values.cols(); ++c) values.col(c).array() += expansion.intercepts[c];
  return values;
}

void LocalKernel::validate(const Views& training, const Partition& partition, Index outputs) const {
  kernel.validate();
  bool sound =
      training[view].cols() > 0 && expansions.size() == partition.regions.size() &&
      (scales.size() == 0 || (scales.size() == training[view].cols() && scales.maxCoeff() > 0));
  for (std::size_t r = 0; sound && r < expansions.size(); ++r) {
    sound = expansions[r].coefficients.rows() == std::ssize(partition.regions[r].rows) &&
            expansions[r].coefficients.cols() == outputs &&
            expansions[r].intercepts.size() == outputs;
  }
  require(sound, "a kernel's coefficients do not match its rows");
}

}  // namespace lusi::automatic
