// The three ways in which the kernel members look at a row.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "lusi/features.h"

namespace lusi::automatic {

enum class RowView {
  standard,  // z-scores, squashed so that no outlier is further out than 4
  ranks,     // standardised mid-ranks
  whitened,  // the z-scores without their correlations, so that small contrasts count
};
inline std::vector<std::string> names(RowView) { return {"standard", "ranks", "whitened"}; }

// Single precision halves the memory, and rounds away the traces of the columns' units.
using Points = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Views {
  std::array<Points, 3> points;

  const Points& operator[](RowView view) const { return points[static_cast<int>(view)]; }
};

// The listed rows. If there are scales, column j is multiplied by scales[j], or left out for 0.
RowMatrix gather(const Points& points, const Indices& rows, const Vector& scales = {});

struct ViewCoding {
  Features features;
  Vector rank_scales;  // for each numeric feature
  Matrix whitening;    // empty if there are too many features to whiten

  static ViewCoding fit(Features features, const Rows& cells, const Vector& weights,
                        const Execution& execution);

  Views transform(const Rows& cells, const Execution& execution) const;

  // Throws InputError unless transform is safe on rows of these columns.
  void validate(const std::vector<Column>& columns) const;

  void fields(auto&& visit) {
    visit("features", features);
    visit("rank_scales", rank_scales);
    visit("whitening", whitening);
  }
};

}  // namespace lusi::automatic
