// Gauss-Legendre on parts that are halved until the polynomial through a part's nodes also meets
// the integrand at its two ends. Comparing two open rules would overlook a jump close to an end.
#include "theory/expectation.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "lusi/distributions.h"
#include "lusi/errors.h"
#include "lusi/quadrature.h"

namespace lusi::theory {
namespace {

constexpr int kNodes = 8;
constexpr int kProbes = kNodes + 2;  // the nodes, then the ends
constexpr double kInset = 1e-10;     // of the ends, where f may be singular
constexpr int kFirstParts = 256;     // in each half of the range
constexpr int kMaxDepth = 60;
constexpr Index kMaxParts = 200'000;  // at one depth
constexpr double kTolerance = 1e-13;  // of one part, relative to the integral
constexpr double kWorstError = 1e-5;  // of all parts that cannot be halved again

// Each half of the range is measured from its outer end, at the share t = v^p / 2 of the range for
// v in (0, 1]. With p = 1 / min(shape, 1), v's density is bounded where x's is not.
struct Part {
  bool upper;
  double from;  // in v
};

struct Place {
  double x;
  double density;  // of v
};

Place place_of(const KnownDistribution& d, double log_beta, bool upper, double v) {
  const double range = upper ? d.low - d.high : d.high - d.low;
  const double end = upper ? d.high : d.low;
  if (d.uniform()) return {end + range * v / 2, 0.5};
  const auto [near, far] =
      upper ? std::pair(d.shape_b, d.shape_a) : std::pair(d.shape_a, d.shape_b);
  const double p = 1 / std::min(near, 1.0);
  const double log_t = p * std::log(v) - std::numbers::ln2;
  const double t = std::exp(log_t);
  return {end + range * t, p / v * std::exp(near * log_t + (far - 1) * std::log1p(-t) - log_beta)};
}

// Lagrange's weights for the value at kInset; reversed, they give that at the other end.
Vector extrapolation(const std::vector<double>& nodes) {
  Vector weights = Vector::Ones(kNodes);
  for (int i = 0; i < kNodes; ++i) {
    for (int j = 0; j < kNodes; ++j) {
      if (j != i) weights[i] *= (kInset - nodes[j]) / (nodes[i] - nodes[j]);
    }
  }
  return weights;
}

}  // namespace

ExpectationRule expectation_rule(const KnownDistribution& d, const Curve& f) {
  auto [probes, unit_weights] = gauss_legendre(kNodes, 0, 1);
  const Vector to_end = extrapolation(probes);
  probes.insert(probes.end(), {kInset, 1 - kInset});
  const double log_beta = lusi::log_beta(d.shape_a, d.shape_b);

  double width = 1.0 / kFirstParts;
  std::vector<Part> parts(2 * kFirstParts);
  for (int k = 0; k < 2 * kFirstParts; ++k) parts[k] = {k % 2 == 1, (k >> 1) * width};
  std::vector<double> nodes;
  std::vector<double> weights;
  double integral = 0;  // a first estimate
  double unsettled = 0;
  for (int depth = 0; !parts.empty(); ++depth, width /= 2) {
    Vector x(std::ssize(parts) * kProbes);
    Vector masses(x.size());
    for (Index i = 0; i < x.size(); ++i) {
      const auto [upper, from] = parts[i / kProbes];
      const Place place = place_of(d, log_beta, upper, from + width * probes[i % kProbes]);
      x[i] = place.x;
      masses[i] = place.density * width;
    }
    const Vector values = f(x).cwiseProduct(masses);
    if (depth == 0) integral = values.sum() / kProbes;
    const bool last = depth == kMaxDepth || 2 * std::ssize(parts) > kMaxParts;
    std::vector<Part> halves;
    for (Index k = 0; k < std::ssize(parts); ++k) {
      const auto own = values.segment(k * kProbes, kProbes);
      const double error = std::abs(own.head(kNodes).dot(to_end) - own[kNodes]) +
                           std::abs(own.head(kNodes).dot(to_end.reverse()) - own[kNodes + 1]);
      if (error > kTolerance * integral && !last) {
        halves.insert(halves.end(), {parts[k], {parts[k].upper, parts[k].from + width / 2}});
        continue;
      }
      unsettled += error;
      for (int i = 0; i < kNodes; ++i) {
        nodes.push_back(x[k * kProbes + i]);
        weights.push_back(masses[k * kProbes + i] * unit_weights[i]);
      }
    }
    parts = std::move(halves);
  }
  require(unsettled <= kWorstError * integral,
          "the risk cannot be integrated: it is infinite, or a function is random or too rough");
  return {Eigen::Map<Vector>(nodes.data(), std::ssize(nodes)),
          Eigen::Map<Vector>(weights.data(), std::ssize(weights))};
}

}  // namespace lusi::theory
