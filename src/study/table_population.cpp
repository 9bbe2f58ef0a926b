// Repeated stratified splits of a real table: the rows that are not drawn test the fit.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "study/population.h"

namespace lusi::study {
namespace {

class TablePopulation final : public Population {
 public:
  TablePopulation(const Design& design, const Dataset& table)
      : table_(table), test_rows_(design.settings.population.test_points) {
    require(table.weights.size() == 0 && table.groups.empty(),
            "a study's table takes neither weights nor groups");
    const TrainingSet checked(table);
    require(checked.classes.size() == 2, "a study needs a target with two classes, not ",
            checked.classes.size());
    for (const Index size : design.settings.sizes) {
      require(size < checked.rows(), "sizes has ", size, ", which leaves none of the table's ",
              checked.rows(), " rows to test on");
    }
    Facts facts;
    const double rate = facts.prevalence = table.targets.mean();
    describe(facts, design, {rate * (1 - rate), std::min(rate, 1 - rate)});
  }

  Sample draw(Index size, Random& random) const override {
    Indices order(table_.table.rows());
    std::iota(order.begin(), order.end(), 0);
    random.shuffle(order);
    const Index ones = std::lround(facts().prevalence * static_cast<double>(size));
    std::array<Index, 2> wanted{size - ones, ones};
    Indices training;
    Indices test;
    for (const Index row : order) {
      (wanted[table_.targets[row] > 0 ? 1 : 0]-- > 0 ? training : test).push_back(row);
    }
    // The rest is shuffled again, as its first rows are of whichever class filled up first.
    random.shuffle(test);
    test.resize(std::min(std::ssize(test), test_rows_));
    const Dataset held_out = table_.take(test);
    return {table_.take(training),
            std::make_shared<TestSet>(TestSet{held_out.table, held_out.targets})};
  }

 private:
  std::array<double, 2> risks(const Sample& sample, const Estimate& estimate) const override {
    const Vector& labels = sample.test->truth;
    const Vector fit = estimate(sample.test->rows);
    return {(fit - labels).squaredNorm() / static_cast<double>(fit.size()),
            error_rate(labels, fit)};
  }

  Dataset table_;
  Index test_rows_;
};

}  // namespace

std::unique_ptr<Population> table_population(const Design& design, const Dataset& table) {
  return std::make_unique<TablePopulation>(design, table);
}

}  // namespace lusi::study
