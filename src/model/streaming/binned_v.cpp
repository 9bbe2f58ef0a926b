#include "model/streaming/binned_v.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lusi::streaming {

BinnedV::BinnedV(const Sample& sample, const LusiOptions& options) {
  const Weighting w = Weighting::make(options.v_matrix, sample.v_points, sample.weights,
                                      sample.v_weight, sample.reference);
  if (w.is_diagonal()) return;
  has_identity_ = w.diagonal[0] > 0;
  const double factor = std::pow(w.scale[0] / sample.weights[0], 2);
  const Index features = sample.points.cols();
  const Index most = most_bins(features);
  const double full = sample.weights.sum() / most;

  for (Index k = 0; k < features; ++k) {
    const Indices rising(w.orders[k].rbegin(), w.orders[k].rend());
    const auto value = [&](std::size_t at) { return sample.points(rising[at], k); };
    std::vector<std::size_t> ends;  // of the runs of equal values
    for (std::size_t at = 1; at <= rising.size(); ++at) {
      if (at == rising.size() || value(at) > value(at - 1)) ends.push_back(at);
    }
    std::vector<double>& edges = edges_.emplace_back();
    std::vector<double>& steps = steps_.emplace_back();
    double weight = 0;
    double tail = 0;
    std::size_t at = 0;
    for (const std::size_t end : ends) {
      for (; at < end; ++at) {
        weight += sample.weights[rising[at]];
        tail += sample.weights[rising[at]] * w.tails(rising[at], k);
      }
      if (end < rising.size()) {
        if (weight < full * (1 - 1e-9) && std::ssize(ends) > most) continue;
        edges.push_back(std::midpoint(value(end - 1), value(end)));
      }
      steps.push_back(factor * tail / weight);
      if (steps.size() > 1) steps.end()[-2] = std::max(steps.end()[-2] - steps.back(), 0.0);
      weight = tail = 0;
    }
  }
}

Index BinnedV::most_bins(Index features) {
  return std::clamp<Index>(2048 / (features + 1), 16, 512);
}

Index BinnedV::bins() const {
  Index count = 0;
  for (const std::vector<double>& edges : edges_) count += std::ssize(edges);
  return count;
}

Matrix BinnedV::root(const Vector& total, const ConstView<>& bin_sums, Index one) const {
  Matrix root(total.size(), bins() + std::ssize(steps_));
  Index column = root.cols();
  Index bin = bins();
  for (auto steps = steps_.rbegin(); steps != steps_.rend(); ++steps) {
    Vector below = total;
    for (Index l = std::ssize(*steps) - 1; l >= 0; --l) {
      // Only the symmetric V goes with the identity, and it is centred.
      const double share = has_identity_ ? below[one] / total[one] : 0;
      root.col(--column) = std::sqrt((*steps)[l]) * (below - share * total);
      if (l > 0) below -= bin_sums.col(--bin);
    }
  }
  return root;
}

}  // namespace lusi::streaming
