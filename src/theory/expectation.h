#pragma once

#include "lusi/theory/known_distribution.h"

namespace lusi::theory {

// E f(x) is weights' f(nodes).
struct ExpectationRule {
  Vector nodes;
  Vector weights;
};

// A rule that suits this f, which is not negative, and functions as smooth. It misses no
// jump, and it asks f for all nodes of one depth at once, as a fitted model needs.
ExpectationRule expectation_rule(const KnownDistribution& distribution, const Curve& f);

}  // namespace lusi::theory
