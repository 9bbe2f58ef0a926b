#include "auto/level_effects.h"

#include <algorithm>

#include "lusi/errors.h"

namespace lusi::automatic {
namespace {

constexpr Index kManyLevels = 20;
constexpr Index kMaxValues = 2'000'000;  // for one column
constexpr double kMostVariance = 10;

}  // namespace

std::vector<LevelEffects> LevelEffects::for_columns(const std::vector<Column>& columns,
                                                    Index outputs) {
  std::vector<LevelEffects> found;
  for (Index j = 0; j < std::ssize(columns); ++j) {
    const auto& levels = columns[j].levels;
    const Index count = levels ? std::ssize(*levels) : 0;
    if (count >= kManyLevels && count * outputs <= kMaxValues) {
      found.push_back({j, Points::Zero(count + 1, outputs)});
    }
  }
  return found;
}

// Without its effect u, a level's residuals would sum to about z = g + h u, whose square has the
// mean dispersion h + variance h^2. Dividing by h + 1 keeps the largest levels from ruling the fit.
Points LevelEffects::step(std::span<const float> sums, double dispersion) {
  const Index outputs = values.cols();
  const auto for_each_value = [&](const auto& visit) {
    for (Index level = 0; level + 1 < values.rows(); ++level) {
      for (Index c = 0; c < outputs; ++c) {
        const double h = sums[(2 * level + 1) * outputs + c];
        visit(level, c, sums[2 * level * outputs + c] + h * values(level, c), h);
      }
    }
  };
  double excess = 0;
  double mass = 1e-9;
  for_each_value([&](Index, Index, double z, double h) {
    excess += (z * z - dispersion * h) / (h + 1);
    mass += h * h / (h + 1);
  });
  const double variance = std::clamp(excess / mass, 0.0, kMostVariance);
  Points change = Points::Zero(values.rows(), outputs);
  for_each_value([&](Index level, Index c, double z, double h) {
    const double best = variance * z / (variance * h + 1);
    change(level, c) = static_cast<float>(std::clamp(best - values(level, c), -1.0, 1.0));
  });
  values += change;
  return change;
}

void LevelEffects::add(const Rows& cells, Matrix& logits) const {
  for (Index i = 0; i < cells.rows(); ++i) {
    const Index row = row_of(cells(i, column));
    for (Index c = 0; c < values.cols(); ++c) logits(i, c) += values(row, c);
  }
}

void LevelEffects::validate(const std::vector<Column>& columns, Index outputs) const {
  require(column >= 0 && column < std::ssize(columns), "its level effects name no column");
  const auto& levels = columns[column].levels;
  require(levels && values.rows() == std::ssize(*levels) + 1 && values.cols() == outputs,
          "its level effects do not match their column");
}

}  // namespace lusi::automatic
