#include "lusi/lusi_model.h"

#include <algorithm>

namespace lusi {

Matrix LusiModel::cell_values(const Rows& cells, const Execution& execution) const {
  Matrix f = expansion.evaluate(features.transform(cells, view, execution), execution);
  for (Index k = 0; k < f.size(); ++k) f(k) = offset + scale * f(k);
  return f;
}

Matrix LusiModel::values(const Table& table, const Execution& execution) const {
  return in_blocks(table, expansion.outputs(), execution,
                   [&](const Rows& cells, const Execution& e) { return cell_values(cells, e); });
}

Matrix LusiModel::truncate(const Matrix& values) const {
  const Index count = std::ssize(classes);
  Matrix result(values.rows(), std::max<Index>(count, 1));
  for (Index i = 0; i < values.rows(); ++i) {
    if (count == 0) {
      result(i, 0) = range.empty() ? values(i, 0) : std::clamp(values(i, 0), range[0], range[1]);
    } else if (count == 2) {
      result(i, 1) = std::clamp(values(i, 0), 0.0, 1.0);
      result(i, 0) = 1 - result(i, 1);
    } else {
      double total = 0;
      for (Index c = 0; c < count; ++c) total += result(i, c) = std::clamp(values(i, c), 0.0, 1.0);
      for (Index c = 0; c < count; ++c)
        result(i, c) = total == 0 ? 1.0 / count : result(i, c) / total;
    }
  }
  return result;
}

Matrix LusiModel::predict_cells(const Rows& cells, const Execution& execution) const {
  return truncate(cell_values(cells, execution));
}

Record LusiModel::state() const { return to_record(*this); }

void LusiModel::restore(const Record& state) {
  read_record(state, "state", *this);
  features.validate(columns, view == FeatureView::ranks);
  expansion.validate(features.dimension());
  require(expansion.outputs() == (classes.size() > 2 ? std::ssize(classes) : 1),
          "its functions do not match its classes");
  require(range.empty() || (range.size() == 2 && range[0] < range[1]), "its range is malformed");
}

}  // namespace lusi
