#include "study/exact_scores.h"

#include <cmath>
#include <iterator>
#include <utility>

#include "lusi/quadrature.h"

namespace lusi::study {
namespace {

// The integral of (f - g)^2 from 0 to width.
double squared_distance(const Cubic& f, const Cubic& g, double width) {
  const double a = f.c0 - g.c0;
  const double b = (f.c1 - g.c1) * width;
  const double c = (f.c2 - g.c2) * width * width;
  const double d = (f.c3 - g.c3) * width * width * width;
  return width * (a * (a + b + c * (2.0 / 3) + d * 0.5) + b * (b * (1.0 / 3) + c * 0.5 + d * 0.4) +
                  c * (c * 0.2 + d * (1.0 / 3)) + d * d * (1.0 / 7));
}

}  // namespace

ExactScores::ExactScores(PiecewiseCubic probability, PiecewiseCubic cdf)
    : probability_(std::move(probability)), cdf_(std::move(cdf)), costs_{0} {
  std::set_union(probability_.breaks.begin(), probability_.breaks.end(), cdf_.breaks.begin(),
                 cdf_.breaks.end(), std::back_inserter(breaks_));
  for (std::size_t i = 0; i + 1 < breaks_.size(); ++i) {
    costs_.push_back(costs_.back() + cost_within(breaks_[i], breaks_[i + 1]));
  }
}

double ExactScores::cost_within(double start, double end) const {
  static const QuadratureRule kRule = gauss_legendre(3, 0, 1);  // exact: the integrand is quintic
  const auto local = [&](const PiecewiseCubic& f) {
    const std::size_t i = f.piece_at(start);
    return f.pieces[i].from(start - f.breaks[i]);
  };
  const Cubic probability = local(probability_);
  const Cubic cdf = local(cdf_);
  double sum = 0;
  for (std::size_t k = 0; k < kRule.nodes.size(); ++k) {
    const double t = (end - start) * kRule.nodes[k];
    sum += kRule.weights[k] * (1 - 2 * probability(t)) * cdf.slope(t);
  }
  return sum * (end - start);
}

double ExactScores::cost_up_to(double x) const {
  const auto i = std::upper_bound(breaks_.begin(), breaks_.end(), x) - breaks_.begin() - 1;
  return costs_[i] + cost_within(breaks_[i], x);
}

Risks ExactScores::operator()(const PiecewiseCubic& f) const {
  double squared = 0;
  double error = (1 - costs_.back()) / 2;  // P(y = 1), the error of always deciding 0
  bool deciding_one = false;
  std::size_t i = 0;  // the piece of the probability that has been reached
  for_each_truncated_part(f, [&](Cubic part, double start, double end, bool above_half) {
    if (above_half != deciding_one) {
      error += above_half ? -cost_up_to(start) : cost_up_to(start);
      deciding_one = above_half;
    }
    while (true) {
      const double stop = std::min(end, probability_.breaks[i + 1]);
      const Cubic truth = probability_.pieces[i].from(start - probability_.breaks[i]);
      squared += squared_distance(part, truth, stop - start);
      if (stop == end || i + 1 == probability_.pieces.size()) break;
      part = part.from(stop - start);
      start = stop;
      ++i;
    }
  });
  if (deciding_one) error += costs_.back();
  return {std::sqrt(std::max(squared, 0.0)), error};
}

}  // namespace lusi::study
