#include "auto/local_kernel.h"

#include "lusi/errors.h"

namespace lusi::automatic {

void LocalKernel::add(const Views& training, const Views& queries, const Indices& rows, Matrix& sum,
                      const Execution& execution) const {
  const std::vector<Indices> routed = partition.route(queries[view], rows);
  for (std::size_t r = 0; r < routed.size(); ++r) {
    if (routed[r].empty()) continue;
    const Matrix values = kernel_expansion(
        kernel, gather(training[view], partition.regions[r].rows, scales),
        expansions[r].coefficients, gather(queries[view], routed[r], scales), execution);
    for (Index c = 0; c < values.cols(); ++c) {
      for (Index i = 0; i < values.rows(); ++i) {
        sum(routed[r][i], c) += values(i, c) + expansions[r].intercepts[c];
      }
    }
  }
}

void LocalKernel::validate(const Views& training, Index outputs) const {
  kernel.validate();
  partition.validate(training[view]);
  bool sound = expansions.size() == partition.regions.size() &&
               (scales.size() == 0 || scales.size() == training[view].cols());
  for (std::size_t r = 0; sound && r < expansions.size(); ++r) {
    sound = expansions[r].coefficients.rows() == std::ssize(partition.regions[r].rows) &&
            expansions[r].coefficients.cols() == outputs &&
            expansions[r].intercepts.size() == outputs;
  }
  require(sound, "a kernel's coefficients do not match its rows");
}

}  // namespace lusi::automatic
