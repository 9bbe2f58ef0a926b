#include "study/population.h"

#include <utility>

namespace lusi::study {

Vector Estimate::operator()(const Table& rows) const {
  if (curve == nullptr) return function(rows);
  const Table::Cells cells = rows.cells();
  Vector values(rows.rows());
  for (Index i = 0; i < values.size(); ++i) values[i] = std::clamp((*curve)(cells(i, 0)), 0.0, 1.0);
  return values;
}

std::array<double, 2> Population::score(const Sample& sample, const Estimate& estimate) const {
  const std::array<double, 2> found = risks(sample, estimate);
  return {found[0] / divisors_[0], found[1] / divisors_[1]};
}

void Population::describe(Facts facts, const Design& design, const std::array<double, 2>& scales) {
  facts_ = std::move(facts);
  for (std::size_t metric = 0; metric < scales.size(); ++metric) {
    const bool positive = scales[metric] > kScoreResolution;
    facts_.scales[design.measures[metric]] = positive ? scales[metric] : 0;
    divisors_[metric] = positive ? scales[metric] : 1;
  }
}

double Population::error_rate(const Vector& truth, const Vector& estimate) {
  double sum = 0;
  for (Index i = 0; i < truth.size(); ++i) sum += estimate[i] > 0.5 ? 1 - truth[i] : truth[i];
  return sum / static_cast<double>(truth.size());
}

}  // namespace lusi::study
