#include "lusi/theory/capacity.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "lusi/distributions.h"
#include "lusi/statistics.h"
#include "theory/counting.h"

namespace lusi::theory {
namespace {

using Kind = Family::Kind;

constexpr double kStepsToSortACell = 100;

int degree_of(const Family& family) { return family.kind == Kind::polynomials ? family.degree : 1; }

void check(const Family& family, Index features) {
  require(features >= 1, "features must be at least 1, not ", features);
  require(features == 1 || (family.kind != Kind::thresholds && family.kind != Kind::intervals),
          names(family.kind)[static_cast<int>(family.kind)], " take one feature, not ", features,
          "; use boxes or hyperplanes");
  require(degree_of(family) >= 1, "degree must be at least 1, not ", family.degree);
}

// The growth function is ln(factor * binomial_sum(n, k)): Cover's count where a sign decides, and
// Sauer's otherwise. On one feature, any distinct points attain it.
struct Growth {
  double factor;
  double n;
  double k;
};

Growth growth_of(const Family& family, Index features, Index rows) {
  const auto n = static_cast<double>(rows);
  if (family.kind == Kind::thresholds) return {1, n, 1};
  if (family.kind == Kind::intervals || family.kind == Kind::boxes) {
    return {1, n, 2 * static_cast<double>(features)};
  }
  return {2, n - 1, monomial_count(features, degree_of(family)) - 1};
}

RowMatrix distinct_rows(const RowMatrix& matrix) {
  const auto row = [&](Index i) { return std::span(&matrix(i, 0), matrix.cols()); };
  Indices order(matrix.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::ranges::lexicographical_compare, row);
  const auto same = [&](Index i, Index j) { return matrix.row(i) == matrix.row(j); };
  order.erase(std::unique(order.begin(), order.end(), same), order.end());
  return take_rows(matrix, order);
}

double count(const Family& family, const Rows& sample, const CountingJob& job) {
  require_numbers(sample, "the sample");
  check(family, sample.cols());
  job.admit(kStepsToSortACell * static_cast<double>(sample.size()));
  if (family.kind == Kind::finite) {
    require((sample.array() == 0 || sample.array() == 1).all(),
            "the functions of a finite family must give the labels 0 and 1");
    return static_cast<double>(distinct_rows(sample.transpose()).rows());
  }
  const RowMatrix points = distinct_rows(sample);
  if (points.cols() == 1) {
    const auto [factor, n, k] = growth_of(family, 1, points.rows());
    const double labellings = factor * binomial_sum(n, k);
    require<LimitError>(
        labellings <= 0x1p53 || k >= n,
        "the count is past the limit of 2^53; its logarithm is the growth function");
    return labellings;
  }
  if (family.kind == Kind::boxes) return count_box_labellings(points, job);
  return count_polynomial_labellings(points, degree_of(family), job);
}

double finite_count(const Family& family, const Rows& sample, const CountingJob& job) {
  const double labellings = count(family, sample, job);
  require<LimitError>(
      std::isfinite(labellings),
      "the distinct rows are shattered, and their count is past the limit of 2^1023");
  return labellings;
}

}  // namespace

double binomial_sum(double n, double k) {
  if (k >= n) return std::exp2(n);
  long double term = 1;
  long double sum = 1;
  for (Index j = 0; static_cast<double>(j) < k && std::isfinite(static_cast<double>(sum)); ++j) {
    term = term * (n - static_cast<double>(j)) / static_cast<double>(j + 1);
    sum += term;
  }
  return static_cast<double>(sum);
}

double monomial_count(Index features, int degree) {
  const auto [few, many] = std::minmax<Index>({features, degree});
  double monomials = 1;
  for (Index k = 1; k <= few && std::isfinite(monomials); ++k) {
    monomials = monomials * static_cast<double>(many + k) / static_cast<double>(k);
  }
  return monomials;
}

Labellings count_labellings(const Family& family, const Rows& sample, const Execution& execution) {
  const double labellings = finite_count(family, sample, {execution});
  return {labellings, std::log(labellings), labellings == std::exp2(sample.rows())};
}

double growth_function(const Family& family, Index features, Index rows) {
  check(family, features);
  require(rows >= 1, "rows must be at least 1, not ", rows);
  if (family.kind == Kind::finite) {
    return std::log(std::min(static_cast<double>(features), std::exp2(rows)));
  }
  const auto [factor, n, k] = growth_of(family, features, rows);
  const double labellings = factor * binomial_sum(n, k);
  if (std::isfinite(labellings)) return std::log(labellings);
  return std::log(factor) + n * std::numbers::ln2 + (k >= n ? 0 : log_beta_cdf(0.5, n - k, k + 1));
}

void check_entropy_size(Index rows, Index features, Index repetitions) {
  constexpr Index kMaxRepetitions = 1'000'000;
  require(rows >= 1 && features >= 1, "a sample needs at least one row and one feature");
  require(repetitions >= 2 && repetitions <= kMaxRepetitions, "repetitions must be from 2 to ",
          kMaxRepetitions, ", not ", repetitions);
  CountingJob{Execution(1), static_cast<double>(repetitions)}.admit(
      kStepsToSortACell * static_cast<double>(rows) * static_cast<double>(features));
}

Entropy estimate_entropy(const Family& family, const std::function<RowMatrix()>& draw,
                         Index repetitions, const Execution& execution) {
  constexpr Index kBatch = 64;
  const Execution silent = execution.silent();
  const CountingJob job{silent, static_cast<double>(repetitions)};
  const RowMatrix first = draw();
  check_entropy_size(first.rows(), first.cols(), repetitions);
  std::vector<double> logs{std::log(finite_count(family, first, job))};
  logs.resize(repetitions);
  for (Index done = 1; done < repetitions; done += kBatch) {
    execution.report("counting labellings", static_cast<double>(done) / job.samples);
    std::vector<RowMatrix> samples(std::min(kBatch, repetitions - done));
    for (RowMatrix& sample : samples) {
      sample = draw();
      require(sample.rows() == first.rows() && sample.cols() == first.cols(),
              "the samples must all have one shape");
    }
    silent.parallel_for(std::ssize(samples), [&](Index i) {
      logs[done + i] = std::log(finite_count(family, samples[i], job));
    });
  }

  // Relative to the largest count nothing overflows, and equal counts give equal entropies exactly.
  const double largest = std::ranges::max(logs);
  std::vector<double> ratios;
  for (double& log : logs) {
    log -= largest;
    ratios.push_back(std::exp(log));
  }
  const Description of_logs = describe(logs);
  const Description of_ratios = describe(ratios);
  return {largest + of_logs.mean, of_logs.standard_error, largest + std::log(of_ratios.mean),
          of_ratios.standard_error / of_ratios.mean,
          growth_function(family, first.cols(), first.rows())};
}

// With alpha / pi = 1 + the sum of 2^i over the points i = 1, 2, ... that are labelled 0, the whole
// part of alpha 2^-i / pi is odd exactly at those points, and its fraction is never 0.
SineShattering shatter_with_sine(const Vector& labels) {
  require_numbers(labels, "labels");
  require_two_classes(labels);
  require<LimitError>(std::ssize(labels) <= kMaxSinePoints, "sin(alpha x) shatters any number of",
                      " points, but a double holds alpha for at most ", kMaxSinePoints, ", not ",
                      labels.size());
  SineShattering result{.alpha = 1};
  for (int i = 1; i <= std::ssize(labels); ++i) {
    result.points.push_back(std::exp2(-i));
    if (labels[i - 1] == 0) result.alpha += std::exp2(i);
  }
  result.alpha *= std::numbers::pi;
  for (const double x : result.points) result.values.push_back(std::sin(result.alpha * x));
  return result;
}

}  // namespace lusi::theory
