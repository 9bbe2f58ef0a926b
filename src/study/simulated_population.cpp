// Samples from a known distribution. With one feature the risks are exact integrals; with more
// they are averages over a scrambled Halton sequence.
#include <cmath>
#include <numeric>
#include <optional>

#include "lusi/limits.h"
#include "study/exact_scores.h"
#include "study/population.h"
#include "study/truth.h"

namespace lusi::study {
namespace {

int next_prime(int after) {
  int number = after + 1;
  for (int divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) {
      ++number;
      divisor = 1;
    }
  }
  return number;
}

// Points that fill the unit cube evenly: the middles of equal steps in the first feature, and
// radical inverses in the others, whose digits are permuted to keep large bases from lining up.
RowMatrix even_points(Index count, int features) {
  require_memory(32.0 * static_cast<double>(count) * features, default_memory_bytes(),
                 "the test points", "lower test_points");
  RowMatrix points = RowMatrix::Zero(count, features);
  for (Index i = 0; i < count; ++i) {
    points(i, 0) = (static_cast<double>(i) + 0.5) / static_cast<double>(count);
  }
  Random random{0};
  for (int k = 1, base = 2; k < features; ++k, base = next_prime(base)) {
    std::vector<int> digits(base);
    std::iota(digits.begin(), digits.end(), 0);
    for (Index place = 1; place < (Index{1} << 32); place *= base) {
      random.shuffle(digits);
      for (Index i = 0; i < count; ++i) {
        points(i, k) += digits[i / place % base] / (static_cast<double>(place) * base);
      }
    }
  }
  return points;
}

class SimulatedPopulation final : public Population {
 public:
  SimulatedPopulation(const Design& design, const Inputs& inputs)
      : features_(design.settings.population.features),
        x_(design.settings.population.x, inputs),
        probability_(design.settings.population, inputs) {
    const PopulationSettings& settings = design.settings.population;
    RowMatrix points = even_points(settings.test_points, features_);
    uniform_ = test_set(points);
    for (double& cell : points.reshaped()) cell = x_.quantile(cell);
    const bool is_uniform = points == uniform_->rows.cells();
    typical_ = is_uniform ? uniform_ : test_set(points);

    PiecewiseCubic truth;
    if (features_ == 1) {
      truth = probability_.curve();
      exact_.emplace(truth, x_.cdf());
    }
    const PiecewiseCubic zero{{0, 1}, {{}}};
    const auto [norm, prevalence] = risks({}, {&zero, {}});
    const double bayes_error =
        exact_ ? (*exact_)(truth).error : error_rate(typical_->truth, typical_->truth);
    describe(curves(prevalence), design, {norm, bayes_error});
  }

  Sample draw(Index size, Random& random) const override {
    RowMatrix cells(size, features_);
    for (double& cell : cells.reshaped()) cell = x_.quantile(random.uniform());
    Dataset data{Table(std::move(cells)), {}, {"0", "1"}, {}, {}};
    data.targets = probability_(data.table);
    for (double& target : data.targets) target = random.uniform() < target ? 1 : 0;
    return {std::move(data), typical_};
  }

 private:
  std::shared_ptr<const TestSet> test_set(const RowMatrix& points) const {
    const Table rows(points);
    return std::make_shared<TestSet>(TestSet{rows, probability_(rows)});
  }

  Facts curves(double prevalence) const {
    constexpr Index kSteps = 200;
    Facts facts;
    facts.prevalence = prevalence;
    const RowMatrix x = even_points(kSteps, 1);
    const Vector probability = probability_(Table(x.replicate(1, features_)));
    for (Index i = 0; i < kSteps; ++i) {
      facts.x.push_back(x(i, 0));
      facts.density.push_back(x_.density(x(i, 0)));
      facts.probability.push_back(probability[i]);
    }
    return facts;
  }

  // A fit that is not a cubic spline is replaced by one. Its kinks, if any, are at the sample.
  static PiecewiseCubic as_curve(const Sample& sample, const Estimate& estimate) {
    std::vector<double> breaks = equal_breaks(32);
    const Table::Cells cells = sample.data.table.cells();
    for (Index i = 0; i < cells.rows(); ++i) breaks.push_back(cells(i, 0));
    std::sort(breaks.begin(), breaks.end());
    const auto same = [](double a, double b) { return b - a < 1e-12; };
    breaks.erase(std::unique(breaks.begin(), breaks.end(), same), breaks.end());
    breaks.back() = 1;
    return approximate(of_one_feature(estimate.function), breaks, 1e-8, 1e-4);
  }

  std::array<double, 2> risks(const Sample& sample, const Estimate& estimate) const override {
    if (exact_) {
      const Risks found = estimate.curve != nullptr ? (*exact_)(*estimate.curve)
                                                    : (*exact_)(as_curve(sample, estimate));
      return {found.l2, found.error};
    }
    const Vector fit = estimate(uniform_->rows);
    return {(fit - uniform_->truth).norm() / std::sqrt(fit.size()),
            error_rate(typical_->truth, typical_ == uniform_ ? fit : estimate(typical_->rows))};
  }

  int features_;
  FeatureDistribution x_;
  TrueProbability probability_;
  std::optional<ExactScores> exact_;
  std::shared_ptr<const TestSet> uniform_;  // for the L2 distance
  std::shared_ptr<const TestSet> typical_;  // distributed like x
};

}  // namespace

std::unique_ptr<Population> simulated_population(const Design& design, const Inputs& inputs) {
  return std::make_unique<SimulatedPopulation>(design, inputs);
}

}  // namespace lusi::study
