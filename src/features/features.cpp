#include "lusi/features.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "features/sort.h"
#include "lusi/errors.h"

namespace lusi {
namespace {

// Two rows that differ in a category are then about as far apart as two z-scores of 1 and -1.
constexpr double kIndicatorScale = 1 / 0.7;
// Far enough for every kernel to have reached its limit, and near enough to square.
constexpr double kLargestZ = 1e100;

double code_number(const NumericCoding& coding, double cell, FeatureView view) {
  const double value = std::isnan(cell) ? coding.median : cell;
  if (view == FeatureView::raw) return value;
  if (view == FeatureView::ranks) return coding.rank(value);
  return std::clamp((value / coding.unit - coding.mean) / coding.deviation, -kLargestZ, kLargestZ);
}

void code_category(const CategoryCoding& coding, double cell, FeatureView view, double* point) {
  const bool ranks = view == FeatureView::ranks;
  for (std::size_t k = 0; k < coding.shares.size(); ++k) {
    point[k] = ranks ? (1 - coding.shares[k]) / 2 : 0;
  }
  if (cell == kNewLevel) return;
  const Index on =
      std::isnan(cell) ? coding.indicator_of.back() : coding.indicator_of[static_cast<Index>(cell)];
  if (on >= 0) point[on] += ranks ? 0.5 : view == FeatureView::raw ? 1 : kIndicatorScale;
}

}  // namespace

NumericCoding NumericCoding::fit(const Rows& cells, Index column, const Vector& weights) {
  NumericCoding coding;
  coding.column = column;
  std::vector<double>& values = coding.values;
  std::vector<double>& mass = coding.ranks;  // becomes the ranks at the end
  double observed = 0;
  double missing = 0;
  for (const Index i : sorted_rows(cells, column)) {
    const double cell = cells(i, column);
    (std::isnan(cell) ? missing : observed) += weights[i];
    if (std::isnan(cell)) continue;
    if (values.empty() || cell != values.back()) {
      values.push_back(cell);
      mass.push_back(0);
    }
    mass.back() += weights[i];
  }
  if (values.empty()) return coding;

  // When the weight splits evenly between two values the median is halfway, as usual.
  std::size_t middle = 0;
  double below = mass[0];
  while (below < observed * (0.5 - 1e-12)) below += mass[++middle];
  coding.median = values[middle];
  if (below < observed * (0.5 + 1e-12))
    coding.median = std::midpoint(values[middle], values[middle + 1]);
  if (missing > 0 && coding.median != values[middle]) {
    values.insert(values.begin() + ++middle, coding.median);
    mass.insert(mass.begin() + middle, 0);
  }
  mass[middle] += missing;

  const double total = observed + missing;
  const double largest = std::max(-values.front(), values.back());
  coding.unit = largest > 0 ? std::ldexp(1.0, std::ilogb(largest)) : 1;
  double variance = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    coding.mean += mass[k] / total * (values[k] / coding.unit);
  }
  below = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double share = mass[k] / total;
    const double gap = values[k] / coding.unit - coding.mean;
    variance += share * gap * gap;
    below += mass[k];
    coding.ranks[k] = (below - mass[k] / 2) / total;
  }
  if (values.size() > 1 && variance > 0) coding.deviation = std::sqrt(variance);
  return coding;
}

double NumericCoding::rank(double value) const {
  if (!(value > values.front())) return ranks.front();
  if (value >= values.back()) return ranks.back();
  std::size_t low = 0;  // a search without branches, since they could not be predicted
  for (std::size_t size = values.size() - 1; size > 1; size -= size / 2) {
    low += values[low + size / 2] <= value ? size / 2 : 0;
  }
  if (value == values[low]) return ranks[low];
  const double start = values[low] / unit;
  const double along = (value / unit - start) / (values[low + 1] / unit - start);
  return ranks[low] + (along > 0 ? along : 0) * (ranks[low + 1] - ranks[low]);
}

double NumericCoding::quantile(double share) const {
  return values[std::lower_bound(ranks.begin(), ranks.end() - 1, share) - ranks.begin()];
}

