#include "auto/spans.h"

#include <algorithm>
#include <cmath>

#include "auto/ensemble.h"
#include "auto/kernel_members.h"
#include "auto/member_solver.h"
#include "auto/span_loops.h"
#include "linalg/tiled.h"
#include "lusi/errors.h"

namespace lusi::automatic {
namespace {

constexpr double kRidge = 0.03;
constexpr LinkPrior kSpanLink{0, 3, 0.05, 0.1};

std::vector<ClassSpan> spans_of(const Kernel& kernel, const Points& points, const Indices& rows,
                                const std::vector<int>& labels, Index classes,
                                const Execution& execution) {
  std::vector<ClassSpan> found(classes);
  for (const Index row : rows) found[labels[row]].rows.push_back(row);
  for (ClassSpan& span : found) {
    const Index n = std::ssize(span.rows);
    if (n == 0) continue;
    FloatMatrix factor = lower_gram(kernel, gather(points, span.rows), 1, execution);
    for (Index i = 0; i < n; ++i) factor(i, i) += static_cast<float>(kRidge);
    require(tiled::cholesky<float>(factor, execution.sized_for(0)),
            "a class's kernel matrix could not be factorised");
    invert_lower(factor);
    span.inverse.resize(spans::packed_size(n));
    for (Index j = 0; j < n; ++j) {
      for (Index i = j; i < n; ++i) span.inverse[spans::packed_position(i, j)] = factor(i, j);
    }
  }
  return found;
}

// v_c at each point.
Vector variances(const Kernel& kernel, const Points& training, const ClassSpan& span,
                 const RowMatrix& points, const Execution& execution) {
  constexpr Index kBlock = 128;
  Vector left = Vector::Constant(points.rows(), 1 + kRidge);
  if (span.rows.empty()) return left;
  const RowMatrix centres = gather(training, span.rows);
  Matrix values(std::min(kBlock, points.rows()), centres.rows());
  std::vector<float> scratch(spans::scratch_size(centres.rows()));
  for (Index top = 0; top < points.rows(); top += kBlock) {
    const Index size = std::min(kBlock, points.rows() - top);
    kernel_matrix(kernel, points.middleRows(top, size), centres, values.topRows(size),
                  execution.sized_for(0));
    simd::dispatch([&](auto isa) {
      spans::subtract_squared_norms<isa()>(span.inverse.data(), centres.rows(), values.data(),
                                           values.rows(), size, scratch.data(), &left[top]);
    });
  }
  return left.cwiseMax(kRidge);
}

// v_c at each of the class's own rows, without that row: one over the inverse's diagonal.
Vector left_out_variances(const ClassSpan& span) {
  const Index n = std::ssize(span.rows);
  Vector sums = Vector::Zero(n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j)
      sums[j] += std::pow(span.inverse[spans::packed_position(i, j)], 2);
  }
  return sums.cwiseInverse();
}

// From a column of variances for each class.
Matrix scores_of(const Matrix& v, Index outputs) {
  Matrix scores(v.rows(), outputs);
  for (Index c = 0; c < outputs; ++c) {
    for (Index i = 0; i < v.rows(); ++i) {
      scores(i, c) = -std::log(outputs == 1 ? v(i, 1) / v(i, 0) : v(i, c));
    }
  }
  return scores;
}

Matrix scores_at(const Kernel& kernel, const Points& training,
                 const std::vector<ClassSpan>& classes, const RowMatrix& points, Index outputs,
                 const Execution& execution) {
  Matrix v(points.rows(), std::ssize(classes));
  for (Index c = 0; c < v.cols(); ++c) {
    v.col(c) = variances(kernel, training, classes[c], points, execution);
  }
  return scores_of(v, outputs);
}

class SpanFamily : public Family {
 public:
  SpanFamily(std::string title, RowView view, const Scene& scene, const Execution& execution)
      : Family(std::move(title), kSpanLink), scene_(scene), points_(scene.views[view]) {
    model_.view = view;
    model_.kernel.kind = KernelKind::laplace;
    model_.kernel.bandwidth = mean_distance(Distance::manhattan, points_, {}, execution);
    model_.regions.resize(scene.regions());
    held_out.emplace_back(scene.rows(), scene.outputs());
  }

  void fit_region(Index r, const Execution& execution) override {
    const Region& region = scene_.region(r);
    model_.regions[r] = spans_on(region.rows, execution);
    if (scene_.sample.grouped) {
      hold_out_folds(region, execution);
    } else {
      scene_.place(r, hold_out_rows(region, model_.regions[r], execution), held_out[0]);
    }
  }

  void keep(const std::vector<double>& factors, Ensemble& ensemble) override {
    ensemble.spans.emplace_back(std::move(model_)).factor = factors[0];
  }

 private:
  std::vector<ClassSpan> spans_on(const Indices& rows, const Execution& execution) const {
    return spans_of(model_.kernel, points_, rows, scene_.sample.labels,
                    std::max<Index>(scene_.outputs(), 2), execution);
  }

  Matrix hold_out_rows(const Region& region, const std::vector<ClassSpan>& classes,
                       const Execution& execution) const {
    const std::vector<int>& labels = scene_.sample.labels;
    Matrix v(region.owned, std::ssize(classes));
    for (Index c = 0; c < v.cols(); ++c) {
      Indices others = region.owned_rows();
      std::erase_if(others, [&](Index row) { return labels[row] == c; });
      const Vector outside =
          variances(model_.kernel, points_, classes[c], gather(points_, others), execution);
      const Vector inside = left_out_variances(classes[c]);
      for (Index i = 0, own = 0; i < region.owned; ++i) {
        v(i, c) = labels[region.rows[i]] == c ? inside[own++] : outside[i - own];
      }
    }
    return scores_of(v, scene_.outputs());
  }

  void hold_out_folds(const Region& region, const Execution& execution) {
    const Sample& sample = scene_.sample;
    for (int fold = 0; fold < sample.fold_count; ++fold) {
      const Indices held = sample.inside(fold, region.owned_rows());
      if (held.empty()) continue;
      const Matrix scores =
          scores_at(model_.kernel, points_, spans_on(sample.outside(fold, region.rows), execution),
                    gather(points_, held), scene_.outputs(), execution);
      for (Index i = 0; i < scores.rows(); ++i) held_out[0].row(held[i]) = scores.row(i);
    }
  }

  Scene scene_;
  const Points& points_;
  Spans model_;
};

}  // namespace

Matrix Spans::scores(const Queries& queries, Index outputs, const Execution& execution) const {
  return factor * scores_at(kernel, queries.training[view], regions[queries.region],
                            gather(queries.views[view], queries.rows), outputs, execution);
}

void Spans::restore(const Views& training, const Partition& partition,
                    const std::vector<int>& labels, Index classes, const Execution& execution) {
  kernel.validate();
  require(kernel.kind == KernelKind::laplace && training[view].cols() > 0,
          "its spans do not match its features");
  regions.resize(partition.regions.size());
  execution.parallel_for(std::ssize(regions), [&](Index r) {
    regions[r] =
        spans_of(kernel, training[view], partition.regions[r].rows, labels, classes, execution);
  });
}

std::unique_ptr<Family> span_family(std::string name, RowView view, const Scene& scene,
                                    const Execution& execution) {
  return std::make_unique<SpanFamily>(std::move(name), view, scene, execution);
}

}  // namespace lusi::automatic
