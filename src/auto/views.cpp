#include "auto/views.h"

#include <algorithm>
#include <cmath>

#include "linalg/blas.h"
#include "lusi/distributions.h"
#include "lusi/errors.h"

namespace lusi::automatic {
namespace {

constexpr double kSquashLimit = 4;
constexpr Index kMaxWhitened = 256;     // features
constexpr Index kWhiteningRows = 4096;  // enough to estimate the correlations
constexpr double kWhiteningRidge = 0.03;

// The normal quantile of a rank, interpolated in a table that stops near 2.9.
double normal_score(double rank) {
  constexpr int kSteps = 255;
  static const auto table = [] {
    std::array<double, kSteps + 1> scores{};
    for (int k = 0; k <= kSteps; ++k) scores[k] = normal_quantile((k + 0.5) / (kSteps + 1));
    return scores;
  }();
  const double place = rank > 0 ? std::min(rank, 1.0) * kSteps : 0;
  const int k = std::min(static_cast<int>(place), kSteps - 1);
  return table[k] + (place - k) * (table[k + 1] - table[k]);
}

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

Matrix fit_whitening(const Features& features, const Rows& cells, const Vector& weights,
                     const Execution& execution) {
  const Index n = cells.rows();
  Matrix scores = features.transform(cells, FeatureView::standard, execution);
  const Index d = scores.cols();
  const double total = weights.head(n).sum();
  Vector scales = Vector::Ones(d);
  double trace = 0;
  for (Index k = 0; k < d; ++k) {
    const bool numeric = k < std::ssize(features.numeric);
    double mean = 0;
    for (Index i = 0; i < n; ++i) {
      if (numeric) scores(i, k) = normal_score(rank_of(features.numeric[k], cells, i));
      mean += weights[i] / total * scores(i, k);
    }
    for (Index i = 0; i < n; ++i) {
      scores(i, k) = (scores(i, k) - mean) * std::sqrt(weights[i] / total);
    }
    if (numeric) scales[k] = 1 / std::max(scores.col(k).norm(), 1e-3);
    scores.col(k) *= scales[k];
    trace += scores.col(k).squaredNorm();
  }
  Matrix factor = Matrix::Zero(d, d);
  blas::syrk(1, scores, blas::Op::transposed, 0, factor);
  for (Index k = 0; k < d; ++k) factor(k, k) += kWhiteningRidge * trace / d;
  if (!blas::potrf(factor) || !blas::trtri(factor, blas::Triangle::lower)) return {};
  for (Index k = 0; k < d; ++k) factor.col(k) *= scales[k];
  return factor;
}

}  // namespace

RowMatrix gather(const Points& points, const Indices& rows, const Vector& scales) {
  RowMatrix taken(std::ssize(rows), points.cols());
  for (Index i = 0; i < taken.rows(); ++i) {
    double* to = taken.data() + i * taken.cols();
    std::copy_n(points.data() + rows[i] * points.cols(), points.cols(), to);
    for (Index j = 0; j < scales.size(); ++j) to[j] *= scales[j];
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
    coding.whitening = fit_whitening(
        coding.features, cells.topRows(std::min(cells.rows(), kWhiteningRows)), weights, execution);
  }
  return coding;
}

Views ViewCoding::transform(const Rows& cells, const Execution& execution) const {
  const Index d = features.dimension();
  const Index whitened_width = whitening.rows();
  Views views{
      {Points(cells.rows(), d), Points(cells.rows(), d), Points(cells.rows(), whitened_width)}};
  auto& [standard, ranks, whitened] = views.points;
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
        if (whitened_width > 0) block(i, k) = normal_score(rank);
      }
    }
    Vector sum(whitened_width);
    for (Index i = 0; i < size && whitened_width > 0; ++i) {
      sum.setZero();
      for (Index k = 0; k < d; ++k) {
        const double score = block(i, k);
        for (Index j = score == 0 ? d : k; j < d; ++j) sum[j] += whitening(j, k) * score;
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
