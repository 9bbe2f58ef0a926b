// The LUSI members whose kernel is a formula on one view of the rows.
#pragma once

#include <string>
#include <vector>

#include "auto/family.h"
#include "auto/partition.h"
#include "auto/sample.h"
#include "lusi/kernel.h"

namespace lusi::automatic {

struct KernelRecipe {
  std::string name;
  RowView view;
  KernelKind kind;
  double sharpness;  // the kernel is exp(-sharpness * distance / mean distance)
  double gamma;      // where the search starts, for a kernel of unit variance
};

// The kernels that are chosen without looking at the labels, so that leave-one-out is honest.
std::vector<KernelRecipe> fixed_kernels();

// `views` are those of the sample's first rows, and `partition` is of the recipe's view.
Family fit_fixed_kernel(const KernelRecipe& recipe, const Sample& sample, const Views& views,
                        const Partition& partition, bool v_matrix, const Execution& execution);

// A Gaussian kernel on columns weighted by their relevance, which has seen labels. So each fold has
// its own relevance (for each feature, found without the fold) and its own fit.
// `noise_ratio` estimates the variance of the noise over that of the signal.
Family fit_relevance_kernel(const std::vector<Vector>& relevance, double noise_ratio,
                            const Sample& sample, const Views& views, const Execution& execution);

// The mean distance between two different rows, from the first few of those listed.
double mean_distance(Distance distance, const Points& points, const Indices& rows,
                     const Vector& scales, const Execution& execution);

}  // namespace lusi::automatic
