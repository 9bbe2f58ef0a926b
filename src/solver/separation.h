// Hard-margin separation through the origin, on the constraint layer.
#pragma once

#include <optional>

#include "lusi/execution.h"
#include "lusi/matrix.h"

namespace lusi {

struct Separation {
  Vector normal;       // z
  Vector multipliers;  // >= 0, one for each row, with z = rows' multipliers
};

// The shortest z with rows * z >= 1 - tolerance, or nothing if there is none.
// Time and memory are linear in the number of rows.
std::optional<Separation> separate(const ConstView<>& rows, double tolerance,
                                   const Execution& execution);

// Whether the bounds and the equality invariants psi'(f - y) = 0 leave only f = y. They do if
// every y is 0 or 1 and some combination of the psi is positive on the ones and negative on the
// zeros, for then every term of its psi'(f - y) has the same sign.
bool invariants_force_labels(const ConstView<>& equalities, const Vector& labels,
                             const Execution& execution);

}  // namespace lusi
