#include "study/piecewise_cubic.h"

#include <cmath>
#include <utility>

#include "lusi/errors.h"

namespace lusi::study {
namespace {

// A piece of an approximation, known by its values at four equally spaced points.
struct Cell {
  double start;
  double end;
  std::array<double, 4> values;

  double at_sixth(int k) const { return start + (end - start) * k / 6; }
  Cubic cubic() const {
    const double step = (end - start) / 3;
    const double d1 = values[1] - values[0];
    const double d2 = values[2] - values[1] - d1;
    const double d3 = values[3] - 2 * values[2] + values[1] - d2;
    return {values[0], (d1 - d2 / 2 + d3 / 3) / step, (d2 - d3) / (2 * step * step),
            d3 / (6 * step * step * step)};
  }
};

std::vector<Cell> first_cells(const BatchFunction& f, const std::vector<double>& breaks) {
  std::vector<Cell> cells;
  std::vector<double> points;
  for (std::size_t i = 0; i + 1 < breaks.size(); ++i) {
    cells.push_back({breaks[i], breaks[i + 1], {}});
    for (const int k : {0, 2, 4}) points.push_back(cells.back().at_sixth(k));
  }
  points.push_back(breaks.back());
  const std::vector<double> values = f(points);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    std::copy_n(&values[3 * i], 4, cells[i].values.begin());
  }
  return cells;
}

}  // namespace

std::size_t PiecewiseCubic::piece_at(double x) const {
  return std::upper_bound(breaks.begin() + 1, breaks.end() - 1, x) - breaks.begin() - 1;
}

double PiecewiseCubic::operator()(double x) const {
  const std::size_t i = piece_at(x);
  return pieces[i](x - breaks[i]);
}

Cubic hermite(double width, double value0, double slope0, double value1, double slope1) {
  const double inverse = 1 / width;
  const double secant = (value1 - value0) * inverse;
  return {value0, slope0, (3 * secant - 2 * slope0 - slope1) * inverse,
          (slope0 + slope1 - 2 * secant) * inverse * inverse};
}

PiecewiseCubic natural_spline(std::span<const double> x, std::span<const double> y) {
  // A continuous f'' that is zero at both ends gives a tridiagonal system in the slopes. Each
  // interval adds (2, 1; 1, 2) / width to it, and 3 secant / width to both its right-hand sides.
  const std::size_t last = x.size() - 1;
  std::vector<double> diagonal(x.size());
  std::vector<double> slopes(x.size());
  for (std::size_t i = 0; i < last; ++i) {
    const double coupling = 1 / (x[i + 1] - x[i]);
    const double pull = 3 * (y[i + 1] - y[i]) * coupling * coupling;
    diagonal[i] += 2 * coupling;
    slopes[i] += pull;
    diagonal[i + 1] = 2 * coupling - coupling * coupling / diagonal[i];
    slopes[i + 1] = pull - coupling * slopes[i] / diagonal[i];
  }
  slopes[last] /= diagonal[last];
  for (std::size_t i = last; i-- > 0;) {
    slopes[i] = (slopes[i] - slopes[i + 1] / (x[i + 1] - x[i])) / diagonal[i];
  }
  PiecewiseCubic spline;
  for (std::size_t i = 0; i < last; ++i) {
    spline.append(hermite(x[i + 1] - x[i], y[i], slopes[i], y[i + 1], slopes[i + 1]), x[i + 1]);
  }
  return spline;
}

PiecewiseCubic as_cubic(const Spline& spline) {
  const std::vector<double>& knots = spline.knots();
  const double* z = spline.taylor().data();
  const bool has_slopes = spline.degree() == 1;
  PiecewiseCubic curve{knots, std::vector<Cubic>(knots.size() - 1)};
  for (std::size_t i = 0; i + 1 < knots.size(); ++i, z += has_slopes ? 2 : 1) {
    const double width = knots[i + 1] - knots[i];
    curve.pieces[i] =
        has_slopes ? hermite(width, z[0], z[1], z[2], z[3]) : Cubic{z[0], (z[1] - z[0]) / width};
  }
  if (knots.back() < 1) curve.append({z[0], has_slopes ? z[1] : 0}, 1);
  return curve;
}

