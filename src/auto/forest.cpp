#include "auto/forest.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lusi/errors.h"

namespace lusi::automatic {
namespace {

constexpr int kMaxBins = 256;

std::uint8_t bin_of_number(const std::vector<double>& cuts, double value) {
  if (cuts.empty()) return 1;
  std::size_t low = 0;  // a search without branches, since they could not be predicted
  for (std::size_t size = cuts.size(); size > 1; size -= size / 2) {
    low += cuts[low + size / 2] < value ? size / 2 : 0;
  }
  return static_cast<std::uint8_t>(1 + low + (cuts[low] < value ? 1 : 0));
}

// Bins of about equal weight. A heavy value, such as the zeros of a sparse column, counts for no
// more than a few bins, which leaves the others to the rest.
std::vector<double> choose_cuts(const NumericCoding& coding) {
  constexpr double kCuts = kMaxBins - 2;
  const std::size_t gaps = coding.values.size() - 1;
  const auto step = [&](std::size_t k) {
    return gaps <= kCuts ? 1 : std::min(coding.ranks[k + 1] - coding.ranks[k], 2 / kCuts);
  };
  double total = 0;
  for (std::size_t k = 0; k < gaps; ++k) total += step(k);
  std::vector<double> cuts;
  double passed = 0;
  for (std::size_t k = 0; k < gaps && cuts.size() < kCuts; ++k) {
    passed += step(k);
    if (passed * kCuts < (cuts.size() + 0.5) * total) continue;
    // Just off the middle, where a new value could fall either way by the rounding of its units.
    const double cut = 0.499999 * coding.values[k] + 0.500001 * coding.values[k + 1];
    cuts.push_back(cut < coding.values[k + 1] ? std::max(cut, coding.values[k]) : coding.values[k]);
  }
  return cuts;
}

BinnedColumn bin_category(const CategoryCoding& coding) {
  Indices order(coding.shares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index k) { return coding.shares[k]; });
  const auto kept = static_cast<int>(std::min<Index>(std::ssize(order), kMaxBins - 1));
  std::vector<std::uint8_t> bin_of_indicator(order.size(), 0);
  for (int k = 0; k < kept; ++k) bin_of_indicator[order[k]] = static_cast<std::uint8_t>(k + 1);
  BinnedColumn binned{coding.column, {}, 0, {}, kept + 1};
  for (const Index on : coding.indicator_of) {
    binned.level_bins.push_back(on < 0 ? 0 : bin_of_indicator[on]);
  }
  binned.missing_bin = binned.level_bins.back();
  return binned;
}

// Calls visit(tree, leaves) with the leaf of every row.
template <typename Visitor>
void route(const Forest& forest, const Bins& bins, const Binning& binning, const Visitor& visit) {
  std::vector<std::uint8_t> leaves(bins.rows());
  std::size_t split = 0;
  for (Index tree = 0; tree < forest.trees(); ++tree) {
    std::ranges::fill(leaves, 0);
    for (int level = 0; level < forest.depths[tree]; ++level, ++split) {
      apply_split(bins, binning, {forest.split_columns[split], forest.split_bins[split]}, level,
                  leaves.data());
    }
    visit(tree, leaves);
  }
}

}  // namespace

Binning Binning::fit(const std::vector<Column>& schema, const Features& features,
                     const Rows& cells) {
  Indices missing(cells.cols(), 0);
  for (Index i = 0; i < cells.rows(); ++i) {
    for (Index j = 0; j < cells.cols(); ++j) missing[j] += std::isnan(cells(i, j)) ? 1 : 0;
  }
  Binning binning;
  for (const NumericCoding& coding : features.numeric) {
    BinnedColumn& binned =
        binning.columns.emplace_back(BinnedColumn{coding.column, choose_cuts(coding)});
    binned.bins = static_cast<int>(binned.cuts.size()) + 2;
    if (missing[coding.column] == 0) binned.missing_bin = bin_of_number(binned.cuts, coding.median);
    missing[coding.column] = 0;
  }
  for (const CategoryCoding& coding : features.categorical) {
    binning.columns.push_back(bin_category(coding));
  }
  for (Index j = 0; j < cells.cols(); ++j) {
    if (!schema[j].levels && missing[j] > 0 && missing[j] < cells.rows()) {
      binning.columns.push_back({j, {}, 0, {}, 2});
    }
  }
  return binning;
}

