#include "lusi/inspection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "evaluation/column_groups.h"
#include "evaluation/scored_rows.h"
#include "features/sort.h"
#include "lusi/random.h"

namespace lusi {
namespace {

constexpr Index kShuffledRows = 1000;  // predictions for each column; few rows are shuffled again
constexpr Index kEffectRows = 200;
constexpr Index kEffectValues = 25;
constexpr Index kWideColumns = 250;
constexpr Index kVeryWideColumns = 2500;
constexpr Index kFewShuffledColumns = 20;

// A prediction's cost grows with the table's width, so a wide one gets down to a tenth of the rows.
Index for_width(Index rows, const Table& table) {
  return rows * kWideColumns /
         std::clamp(std::ssize(table.columns()), kWideColumns, kVeryWideColumns);
}

// `count` of the rows, evenly through their weights after a shuffle, so that each stands for the
// same weight. A heavy row may come more than once.
Indices draw(Indices rows, const Vector& weights, Index count, Random& random) {
  random.shuffle(rows);
  const auto weight = [&](Index i) { return weights.size() > 0 ? weights[i] : 1.0; };
  double total = 0;
  for (const Index i : rows) total += weight(i);
  Indices drawn;
  double passed = 0;
  for (const Index i : rows) {
    passed += weight(i);
    while (std::ssize(drawn) + 0.5 < passed / total * count) drawn.push_back(i);
  }
  return drawn;
}

// How far the parts of a column differ in their mean predictions, beyond chance.
double association(const Table& table, Index column, const Matrix& centred) {
  const auto parts = column_groups(table, Vector::Ones(table.rows()), column).members;
  double between = 0;
  for (const SparseColumn& part : parts) {
    for (Index c = 0; c < centred.cols(); ++c) {
      double sum = 0;
      for (const Index i : part.rows) sum += centred(i, c);
      between += sum * sum / std::max<Index>(std::ssize(part.rows), 1);
    }
  }
  return between - (parts.size() - 1.0) * centred.squaredNorm() / table.rows();
}

Indices columns_to_shuffle(const Table& table, Matrix predictions) {
  Indices columns = all_rows(std::ssize(table.columns()));
  if (std::ssize(columns) <= kMaxShuffledColumns) return columns;
  for (auto output : predictions.colwise()) output.array() -= output.mean();
  std::vector<double> strength;
  for (const Index j : columns) strength.push_back(association(table, j, predictions));
  std::ranges::stable_sort(columns, std::ranges::greater(), [&](Index j) { return strength[j]; });
  columns.resize(std::ssize(columns) > kVeryWideColumns ? kFewShuffledColumns
                                                        : kMaxShuffledColumns);
  return columns;
}

Vector effect_values(const Table& table, const Indices& rows, Index column, Effect& result) {
  std::vector<double> cells;
  const auto& levels = table.columns()[column].levels;
  for (const Index i : rows) {
    const double cell = table.cells()(i, column);
    if (levels ? cell >= 0 : !std::isnan(cell)) cells.push_back(cell);
  }
  std::ranges::sort(cells);
  std::vector<double> values;
  std::ranges::unique_copy(cells, std::back_inserter(values));
  if (levels) {
    std::ranges::stable_sort(values, std::ranges::greater(), [&](double v) {
      return std::ranges::upper_bound(cells, v) - std::ranges::lower_bound(cells, v);
    });
    values.resize(std::min(std::ssize(values), kMaxEffectLevels));
    for (const double code : values) result.levels.push_back(levels->at(code));
  } else if (std::ssize(values) > kEffectValues) {
    // Half the points follow the rows and half the range, so that neither a crowd nor a gap is
    // drawn by one straight line.
    const auto quantile = [&](double share) {
      return cells[std::lround(share * (cells.size() - 1))];
    };
    values.clear();
    for (Index k = 0; k < kEffectValues; ++k) {
      const double t = k / (kEffectValues - 1.0);
      values.push_back(std::midpoint(quantile(std::lerp(0.02, 0.98, t)),
                                     std::lerp(quantile(0.02), quantile(0.98), t)));
    }
  }
  Vector grid = Eigen::Map<const Vector>(values.data(), std::ssize(values));
  if (!levels) result.values = grid;
  return grid;
}

}  // namespace

std::vector<Importance> importance(const Dataset& data, const std::vector<HeldOut>& held_out,
                                   const Execution& execution) {
  const ScoredRows whole(data, kDefaultConfidence);
  double total = 0;
  std::vector<double> shares;
  for (const HeldOut& fold : held_out) {
    double& share = shares.emplace_back(0);
    for (const Index i : fold.rows) share += whole.weight(i);
    total += share;
  }
  Random random({0});
  Indices rows;
  Indices donors;  // where each row's shuffled cell comes from
  Indices ends;
  for (std::size_t f = 0; f < held_out.size(); ++f) {
    const Index count = std::ceil(for_width(kShuffledRows, data.table) * shares[f] / total);
    for (Indices* list : {&rows, &donors}) {
      Indices drawn = draw(held_out[f].rows, data.weights, count, random);
      random.shuffle(drawn);
      list->insert(list->end(), drawn.begin(), drawn.end());
    }
    ends.push_back(std::ssize(rows));
  }
  Dataset drawn = data.take(rows);
  drawn.weights = Vector();
  if (drawn.groups.empty()) drawn.groups.assign(rows.begin(), rows.end());
  const ScoredRows sample(drawn, kDefaultConfidence);

  RowMatrix cells = drawn.table.cells();
  const auto predict = [&] {
    Matrix predictions(cells.rows(), std::max<Index>(std::ssize(data.classes), 1));
    for (Index f = 0, begin = 0; f < std::ssize(ends); begin = ends[f++]) {
      const Table part(data.table.columns(), RowMatrix(cells.middleRows(begin, ends[f] - begin)));
      predictions.middleRows(begin, part.rows()) = held_out[f].predict(part, execution.silent());
    }
    return predictions;
  };
  const Matrix intact = predict();
  const std::vector<double> intact_losses = squared_errors(drawn, intact);

  std::vector<Importance> result;
  const Indices columns = columns_to_shuffle(drawn.table, intact);
  for (const Index j : columns) {
    execution.report("shuffling columns", static_cast<double>(result.size()) / columns.size());
    for (Index k = 0; k < cells.rows(); ++k) cells(k, j) = data.table.cells()(donors[k], j);
    std::vector<double> increase = squared_errors(drawn, predict());
    for (Index k = 0; k < cells.rows(); ++k) {
      increase[k] -= intact_losses[k];
      cells(k, j) = drawn.table.cells()(k, j);
    }
    result.push_back({data.table.columns()[j].name, j,
                      sample.symmetric_interval(sample.mean(increase), sample.variance(increase))});
  }
  std::ranges::stable_sort(result, std::ranges::greater(),
                           [](const Importance& item) { return item.increase.estimate; });
  return result;
}

std::vector<Importance> importance(const Model& model, const Dataset& data,
                                   const Execution& execution) {
  require(data.classes == model.classes, "the rows must have the model's classes");
  const auto predict = [&](const Table& table, const Execution& e) {
    return model.predict(table, e);
  };
  return importance(data, {{all_rows(data.table.rows()), predict}}, execution);
}

Effect effect(const Model& model, const Dataset& data, Index column, const Execution& execution) {
  const Table& table = data.table;
  const Vector& weights = data.weights;
  require(column >= 0 && column < std::ssize(table.columns()), "there is no column ", column);
  const ScoredRows checked(data, kDefaultConfidence);
  const Indices all = all_rows(table.rows());
  Random random({0});
  Effect result;
  result.column = table.columns()[column].name;
  const Vector grid =
      effect_values(table, draw(all, weights, 25 * kEffectRows, random), column, result);
  require(grid.size() > 0, "column '", result.column, "' is empty");

  const Index most = for_width(kEffectRows, table);
  const Index count = weights.size() > 0 ? most : std::min(most, table.rows());
  RowMatrix cells = table.take(draw(all, weights, count, random)).cells();
  const Index outputs = std::max<Index>(std::ssize(model.classes), 1);
  result.mean = result.low = result.high = Matrix(grid.size(), outputs);
  for (Index k = 0; k < grid.size(); ++k) {
    cells.col(column).setConstant(grid[k]);
    Matrix predictions = model.predict(Table(table.columns(), cells), execution.silent());
    for (Index c = 0; c < outputs; ++c) {
      const std::span<double> output(&predictions(0, c), predictions.rows());
      std::ranges::sort(output);
      result.mean(k, c) = predictions.col(c).mean();
      result.low(k, c) = output[output.size() / 10];
      result.high(k, c) = output[output.size() - 1 - output.size() / 10];
    }
  }
  return result;
}

}  // namespace lusi
