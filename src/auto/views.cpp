#include "auto/views.h"

#include <algorithm>
#include <cmath>

#include "features/sort.h"
#include "linalg/blas.h"
#include "lusi/errors.h"

namespace lusi::automatic {
namespace {

constexpr double kSquashLimit = 4;
constexpr Index kMaxWhitened = 256;     // features
constexpr Index kWhiteningRows = 4096;  // enough to estimate the correlations
constexpr double kLeastRidge = 0.01;

double rank_of(const NumericCoding& coding, const Rows& cells, Index row) {
  const double cell = cells(row, coding.column);
  return coding.rank(std::isnan(cell) ? coding.median : cell);
}

// Each mid-rank lies halfway up its value's share, so the shares follow from the ranks.
double rank_deviation(const NumericCoding& coding) {
  double below = 0;
  double variance = 0;
  for (const double rank : coding.ranks) {
    const double share = 2 * (rank - below);
    variance += share * (rank - 0.5) * (rank - 0.5);
    below += share;
  }
  return std::sqrt(std::max(variance, 1e-12));
}

// (C + ridge I)^(-1/2) for the covariance C. Of all whitenings it stays nearest to the columns,
// which matters to the L1 distance. The ridge grows as the rows per column become few.
Matrix fit_whitening(const Points& points, const Vector& weights) {
  const Index n = points.rows();
  const Index d = points.cols();
  const Vector shares = weights.head(n) / weights.head(n).sum();
  Matrix centred = points.cast<double>();
  for (Index k = 0; k < d; ++k) {
    const double mean = centred.col(k).dot(shares);
    for (Index i = 0; i < n; ++i) centred(i, k) = (centred(i, k) - mean) * std::sqrt(shares[i]);
  }
  Matrix axes = Matrix::Zero(d, d);
  blas::syrk(1, centred, blas::Op::transposed, 0, axes);
  const double ridge = std::max(static_cast<double>(d) / n, kLeastRidge) * axes.trace() / d + 1e-12;
  const Vector variances = blas::syevd(axes);
  for (Index k = 0; k < d; ++k) axes.col(k) *= std::pow(std::max(variances[k], 0.0) + ridge, -0.25);
  Matrix whitening(d, d);
  blas::gemm(1, axes, blas::Op::plain, axes, blas::Op::transposed, 0, whitening);
  return whitening;
}

}  // namespace

RowMatrix gather(const Points& points, const Indices& rows, const Vector& scales) {
  Indices columns = all_rows(scales.size());
  std::erase_if(columns, [&](Index j) { return scales[j] == 0; });
  RowMatrix taken(std::ssize(rows), scales.size() > 0 ? std::ssize(columns) : points.cols());
  for (Index i = 0; i < taken.rows(); ++i) {
    const float* from = points.data() + rows[i] * points.cols();
    double* to = taken.data() + i * taken.cols();
    if (scales.size() == 0) std::copy_n(from, points.cols(), to);
    for (const Index j : columns) *to++ = from[j] * scales[j];
  }
  return taken;
}

ViewCoding ViewCoding::fit(Features features, const Rows& cells, const Vector& weights,
                           const Execution& execution) {
  ViewCoding coding{std::move(features), {}, {}};
  coding.rank_scales.resize(std::ssize(coding.features.numeric));
  for (Index k = 0; k < coding.rank_scales.size(); ++k) {
    coding.rank_scales[k] = 1 / rank_deviation(coding.features.numeric[k]);
  }
  if (coding.rank_scales.size() > 1 && coding.features.dimension() <= kMaxWhitened) {
    const Views views =
        coding.transform(cells.topRows(std::min(cells.rows(), kWhiteningRows)), execution);
    coding.whitening = fit_whitening(views[RowView::standard], weights);
  }
  return coding;
}

Views ViewCoding::transform(const Rows& cells, const Execution& execution) const {
  const Index d = features.dimension();
  const Index whitened_width = whitening.rows();
  Views views{
      {Points(cells.rows(), d), Points(cells.rows(), d), Points(cells.rows(), whitened_width)}};
  Points& standard = views.points[0];
  Points& ranks = views.points[1];
  Points& whitened = views.points[2];
  const auto code_block = [&](Index begin, Index size) {
    RowMatrix block = features.transform(cells.middleRows(begin, size), FeatureView::standard,
                                         execution.sized_for(0));
    std::copy_n(block.data(), block.size(), standard.data() + begin * d);
    std::copy_n(block.data(), block.size(), ranks.data() + begin * d);
    for (Index k = 0; k < rank_scales.size(); ++k) {
      for (Index i = 0; i < size; ++i) {
        const double z = block(i, k) / kSquashLimit;
        const double rank = rank_of(features.numeric[k], cells, begin + i);
        standard(begin + i, k) = static_cast<float>(block(i, k) / std::sqrt(1 + z * z));
        ranks(begin + i, k) = static_cast<float>((rank - 0.5) * rank_scales[k]);
      }
    }
    Vector sum(whitened_width);
    for (Index i = 0; i < size && whitened_width > 0; ++i) {
      sum.setZero();
      for (Index k = 0; k < d; ++k) {
        const double score = standard(begin + i, k);
        for (Index j = 0; j < d; ++j) sum[j] += whitening(j, k) * score;
      }
      std::copy_n(sum.data(), d, &whitened(begin + i, 0));
    }
  };
  execution.sized_for(100.0 * standard.size())
      .parallel_blocks(cells.rows(), std::clamp<Index>(65536 / (d + 1), 32, 256), code_block);
  return views;
}

void ViewCoding::validate(const std::vector<Column>& columns) const {
  features.validate(columns, true);
  require(rank_scales.size() == std::ssize(features.numeric) &&
              whitening.rows() == whitening.cols() &&
              (whitening.rows() == 0 || whitening.rows() == features.dimension()),
          "its views do not match its features");
}

}  // namespace lusi::automatic
