// Where a study's samples come from, and how a fit to one of them is judged.
#pragma once

#include <array>
#include <memory>

#include "lusi/random.h"
#include "lusi/study.h"
#include "study/piecewise_cubic.h"

namespace lusi::study {

// A fit's probabilities: as a curve on [0, 1], not yet truncated, or else from a function of rows.
struct Estimate {
  const PiecewiseCubic* curve = nullptr;
  std::function<Vector(const Table&)> function;
  bool stabilised = false;

  Vector operator()(const Table& rows) const;
};

// Rows that are distributed like the population, with their true probabilities or their labels.
struct TestSet {
  Table rows;
  Vector truth;
};

struct Sample {
  Dataset data;
  std::shared_ptr<const TestSet> test;
};

class Population {
 public:
  virtual ~Population() = default;

  virtual Sample draw(Index size, Random& random) const = 0;

  // The two built-in metrics, divided by their scales.
  std::array<double, 2> score(const Sample& sample, const Estimate& estimate) const;

  const Facts& facts() const { return facts_; }

 protected:
  virtual std::array<double, 2> risks(const Sample& sample, const Estimate& estimate) const = 0;
  void describe(Facts facts, const Design& design, const std::array<double, 2>& scales);

  // The error of deciding by `estimate` on rows with these probabilities or labels.
  static double error_rate(const Vector& truth, const Vector& estimate);

 private:
  Facts facts_;
  std::array<double, 2> divisors_{1, 1};
};

std::unique_ptr<Population> simulated_population(const Design& design, const Inputs& inputs);
std::unique_ptr<Population> table_population(const Design& design, const Dataset& table);

}  // namespace lusi::study
