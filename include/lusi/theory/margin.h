// The maximal-margin hyperplane, and the bound on the VC dimension that its margin gives.
#pragma once

#include <optional>

#include "lusi/execution.h"
#include "lusi/matrix.h"

namespace lusi::theory {

// Either the rows or the columns must be no more than this.
inline constexpr Index kMaxMarginRank = 2000;

struct Ball {
  Vector centre;
  double radius = 0;

  void fields(auto&& visit) {
    visit("centre", centre);
    visit("radius", radius);
  }
};

// The smallest ball that holds every row.
Ball enclosing_ball(const Rows& x, const Execution& execution = Execution());

// normal'x + offset is at least `margin` on class 1 and at most -margin on class 0.
struct Hyperplane {
  Vector normal;  // of length 1
  double offset = 0;
  double margin = 0;
  Indices support;          // the rows that hold it in place, ascending
  double vc_dimension = 0;  // min(ceil(radius^2 / margin^2), features) + 1

  void fields(auto&& visit) {
    visit("normal", normal);
    visit("offset", offset);
    visit("margin", margin);
    visit("support", support);
    visit("vc_dimension", vc_dimension);
  }
};

struct Margin {
  Ball ball;
  std::optional<Hyperplane> hyperplane;  // none if the classes cannot be separated

  void fields(auto&& visit) {
    visit("ball", ball);
    visit("hyperplane", hyperplane);
  }
};

// y holds both 0 and 1.
Margin maximal_margin(const Rows& x, const Vector& y, const Execution& execution = Execution());

}  // namespace lusi::theory