CategoryCoding CategoryCoding::fit(const Rows& cells, Index column, Index levels,
                                   const Vector& weights) {
  std::vector<double> mass(levels + 1, 0.0);
  for (Index i = 0; i < cells.rows(); ++i) {
    const double cell = cells(i, column);
    if (cell != kNewLevel) mass[std::isnan(cell) ? levels : static_cast<Index>(cell)] += weights[i];
  }
  // Levels of equal weight stay or go together, so their names do not matter.
  double too_light = 0;
  if (levels >= kMaxIndicators) {
    std::vector<double> sorted = mass;
    std::ranges::nth_element(sorted, sorted.begin() + kMaxIndicators, std::greater());
    too_light = sorted[kMaxIndicators];
  }
  CategoryCoding coding{column, Indices(levels + 1, -1), {}};
  const double total = weights.sum();
  for (Index k = 0; k <= levels; ++k) {
    if (mass[k] <= too_light) continue;
    coding.indicator_of[k] = std::ssize(coding.shares);
    coding.shares.push_back(mass[k] / total);
  }
  return coding;
}

Features Features::fit(const std::vector<Column>& columns, const Rows& cells, const Vector& weights,
                       const Execution& execution, bool keep_constant) {
  Features features;
  for (Index j = 0; j < cells.cols(); ++j) {
    if (!columns[j].levels) {
      features.numeric.emplace_back().column = j;
      continue;
    }
    auto coding = CategoryCoding::fit(cells, j, std::ssize(*columns[j].levels), weights);
    const bool varies =
        coding.shares.size() > 1 || (!coding.shares.empty() && coding.shares[0] < 1 - 1e-12);
    if (varies) features.categorical.push_back(std::move(coding));
  }
  execution.sized_for(200.0 * cells.size())
      .parallel_for(std::ssize(features.numeric), [&](Index k) {
        features.numeric[k] = NumericCoding::fit(cells, features.numeric[k].column, weights);
      });
  std::erase_if(features.numeric, [&](const NumericCoding& coding) {
    return coding.values.size() < (keep_constant ? 1 : 2);
  });
  return features;
}

Index Features::dimension() const {
  Index count = std::ssize(numeric);
  for (const CategoryCoding& coding : categorical) count += std::ssize(coding.shares);
  return count;
}

Indices Features::source_columns() const {
  Indices sources;
  for (const NumericCoding& coding : numeric) sources.push_back(coding.column);
  for (const CategoryCoding& coding : categorical) {
    sources.insert(sources.end(), coding.shares.size(), coding.column);
  }
  return sources;
}

RowMatrix Features::transform(const Rows& cells, FeatureView view,
                              const Execution& execution) const {
  RowMatrix points(cells.rows(), dimension());
  const double work = (view == FeatureView::ranks ? 100.0 : 10.0) * points.size();
  const Index block = std::clamp<Index>(65536 / (points.cols() + 1), 32, 1024);
  execution.sized_for(work).parallel_blocks(cells.rows(), block, [&](Index begin, Index size) {
    Index k = 0;
    for (const NumericCoding& coding : numeric) {
      for (Index i = begin; i < begin + size; ++i) {
        points(i, k) = code_number(coding, cells(i, coding.column), view);
      }
      ++k;
    }
    for (const CategoryCoding& coding : categorical) {
      for (Index i = begin; i < begin + size; ++i) {
        code_category(coding, cells(i, coding.column), view, &points(i, k));
      }
      k += std::ssize(coding.shares);
    }
  });
  return points;
}

void Features::forget_ranks() {
  for (NumericCoding& coding : numeric) {
    coding.values = std::vector<double>();
    coding.ranks = std::vector<double>();
  }
}

void Features::validate(const std::vector<Column>& columns, bool needs_ranks) const {
  const auto check = [](bool holds) {
    require<FormatError>(holds, "the model's features do not match its columns");
  };
  const auto exists = [&](Index column) { return column >= 0 && column < std::ssize(columns); };
  for (const NumericCoding& coding : numeric) {
    check(exists(coding.column) && coding.values.size() == coding.ranks.size());
    check(!needs_ranks || !coding.values.empty());
  }
  for (const CategoryCoding& coding : categorical) {
    check(exists(coding.column) && columns[coding.column].levels && !coding.shares.empty());
    check(coding.indicator_of.size() == columns[coding.column].levels->size() + 1);
    for (const Index on : coding.indicator_of) check(on < std::ssize(coding.shares));
  }
}

}  // namespace lusi
