// The known distribution of a simulation, read from its settings.
#pragma once

#include "lusi/study/settings.h"
#include "study/piecewise_cubic.h"

namespace lusi::study {

// The distribution of one feature. Samples and scores both use this `cdf`, which is within 1e-10
// of the one asked for.
class FeatureDistribution {
 public:
  FeatureDistribution(const Record& setting, const Inputs& inputs);

  const PiecewiseCubic& cdf() const { return cdf_; }
  double quantile(double p) const;
  double density(double x) const;

 private:
  PiecewiseCubic cdf_;
};

// P(y = 1 | x)
class TrueProbability {
 public:
  TrueProbability(const PopulationSettings& settings, const Inputs& inputs);

  Vector operator()(const Table& rows) const;

  // For one feature: the function itself, or one within 1e-9 of it.
  PiecewiseCubic curve() const;

 private:
  std::string name_;
  Inputs::Function function_;
  PiecewiseCubic spline_;
  Vector weights_;
};

// 0, 1 / pieces, ..., 1
std::vector<double> equal_breaks(int pieces);

// A function of a one-column table, as `approximate` wants it.
BatchFunction of_one_feature(std::function<Vector(const Table&)> function);

}  // namespace lusi::study
