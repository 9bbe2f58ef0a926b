#include "model/sample.h"

#include <algorithm>
#include <cmath>

#include "lusi/errors.h"
#include "lusi/folds.h"
#include "lusi/limits.h"

namespace lusi {
namespace {

void check_precomputed(const TrainingSet& set) {
  require(
      set.cells.allFinite() &&
          std::ranges::none_of(set.columns, [](const Column& c) { return c.levels.has_value(); }),
      "a precomputed kernel must be a matrix of numbers, with none missing");
  const double tolerance = 1e-5 * set.cells.cwiseAbs().maxCoeff();
  for (Index i = 0; i < set.rows(); ++i) {
    for (Index j = 0; j < i; ++j) {
      const double gap = set.cells(i, set.source_rows[j]) - set.cells(j, set.source_rows[i]);
      require(std::abs(gap) <= tolerance, "the precomputed kernel is not symmetric, in rows ",
              set.source_rows[j] + 1, " and ", set.source_rows[i] + 1);
    }
  }
}

// A precomputed kernel's columns pass as they are; only those of the training rows matter.
Features pass_through(const TrainingSet& set) {
  Features features;
  for (const Index row : set.source_rows) features.numeric.push_back({row, kMissing});
  return features;
}

// Without scaling the data must already lie where the kernel and V are defined.
void check_domain(const TrainingSet& set, const Features& features, const LusiOptions& options) {
  const bool cube = options.v_matrix == VMatrix::product || options.v_matrix == VMatrix::additive;
  for (const NumericCoding& coding : features.numeric) {
    const std::string& name = set.columns[coding.column].name;
    const double low = coding.values.front();
    const double high = coding.values.back();
    require(!cube || (low >= 0 && high <= 1),
            "this V-matrix needs values from 0 to 1, but column '", name, "' runs from ", low,
            " to ", high, "; use scaling=\"auto\"");
    require(options.kernel != KernelKind::ink || low >= 0,
            "the ink kernel needs values of 0 or more, but column '", name, "' goes down to ", low,
            "; use scaling=\"auto\"");
    require(std::max(-low, high) < 1e140, "column '", name, "' reaches ", std::max(-low, high),
            ", which overflows the kernel; use scaling=\"auto\"");
  }
}

void set_v_points(Sample& sample, const TrainingSet& set, const Coding& coding,
                  const LusiOptions& options, const Execution& execution) {
  if (options.v_matrix == VMatrix::identity) return;
  const bool by_order =
      options.v_matrix == VMatrix::symmetric || options.v_matrix == VMatrix::empirical;
  const FeatureView view = by_order || !options.scaling ? FeatureView::raw : FeatureView::ranks;
  sample.v_points =
      view == coding.view || options.v_matrix == VMatrix::symmetric
          ? sample.points
          : coding.features.transform(take_rows(set.cells, coding.first), view, execution);
  if (options.reference) {
    const RowMatrix cells =
        Recoder(*options.reference, set.columns).read(0, options.reference->rows());
    sample.reference = coding.features.transform(cells, view, execution);
  }
}

template <typename Source>
Source take_if_any(const Source& source, const Indices& rows) {
  return source.rows() > 0 ? take_rows(source, rows) : source;
}

}  // namespace

Sample make_sample(const TrainingSet& set, const Matrix& outputs, const LusiOptions& options,
                   Coding& coding, const Execution& execution) {
  const bool precomputed = options.kernel == KernelKind::precomputed;
  if (precomputed) {
    check_precomputed(set);
    coding.features = pass_through(set);
  } else {
    coding.features =
        Features::fit(set.columns, set.cells, set.weights, execution, !options.scaling);
    if (!options.scaling) check_domain(set, coding.features, options);
    if (options.scaling) {
      coding.view = options.kernel == KernelKind::ink ? FeatureView::ranks : FeatureView::standard;
    }
    require_memory(16.0 * set.rows() * coding.features.dimension(), options.budget_bytes(),
                   "coding the columns", "leave out columns with many categories");
  }
  const RowMatrix points = coding.features.transform(set.cells, coding.view, execution);
  MergedRows merged(points, outputs, set.weights);
  coding.merged_of = std::move(merged.merged_of);
  coding.first = std::move(merged.first);

  Sample sample;
  sample.v_weight = options.v_weight.value_or(sample.v_weight);
  sample.weights = std::move(merged.weights);
  sample.outputs = std::move(merged.outputs);
  sample.scatter = Vector::Zero(sample.rows());
  for (Index i = 0; i < set.rows() && sample.rows() < set.rows(); ++i) {
    const Index u = coding.merged_of[i];
    sample.scatter[u] += set.weights[i] * (outputs.row(i) - sample.outputs.row(u)).squaredNorm();
  }
  if (precomputed) {
    sample.gram.resize(sample.rows(), sample.rows());
    for (Index j = 0; j < sample.rows(); ++j) {
      for (Index i = 0; i < sample.rows(); ++i) {
        sample.gram(i, j) =
            (points(coding.first[i], coding.first[j]) + points(coding.first[j], coding.first[i])) /
            2;
      }
    }
  } else {
    sample.points = take_rows(points, coding.first);
    set_v_points(sample, set, coding, options, execution);
  }
  return sample;
}

void assign_groups(Sample& sample, const TrainingSet& set, const Matrix& outputs,
                   const Coding& coding, bool by_folds) {
  constexpr Index kLargestBlock = 200;
  if (set.groups.empty()) return;
  const std::vector<std::uint64_t> keys(coding.merged_of.begin(), coding.merged_of.end());
  const auto units = leave_out_units(keys, {set.targets.data(), keys.size()}, set.groups);
  const Index count = std::ranges::max(units) + 1;
  require(count > 1,
          "all rows are in one group, or in groups that share identical rows, so none "
          "can be left out for tuning; give more groups, or fix the regularization and bandwidth");

  sample.units.assign(sample.rows(), 0);
  Indices sizes(count, 0);
  for (Index u = 0; u < sample.rows(); ++u) ++sizes[sample.units[u] = units[coding.first[u]]];
  by_folds = by_folds || std::ranges::max(sizes) > kLargestBlock;
  for (Index i = 0; i < set.rows(); ++i)
    by_folds = by_folds || units[i] != sample.units[coding.merged_of[i]];
  if (!by_folds) return;

  const int folds = count <= 10 ? static_cast<int>(count) : 5;
  std::vector<int> strata(set.rows(), 0);
  for (Index i = 0; i < set.rows() && !set.classes.empty(); ++i)
    strata[i] = static_cast<int>(set.targets[i]);
  const std::vector<int> fold_of =
      assign_folds(units, strata, {set.weights.data(), keys.size()}, folds, 0);
  sample.fold_weights = Matrix::Zero(sample.rows(), folds);
  sample.fold_sums.assign(folds, Matrix::Zero(sample.rows(), outputs.cols()));
  for (Index i = 0; i < set.rows(); ++i) {
    sample.fold_weights(coding.merged_of[i], fold_of[i]) += set.weights[i];
    sample.fold_sums[fold_of[i]].row(coding.merged_of[i]) += set.weights[i] * outputs.row(i);
  }
}

Sample Sample::take(const Indices& chosen) const {
  Sample part;
  part.points = take_if_any(points, chosen);
  if (gram.size() > 0) part.gram = take_rows(Matrix(take_rows(gram, chosen).transpose()), chosen);
  part.v_points = take_if_any(v_points, chosen);
  part.reference = reference;
  part.v_weight = v_weight;
  part.weights = take_rows(weights, chosen);
  part.outputs = take_rows(outputs, chosen);
  part.scatter = take_rows(scatter, chosen);
  part.soft_predicates = take_if_any(soft_predicates, chosen);
  for (std::size_t i = 0; i < chosen.size() && !units.empty(); ++i)
    part.units.push_back(units[chosen[i]]);
  part.fold_weights = take_if_any(fold_weights, chosen);
  for (const Matrix& sums : fold_sums) part.fold_sums.push_back(take_rows(sums, chosen));
  return part;
}

Weighting Sample::weighting(const LusiOptions& options) const {
  Weighting w = Weighting::make(options.v_matrix, v_points, weights, v_weight, reference);
  w.soften(soft_predicates, options.soft_invariants);
  return w;
}

}  // namespace lusi