Bins Binning::transform(const Rows& cells, const Execution& execution) const {
  constexpr Index kBlock = 256;  // rows that stay in the cache while their columns are read
  Bins bins(cells.rows(), std::ssize(columns));
  execution.sized_for(30.0 * bins.size())
      .parallel_blocks(cells.rows(), kBlock, [&](Index begin, Index size) {
        for (Index k = 0; k < bins.cols(); ++k) {
          const BinnedColumn& binned = columns[k];
          for (Index i = begin; i < begin + size; ++i) {
            const double cell = cells(i, binned.column);
            if (std::isnan(cell)) {
              bins(i, k) = binned.missing_bin;
            } else if (binned.categorical()) {
              bins(i, k) = cell == kNewLevel ? 0 : binned.level_bins[static_cast<Index>(cell)];
            } else {
              bins(i, k) = bin_of_number(binned.cuts, cell);
            }
          }
        }
      });
  return bins;
}

void Binning::validate(const std::vector<Column>& schema) const {
  for (const BinnedColumn& binned : columns) {
    require(binned.column >= 0 && binned.column < std::ssize(schema) &&
                (!binned.categorical() ||
                 (schema[binned.column].levels &&
                  binned.level_bins.size() == schema[binned.column].levels->size() + 1)),
            "its bins do not match its columns");
  }
}

void apply_split(const Bins& bins, const Binning& binning, Split split, int level,
                 std::uint8_t* leaves) {
  const std::uint8_t* column = bins.data() + split.column * bins.rows();
  const Index n = bins.rows();
  const auto bit = static_cast<std::uint8_t>(1 << level);
  const std::uint8_t bin = split.bin;
  if (binning.columns[split.column].categorical()) {
    for (Index i = 0; i < n; ++i) leaves[i] |= column[i] == bin ? bit : 0;
  } else {
    for (Index i = 0; i < n; ++i) leaves[i] |= column[i] > bin ? bit : 0;
  }
}

void Forest::add_tree(std::span<const Split> splits, std::span<const float> leaf_values) {
  depths.push_back(static_cast<std::uint8_t>(splits.size()));
  for (const Split split : splits) {
    split_columns.push_back(split.column);
    split_bins.push_back(split.bin);
  }
  values.insert(values.end(), leaf_values.begin(), leaf_values.end());
}

void Forest::append(const Forest& other, double factor) {
  depths.insert(depths.end(), other.depths.begin(), other.depths.end());
  split_columns.insert(split_columns.end(), other.split_columns.begin(), other.split_columns.end());
  split_bins.insert(split_bins.end(), other.split_bins.begin(), other.split_bins.end());
  for (const float value : other.values) values.push_back(static_cast<float>(value * factor));
}

void Forest::truncate(Index tree_count, Index outputs) {
  depths.resize(tree_count);
  Index splits = 0;
  Index leaf_count = 0;
  for (const int depth : depths) {
    splits += depth;
    leaf_count += Index{1} << depth;
  }
  split_columns.resize(splits);
  split_bins.resize(splits);
  values.resize(leaf_count * outputs);
}

void Forest::drop_unused_columns(Binning& binning) {
  std::vector<int> renumbered(binning.columns.size(), -1);
  Binning used;
  for (int& column : split_columns) {
    if (renumbered[column] < 0) {
      renumbered[column] = static_cast<int>(used.columns.size());
      used.columns.push_back(std::move(binning.columns[column]));
    }
    column = renumbered[column];
  }
  binning = std::move(used);
}

Matrix Forest::predict(const Bins& bins, const Binning& binning, Index outputs) const {
  RowMatrix sums = RowMatrix::Zero(bins.rows(), outputs);
  const float* tree_values = values.data();
  route(*this, bins, binning, [&](Index tree, const std::vector<std::uint8_t>& leaf_of) {
    double* sum = sums.data();
    if (outputs == 1) {
      for (const std::uint8_t leaf : leaf_of) *sum++ += tree_values[leaf];
    } else {
      for (const std::uint8_t leaf : leaf_of) {
        for (Index c = 0; c < outputs; ++c) sum[c] += tree_values[leaf * outputs + c];
        sum += outputs;
      }
    }
    tree_values += outputs << depths[tree];
  });
  return sums;
}

Bins Forest::leaves(const Bins& bins, const Binning& binning) const {
  Bins found(bins.rows(), trees());
  route(*this, bins, binning, [&](Index tree, const std::vector<std::uint8_t>& leaf_of) {
    std::ranges::copy(leaf_of, found.data() + tree * found.rows());
  });
  return found;
}

void Forest::validate(const Binning& binning, Index outputs) const {
  Index splits = 0;
  Index leaf_count = 0;
  for (const int depth : depths) {
    require(depth <= kMaxDepth, "a tree is too deep");
    splits += depth;
    leaf_count += Index{1} << depth;
  }
  const auto binned = [&](int column) {
    return column >= 0 && column < std::ssize(binning.columns);
  };
  require(std::ssize(split_columns) == splits && std::ssize(split_bins) == splits &&
              std::ssize(values) == leaf_count * outputs &&
              std::ranges::all_of(split_columns, binned),
          "its trees are not whole");
}

}  // namespace lusi::automatic
