// Ridge logistic regression, for two classes. Least squares spends its effort on the bulk of the
// rows, so this member matters where one class is rare or the classes nearly separate.
#pragma once

#include <memory>

#include "auto/family.h"
#include "auto/scene.h"

namespace lusi::automatic {

// Its held-out scores leave out single rows, and its cost is cubic in the features.
bool suits_logistic(const Scene& scene);

std::unique_ptr<Family> logistic_family(const Scene& scene);

}  // namespace lusi::automatic
