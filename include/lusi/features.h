// Turns raw cells into the points that kernels and V-matrices work on.
#pragma once

#include <string>
#include <vector>

#include "lusi/execution.h"
#include "lusi/table.h"

namespace lusi {

enum class FeatureView {
  raw,       // numbers as given; indicators are 0 or 1
  standard,  // z-scores; indicators are 0 or 1 / 0.7
  ranks,     // mid-ranks, strictly inside (0, 1), interpolated and clamped for new values
};
inline std::vector<std::string> names(FeatureView) { return {"raw", "standard", "ranks"}; }

// The weighted distribution of one numeric column. Missing cells count as the median.
struct NumericCoding {
  Index column = 0;
  double median = 0;
  // z = (x / unit - mean) / deviation. The unit keeps squares of huge values finite.
  double unit = 1;
  double mean = 0;
  double deviation = 1;
  std::vector<double> values;  // distinct and ascending
  std::vector<double> ranks;   // their mid-ranks

  static NumericCoding fit(const Rows& cells, Index column, const Vector& weights);
  double rank(double value) const;
  // The least value whose mid-rank reaches `share`.
  double quantile(double share) const;

  void fields(auto&& visit) {
    visit("column", column);
    visit("median", median);
    visit("unit", unit);
    visit("mean", mean);
    visit("deviation", deviation);
    visit("values", values);
    visit("ranks", ranks);
  }
};

// One indicator for each level of a categorical column, with "missing" as one more level.
// Only the kMaxIndicators heaviest get one; the others, like new levels, switch none on.
struct CategoryCoding {
  static constexpr Index kMaxIndicators = 512;

  Index column = 0;
  Indices indicator_of;        // for each level and then for "missing": its indicator, or -1
  std::vector<double> shares;  // of the weight, for each indicator

  static CategoryCoding fit(const Rows& cells, Index column, Index levels, const Vector& weights);

  void fields(auto&& visit) {
    visit("column", column);
    visit("indicator_of", indicator_of);
    visit("shares", shares);
  }
};

// A point has the numeric features first, then the indicators.
struct Features {
  std::vector<NumericCoding> numeric;
  std::vector<CategoryCoding> categorical;

  // Constant columns say nothing and are dropped, unless the problem is to be taken as given.
  static Features fit(const std::vector<Column>& columns, const Rows& cells, const Vector& weights,
                      const Execution& execution, bool keep_constant = false);

  Index dimension() const;
  // The table column behind each feature.
  Indices source_columns() const;

  // `cells` are in terms of the columns given to fit (see Recoder).
  RowMatrix transform(const Rows& cells, FeatureView view, const Execution& execution) const;

  // Frees what only the view of ranks needs, which is most of the size.
  void forget_ranks();

  // Throws FormatError unless transform is safe on rows of these columns.
  void validate(const std::vector<Column>& columns, bool needs_ranks) const;

  void fields(auto&& visit) {
    visit("numeric", numeric);
    visit("categorical", categorical);
  }
};

}  // namespace lusi
