#include "auto/ensemble.h"

#include <cmath>

#include "lusi/errors.h"
#include "lusi/limits.h"

namespace lusi::automatic {

Matrix Ensemble::logits(const Rows& queries, const Execution& execution) const {
  Matrix sum(queries.rows(), bias.size());
  execution.sized_for(1e5 * queries.rows())
      .parallel_blocks(queries.rows(), 1024, [&](Index begin, Index size) {
        const Rows block = queries.middleRows(begin, size);
        Matrix part = forest.predict(binning.transform(block), binning, bias.size());
        if (cells.rows() > 0) {
          const Views points = coding.transform(block, execution);
          const Indices all = all_rows(size);
          for (const LocalKernel& kernel : kernels) kernel.add(views, points, all, part, execution);
          if (neighbours) neighbours->add(views, points, part, execution);
        }
        for (Index c = 0; c < bias.size(); ++c) {
          for (Index i = 0; i < size; ++i) sum(begin + i, c) = part(i, c) + bias[c];
        }
      });
  return sum;
}

void Ensemble::restore(const std::vector<Column>& columns, Index classes) {
  require(classes >= 2 && bias.size() == (classes == 2 ? 1 : classes),
          "its logits do not match its classes");
  binning.validate(columns);
  forest.validate(binning, bias.size());
  coding.validate(columns);
  require(cells.rows() == 0 || cells.cols() == std::ssize(columns),
          "its training rows do not match its columns");
  for (const CategoryCoding& category : coding.features.categorical) {
    const auto levels = static_cast<double>(columns[category.column].levels->size());
    for (Index i = 0; i < cells.rows(); ++i) {
      const double cell = cells(i, category.column);
      require(std::isnan(cell) || cell == kNewLevel || (cell >= 0 && cell < levels),
              "a training row holds an unknown level");
    }
  }
  require_memory(12.0 * cells.rows() * coding.features.dimension(), default_memory_bytes(),
                 "the model's training rows", "load it on a larger machine");
  if (cells.rows() > 0) views = coding.transform(cells, Execution());
  for (const LocalKernel& kernel : kernels) kernel.validate(views, bias.size());
  if (neighbours) neighbours->validate(views, classes);
}

}  // namespace lusi::automatic
