// How many ways a family of classifiers can label a sample.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lusi/execution.h"
#include "lusi/matrix.h"

namespace lusi::theory {

// A count that may take more elementary steps than this is refused before it starts.
inline constexpr double kMaxCountingSteps = 1e10;
inline constexpr int kMaxBoxFeatures = 32;
// The most points that shatter_with_sine takes: its alpha needs a bit for each.
inline constexpr int kMaxSinePoints = 50;

struct Family {
  enum class Kind : std::uint8_t {
    thresholds,   // x >= t, on one feature
    intervals,    // a <= x <= b, on one feature
    boxes,        // an interval for each feature
    hyperplanes,  // w'x + b > 0
    polynomials,  // p(x) > 0, for p of total degree at most `degree`
    finite,       // a sample's column k holds the labels that function k gives its rows
  };
  Kind kind = Kind::hyperplanes;
  int degree = 2;
};
inline std::vector<std::string> names(Family::Kind) {
  return {"thresholds", "intervals", "boxes", "hyperplanes", "polynomials", "finite"};
}

struct Labellings {
  double count = 1;  // exact: a count that a double cannot hold is refused
  double log_count = 0;
  bool shattered = false;

  void fields(auto&& visit) {
    visit("count", count);
    visit("log_count", log_count);
    visit("shattered", shattered);
  }
};

// `sample` is rows x features, in any position: repeated, collinear and so on. For hyperplanes and
// polynomials in several features, a coordinate within rounding of a short fraction (0.1, 1/3) is
// that fraction, and any other is its exact binary value.
Labellings count_labellings(const Family& family, const Rows& sample,
                            const Execution& execution = Execution());

// G(rows), the log of the most labellings on any sample. For boxes in several features and finite
// families it is an upper bound.
double growth_function(const Family& family, Index features, Index rows);

struct Entropy {
  double entropy = 0;  // E ln(count)
  double entropy_error = 0;
  double annealed = 0;        // ln E(count)
  double annealed_error = 0;  // a standard error like the other, by the delta method
  double growth = 0;

  void fields(auto&& visit) {
    visit("entropy", entropy);
    visit("entropy_error", entropy_error);
    visit("annealed", annealed);
    visit("annealed_error", annealed_error);
    visit("growth", growth);
  }
};

// Refuses samples too large even to sort, so that they need not be drawn.
void check_entropy_size(Index rows, Index features, Index repetitions);

// Averages over `repetitions` samples of one shape. `draw` is called on the caller's thread.
Entropy estimate_entropy(const Family& family, const std::function<RowMatrix()>& draw,
                         Index repetitions, const Execution& execution = Execution());

// sin(alpha * points[i]) = values[i] is positive exactly where labels[i] is 1, and negative where
// it is 0.
struct SineShattering {
  std::vector<double> points;  // 1/2, 1/4, 1/8, ...
  double alpha = 0;
  std::vector<double> values;

  void fields(auto&& visit) {
    visit("points", points);
    visit("alpha", alpha);
    visit("values", values);
  }
};
SineShattering shatter_with_sine(const Vector& labels);

}  // namespace lusi::theory
