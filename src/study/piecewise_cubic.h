#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "lusi/spline.h"

namespace lusi::study {

struct Cubic {
  double c0 = 0, c1 = 0, c2 = 0, c3 = 0;

  double operator()(double t) const { return c0 + t * (c1 + t * (c2 + t * c3)); }
  double slope(double t) const { return c1 + t * (2 * c2 + 3 * t * c3); }
  // The same curve with its origin moved to t.
  Cubic from(double t) const { return {(*this)(t), slope(t), c2 + 3 * t * c3, c3}; }
};

// A function on [0, 1] that is pieces[i](x - breaks[i]) between breaks[i] and breaks[i + 1].
struct PiecewiseCubic {
  std::vector<double> breaks{0};
  std::vector<Cubic> pieces;

  void append(const Cubic& piece, double end) {
    pieces.push_back(piece);
    breaks.push_back(end);
  }
  std::size_t piece_at(double x) const;
  double operator()(double x) const;
};

// The cubic with these values and slopes at 0 and at `width`.
Cubic hermite(double width, double value0, double slope0, double value1, double slope1);

// The natural cubic spline through points whose x rise from 0 to 1.
PiecewiseCubic natural_spline(std::span<const double> x, std::span<const double> y);

// A fitted spline of INK degree 0 or 1 whose first knot is 0.
PiecewiseCubic as_cubic(const Spline& spline);

using BatchFunction = std::function<std::vector<double>(const std::vector<double>&)>;

// Interpolates f between `breaks`, which rise from 0 to 1, and halves each piece that misses f by
// more than `tolerance` and is wider than `finest`. Throws if that takes over 100,000 pieces.
PiecewiseCubic approximate(const BatchFunction& f, const std::vector<double>& breaks,
                           double tolerance, double finest);

// Where a cubic passes `level`, which lies between its values at `low` and at `high`.
double crossing(const Cubic& cubic, double level, double low, double high);

// Where a cubic passes 0, 1/2 or 1 between 0 and `width`, in order, followed by `width`.
struct Crossings {
  Crossings(const Cubic& cubic, double width);

  std::array<double, 10> at;
  int count = 0;
};

// Calls visit(cubic, start, end, above_half) from left to right on the parts of f truncated to
// [0, 1], split where f passes 1/2. Each cubic has its origin at its start.
template <typename Visit>
void for_each_truncated_part(const PiecewiseCubic& f, Visit visit) {
  for (std::size_t i = 0; i < f.pieces.size(); ++i) {
    const Cubic& piece = f.pieces[i];
    const double start = f.breaks[i];
    const double width = f.breaks[i + 1] - start;
    const auto visit_part = [&](const Cubic& part, double from, double to, double inside) {
      visit(inside < 0 ? Cubic{0} : inside > 1 ? Cubic{1} : part, from, to, inside > 0.5);
    };

    // A cubic stays between its Bezier control points, which clears nearly every piece.
    const double second = piece.c0 + piece.c1 * width * (1.0 / 3);
    const double third = 2 * second - piece.c0 + piece.c2 * width * width * (1.0 / 3);
    const double last = piece(width);
    const double low = std::min(std::min(piece.c0, second), std::min(third, last));
    const double high = std::max(std::max(piece.c0, second), std::max(third, last));
    if ((low >= 0 && high <= 0.5) || (low > 0.5 && high <= 1) || high <= 0 || low >= 1) {
      visit_part(piece, start, f.breaks[i + 1], (low + high) / 2);
      continue;
    }
    const Crossings crossings(piece, width);
    double from = 0;
    for (int k = 0; k < crossings.count; ++k) {
      const double to = crossings.at[k];
      // Two probes, as the middle alone may be where the cubic just touches a level.
      const double inside = (piece(0.75 * from + 0.25 * to) + piece(0.5 * (from + to))) / 2;
      const double end = k + 1 == crossings.count ? f.breaks[i + 1] : start + to;
      if (to > from) visit_part(piece.from(from), start + from, end, inside);
      from = to;
    }
  }
}

PiecewiseCubic truncated(const PiecewiseCubic& f);

}  // namespace lusi::study
