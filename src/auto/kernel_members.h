// The LUSI members whose kernel is a formula on one view of the rows.
#pragma once

#include <string>
#include <vector>

#include "auto/family.h"
#include "auto/scene.h"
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

// Its members are the gammas tried on the pilot regions; with several regions, only the best.
std::unique_ptr<Family> fixed_kernel_family(const KernelRecipe& recipe, const Scene& scene,
                                            const Indices& pilots, bool v_matrix,
                                            const Execution& execution);

// A Gaussian kernel on columns weighted by their relevance, which has seen labels. So each fold has
// its own relevance (for each feature, found without the fold) and its own fit.
// `noise_ratio` estimates the variance of the noise over that of the signal.
std::unique_ptr<Family> relevance_family(const std::vector<Vector>& relevance, double noise_ratio,
                                         const Scene& scene, const Execution& execution);

// The mean distance between two different points, from the first few. See `gather` for `scales`.
double mean_distance(Distance distance, const Points& points, const Vector& scales,
                     const Execution& execution);

}  // namespace lusi::automatic
