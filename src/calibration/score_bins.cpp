#include "calibration/score_bins.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "features/sort.h"

namespace lusi {

ScoreBins::ScoreBins(const Rows& cells, Index column, const Vector& targets,
                     const Vector& row_weights) {
  const Index n = cells.rows();
  std::vector<Keyed> sorted(n);
  for (Index i = 0; i < n; ++i) sorted[i] = {sort_key(cells(i, column)), i};
  sort_by_key(sorted);
  const bool uniform = row_weights.minCoeff() == row_weights.maxCoeff();
  const auto weight_at = [&](Index i) { return row_weights[uniform ? 0 : sorted[i].row]; };

  // A step can be placed to within about n^(-1/3) of the cases, so these bins hide nothing. They
  // narrow towards both ends, where rare events need the detail.
  const double total = row_weights.sum();
  const double count = std::clamp(std::ceil(12 * std::cbrt(total)), 48.0, 4096.0);
  const auto next_edge = [&](double below) {
    const double angle = std::acos(std::max(1 - 2 * below / total, -1.0));
    return total * (1 - std::cos(angle + std::numbers::pi / count)) / 2;
  };

  double below = 0;
  for (Index begin = 0, end = 0; begin < n; begin = end) {
    const double room = begin == 0 ? 0 : next_edge(below) - below;
    double weight = 0;
    double positive = 0;
    do {
      weight += weight_at(end);
      positive += weight_at(end) * targets[sorted[end].row];
      ++end;
    } while (end < n && (sorted[end].key == sorted[end - 1].key ||
                         (weight < room && sorted[end].key != sorted.back().key)));

    Index median = begin;
    for (double left = weight / 2 - weight_at(begin); left > 0 && median + 1 < end;) {
      left -= weight_at(++median);
    }
    scores.push_back(cells(sorted[median].row, column));
    weights.push_back(weight);
    positives.push_back(positive);
    below += weight;
  }
}

}  // namespace lusi
