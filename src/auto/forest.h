// Oblivious trees on binned columns: all nodes of one level ask the same question, so a row's leaf
// is a few comparisons of bytes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lusi/features.h"

namespace lusi::automatic {

using Bins = MatrixOf<std::uint8_t>;  // rows x binned columns

struct BinnedColumn {
  Index column = 0;
  // A number's bin is 1 + the count of cuts below it. Missing cells have bin 0 if training saw any.
  std::vector<double> cuts;
  std::uint8_t missing_bin = 0;
  // For a categorical column, the bin of each level. Rare and new levels share bin 0.
  std::vector<std::uint8_t> level_bins;
  int bins = 0;

  bool categorical() const { return !level_bins.empty(); }

  void fields(auto&& visit) {
    visit("column", column);
    visit("cuts", cuts);
    visit("missing_bin", missing_bin);
    visit("level_bins", level_bins);
    visit("bins", bins);
  }
};

struct Binning {
  std::vector<BinnedColumn> columns;

  // Takes the columns of `features`, and those that vary only in being missing.
  static Binning fit(const std::vector<Column>& schema, const Features& features,
                     const Rows& cells);

  Bins transform(const Rows& cells, const Execution& execution) const;

  // Throws InputError unless transform is safe on rows of these columns.
  void validate(const std::vector<Column>& schema) const;

  void fields(auto&& visit) { visit("columns", columns); }
};

// Is a row's bin above this one or, in a categorical column, equal to it?
struct Split {
  int column = 0;  // of the Binning
  std::uint8_t bin = 0;
};

// Sets bit `level` of each row's leaf to the answer.
void apply_split(const Bins& bins, const Binning& binning, Split split, int level,
                 std::uint8_t* leaves);

struct Forest {
  static constexpr int kMaxDepth = 8;

  // Tree after tree:
  std::vector<std::uint8_t> depths;
  std::vector<int> split_columns;
  std::vector<std::uint8_t> split_bins;
  std::vector<float> values;  // leaf by leaf, a value for each output

  Index trees() const { return std::ssize(depths); }
  void add_tree(std::span<const Split> splits, std::span<const float> leaf_values);
  void append(const Forest& other, double factor);
  void truncate(Index tree_count, Index outputs);
  // Removes from `binning` the columns that no tree asks about.
  void drop_unused_columns(Binning& binning);

  // The sum over the trees: rows x outputs.
  Matrix predict(const Bins& bins, const Binning& binning, Index outputs) const;
  // Each row's leaf in each tree: rows x trees.
  Bins leaves(const Bins& bins, const Binning& binning) const;

  // Throws InputError unless predict is safe.
  void validate(const Binning& binning, Index outputs) const;

  void fields(auto&& visit) {
    visit("depths", depths);
    visit("split_columns", split_columns);
    visit("split_bins", split_bins);
    visit("values", values);
  }
};

}  // namespace lusi::automatic
