#include "auto/ensemble.h"

#include <algorithm>
#include <cmath>

#include "lusi/errors.h"
#include "lusi/limits.h"

namespace lusi::automatic {
namespace {

// Adds the members that refer to training rows.
void add_local_members(const Ensemble& ensemble, const Rows& cells, Matrix& sum,
                       const Execution& execution) {
  const Views views = ensemble.coding.transform(cells, execution);
  const std::vector<Indices> routed = ensemble.partition.route(views[RowView::ranks]);
  for (Index r = 0; r < std::ssize(routed); ++r) {
    if (routed[r].empty()) continue;
    const Queries queries{ensemble.views, r, ensemble.partition.regions[r].rows, views, routed[r]};
    Matrix local = Matrix::Zero(std::ssize(routed[r]), sum.cols());
    for (const LocalKernel& kernel : ensemble.kernels) local += kernel.scores(queries, execution);
    for (const Spans& spans : ensemble.spans) local += spans.scores(queries, sum.cols(), execution);
    if (ensemble.neighbours) {
      local += ensemble.neighbours->scores(queries, ensemble.labels, sum.cols(), execution);
    }
    for (Index c = 0; c < sum.cols(); ++c) {
      for (Index i = 0; i < local.rows(); ++i) sum(routed[r][i], c) += local(i, c);
    }
  }
}

void validate_rows(const Ensemble& ensemble, const std::vector<Column>& columns, Index classes) {
  const RowMatrix& cells = ensemble.cells;
  const auto known = [&](int label) { return label >= 0 && label < classes; };
  require(cells.cols() == std::ssize(columns) && cells.rows() == std::ssize(ensemble.labels) &&
              std::ranges::all_of(ensemble.labels, known),
          "its training rows do not match its columns and classes");
  for (const CategoryCoding& category : ensemble.coding.features.categorical) {
    const auto levels = static_cast<double>(columns[category.column].levels->size());
    for (Index i = 0; i < cells.rows(); ++i) {
      const double cell = cells(i, category.column);
      require(std::isnan(cell) || cell == kNewLevel || (cell >= 0 && cell < levels),
              "a training row holds an unknown level");
    }
  }
  const double bytes = 16.0 * cells.rows() * ensemble.coding.features.dimension() +
                       (4.0 * kRegionRows * kRegionRows + 64.0 * classes) * ensemble.spans.size() *
                           ensemble.partition.regions.size();
  require_memory(bytes, default_memory_bytes(), "the model's training rows",
                 "load it on a larger machine");
}

}  // namespace

Matrix Ensemble::logits(const Rows& queries, const Execution& execution) const {
  Matrix sum(queries.rows(), bias.size());
  execution.sized_for(1e5 * queries.rows())
      .parallel_blocks(queries.rows(), 1024, [&](Index begin, Index size) {
        const Rows block = queries.middleRows(begin, size);
        Matrix part = forest.predict(binning.transform(block, execution), binning, bias.size());
        for (const LevelEffects& effects : level_effects) effects.add(block, part);
        if (needs_rows()) add_local_members(*this, block, part, execution);
        for (Index c = 0; c < bias.size(); ++c) {
          for (Index i = 0; i < size; ++i) sum(begin + i, c) = part(i, c) + bias[c];
        }
      });
  return sum;
}

void Ensemble::drop_unused() {
  forest.drop_unused_columns(binning);
  if (needs_rows()) return;
  coding = {};
  cells = {};
  labels = {};
  views = {};
  partition = {};
}

void Ensemble::restore(const std::vector<Column>& columns, Index classes) {
  require(classes >= 2 && bias.size() == (classes == 2 ? 1 : classes),
          "its logits do not match its classes");
  binning.validate(columns);
  forest.validate(binning, bias.size());
  for (const LevelEffects& effects : level_effects) effects.validate(columns, bias.size());
  if (!needs_rows()) return;
  coding.validate(columns);
  validate_rows(*this, columns, classes);
  const Execution execution;
  views = coding.transform(cells, execution);
  partition.validate(views[RowView::ranks]);
  for (const LocalKernel& kernel : kernels) kernel.validate(views, partition, bias.size());
  for (Spans& member : spans) member.restore(views, partition, labels, classes, execution);
  if (neighbours) neighbours->validate();
}

}  // namespace lusi::automatic