PiecewiseCubic approximate(const BatchFunction& f, const std::vector<double>& breaks,
                           double tolerance, double finest) {
  constexpr std::size_t kMaxPieces = 100'000;
  std::vector<Cell> done;
  for (std::vector<Cell> open = first_cells(f, breaks); !open.empty();) {
    require(done.size() + open.size() <= kMaxPieces,
            "the function is too rough to integrate; does it give the same value each time?");
    std::vector<double> points;
    for (const Cell& cell : open) {
      for (const int k : {1, 3, 5}) points.push_back(cell.at_sixth(k));
    }
    const std::vector<double> values = f(points);
    std::vector<Cell> halves;
    for (std::size_t i = 0; i < open.size(); ++i) {
      const Cell& cell = open[i];
      const Cubic cubic = cell.cubic();
      double miss = 0;
      for (std::size_t k = 3 * i; k < 3 * i + 3; ++k) {
        miss = std::max(miss, std::abs(cubic(points[k] - cell.start) - values[k]));
      }
      if (miss <= tolerance || cell.end - cell.start <= finest) {
        done.push_back(cell);
        continue;
      }
      const double middle = points[3 * i + 1];
      const auto& old = cell.values;
      halves.push_back({cell.start, middle, {old[0], values[3 * i], old[1], values[3 * i + 1]}});
      halves.push_back({middle, cell.end, {values[3 * i + 1], old[2], values[3 * i + 2], old[3]}});
    }
    open = std::move(halves);
  }
  std::sort(done.begin(), done.end(),
            [](const Cell& a, const Cell& b) { return a.start < b.start; });
  PiecewiseCubic result;
  for (const Cell& cell : done) result.append(cell.cubic(), cell.end);
  return result;
}

// Newton's method inside a bracket.
double crossing(const Cubic& cubic, double level, double low, double high) {
  const double at_low = cubic(low) - level;
  const double resolution = 1e-11 * (high - low);
  double t = low + (high - low) * at_low / (cubic(low) - cubic(high));
  for (int step = 0; step < 60; ++step) {
    const double excess = cubic(t) - level;
    if (excess == 0) break;
    ((excess < 0) == (at_low < 0) ? low : high) = t;
    double next = t - excess / cubic.slope(t);
    if (!(next >= low && next <= high)) next = (low + high) / 2;
    const double change = std::abs(next - t);
    t = next;
    if (change < resolution) break;
  }
  return t;
}

Crossings::Crossings(const Cubic& cubic, double width) : at{} {
  // The cubic is monotone between the zeros of its slope, found here without cancellation.
  std::array<double, 3> ends{width, width, width};
  const double discriminant = cubic.c2 * cubic.c2 - 3 * cubic.c3 * cubic.c1;
  if (discriminant > 0) {
    const double q = -(cubic.c2 + std::copysign(std::sqrt(discriminant), cubic.c2));
    const auto inside = [&](double t) { return t > 0 && t < width ? t : width; };
    const double one = inside(cubic.c1 / q);
    const double other = inside(q / (3 * cubic.c3));
    ends = {std::min(one, other), std::max(one, other), width};
  }
  double start = 0;
  for (const double end : ends) {
    const double first = cubic(start);
    const double last = cubic(end);
    for (int k = 0; k < 3 && first != last; ++k) {
      const double level = 0.5 * (first < last ? k : 2 - k);
      if ((first > level) != (last > level)) at[count++] = crossing(cubic, level, start, end);
    }
    start = end;
  }
  at[count++] = width;
}

PiecewiseCubic truncated(const PiecewiseCubic& f) {
  PiecewiseCubic result;
  for_each_truncated_part(f, [&](const Cubic& part, double start, double end, bool /*above*/) {
    if (end > start) result.append(part, end);
  });
  return result;
}

}  // namespace lusi::study
