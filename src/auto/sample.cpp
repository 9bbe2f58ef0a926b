#include "auto/sample.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "lusi/errors.h"
#include "lusi/folds.h"
#include "lusi/random.h"

namespace lusi::automatic {
namespace {

constexpr int kFolds = 5;
constexpr Index kMaxOutputCells = 30'000'000;
// As in leave_out_units: this many equal rows are a common case and not copies, if their targets
// differ or they make up this share of the table.
constexpr double kCommonWeight = 10;
constexpr double kCommonShare = 0.1;
constexpr double kMaxDealt = 2000;
constexpr double kLightestWeight = 1e-12;  // keeps 1 / weight within single precision

// A merged row, or part of one.
struct Piece {
  Index merged = 0;
  double weight = 0;
  double cases = 0;
  Vector class_weights;  // empty for a whole row
};

double class_share(const Matrix& outputs, Index row, Index label) {
  if (outputs.cols() > 1) return outputs(row, label);
  return label == 1 ? outputs(row, 0) : 1 - outputs(row, 0);
}

int heaviest_class(const Matrix& outputs, Index row) {
  int best = 0;
  for (int label = 1; label < std::max<Index>(outputs.cols(), 2); ++label) {
    if (class_share(outputs, row, label) > class_share(outputs, row, best)) best = label;
  }
  return best;
}

// Deals the cases of a common row at random into pieces that are left out one at a time: new
// rows will repeat this one, so a member should get credit for having learned it.
// Returns the pieces to which the cases of each class went.
std::vector<Indices> deal(const MergedRows& merged, Index row, Index classes,
                          std::vector<Piece>& pieces) {
  Random random({static_cast<std::uint64_t>(row)});
  Indices piece_of_hand(kFolds, -1);
  std::vector<Indices> dealt(classes);
  for (Index label = 0; label < classes; ++label) {
    const double weight = merged.weights[row] * class_share(merged.outputs, row, label);
    const double cases = std::min(std::ceil(weight - 1e-6), kMaxDealt);
    for (int k = 0; k < cases; ++k) {
      Index& index = piece_of_hand[random.below(kFolds)];
      if (index < 0) {
        index = std::ssize(pieces);
        pieces.push_back({row, 0, 0, Vector::Zero(classes)});
      }
      pieces[index].weight += weight / cases;
      pieces[index].class_weights[label] += weight / cases;
      pieces[index].cases += 1;
      dealt[label].push_back(index);
    }
  }
  return dealt;
}

// Fills `piece_of` for each row of the set.
std::vector<Piece> cut_into_pieces(const TrainingSet& set, const MergedRows& merged,
                                   Indices& piece_of) {
  const double total = merged.weights.sum();
  std::vector<Piece> pieces;
  Indices whole(merged.rows());
  std::map<Index, std::vector<Indices>> dealt;
  for (Index row = 0; row < merged.rows(); ++row) {
    const double weight = merged.weights[row];
    whole[row] = std::ssize(pieces);
    if (set.groups.empty() && weight >= kCommonWeight &&
        (weight >= kCommonShare * total ||
         class_share(merged.outputs, row, heaviest_class(merged.outputs, row)) < 1)) {
      dealt[row] = deal(merged, row, std::ssize(set.classes), pieces);
    } else {
      pieces.push_back({row, weight, 1, {}});
    }
  }
  piece_of.resize(set.rows());
  for (Index i = 0; i < set.rows(); ++i) {
    piece_of[i] = whole[merged.merged_of[i]];
    const auto common = dealt.find(merged.merged_of[i]);
    if (common == dealt.end()) continue;
    Indices& left = common->second[static_cast<Index>(set.targets[i])];
    if (left.empty()) continue;
    piece_of[i] = left.back();
    if (left.size() > 1) left.pop_back();
  }
  return pieces;
}

// Numbers the distinct values from 0, in ascending order.
std::vector<std::int64_t> renumbered(std::vector<std::int64_t> values) {
  std::vector<std::int64_t> distinct = values;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  for (auto& value : values) value = std::ranges::lower_bound(distinct, value) - distinct.begin();
  return values;
}

// Equal rows of different groups stay apart.
MergedRows merge(const TrainingSet& set) {
  if (set.groups.empty()) return {set.cells, set.outputs(), set.weights};
  const std::vector<std::int64_t> groups = renumbered(set.groups);
  require(std::ranges::max(groups) > 0,
          "all rows are in one group, so none can be left out; give two or more groups, or none");
  RowMatrix keys(set.rows(), set.cells.cols() + 1);
  for (Index i = 0; i < set.rows(); ++i) {
    std::copy_n(&set.cells(i, 0), set.cells.cols(), &keys(i, 0));
    keys(i, set.cells.cols()) = static_cast<double>(groups[i]);
  }
  return {keys, set.outputs(), set.weights};
}

// Groups, joined where they share a row. In a table of few distinct rows that can chain most
// groups into one unit and leave nothing to train on; then the groups stand as given.
std::vector<std::int64_t> units_of_groups(const Sample& sample,
                                          const std::vector<std::int64_t>& groups) {
  const MergedRows equal(sample.cells, sample.outputs.leftCols(1), sample.weights);
  auto units =
      leave_out_units(std::vector<std::uint64_t>(equal.merged_of.begin(), equal.merged_of.end()),
                      std::vector<double>(sample.labels.begin(), sample.labels.end()), groups);
  Indices sizes(sample.rows(), 0);
  for (const std::int64_t unit : units) ++sizes[unit];
  return 2 * std::ranges::max(sizes) > sample.rows() ? renumbered(groups) : units;
}

}  // namespace

Sample::Sample(const TrainingSet& set) : columns(set.columns) {
  const MergedRows merged = merge(set);
  const std::vector<Piece> pieces = cut_into_pieces(set, merged, row_of);
  Indices order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  Random({0}).shuffle(order);

  const Index width = merged.outputs.cols();
  const Index n = std::min(std::ssize(order), kMaxOutputCells / width);
  cells.resize(n, set.cells.cols());
  outputs.resize(n, width);
  cases.resize(n);
  weights.resize(n);
  Indices position(pieces.size(), -1);
  std::vector<std::int64_t> groups;
  for (Index i = 0; i < n; ++i) {
    const Piece& piece = pieces[order[i]];
    const Index source = merged.first[piece.merged];
    position[order[i]] = i;
    std::copy_n(&set.cells(source, 0), cells.cols(), &cells(i, 0));
    for (Index c = 0; c < width; ++c) {
      outputs(i, c) = piece.class_weights.size() == 0
                          ? merged.outputs(piece.merged, c)
                          : piece.class_weights[width == 1 ? 1 : c] / piece.weight;
    }
    cases[i] = piece.cases;
    weights[i] = piece.weight;
    labels.push_back(heaviest_class(outputs, i));
    if (!set.groups.empty()) groups.push_back(set.groups[source]);
  }
  for (Index& row : row_of) row = position[row];
  const double total = weights.sum();
  const double total_cases = cases.sum();
  for (double& weight : weights) weight = std::max(weight / total * total_cases, kLightestWeight);
  base_rate.resize(width);
  for (Index c = 0; c < width; ++c) base_rate[c] = outputs.col(c).dot(weights) / weights.sum();

  units.resize(n);
  std::iota(units.begin(), units.end(), 0);
  if (!groups.empty()) units = units_of_groups(*this, groups);
  grouped = std::ranges::max(units) + 1 < n;
  fold_count = static_cast<int>(std::min<std::int64_t>(kFolds, std::ranges::max(units) + 1));
  if (fold_count < 2) return;
  folds = assign_folds(units, labels, {weights.data(), static_cast<std::size_t>(n)}, fold_count, 0);
}

Indices Sample::outside(int fold, Indices listed) const {
  std::erase_if(listed, [&](Index row) { return folds[row] == fold; });
  return listed;
}

Indices Sample::inside(int fold, Indices listed) const {
  std::erase_if(listed, [&](Index row) { return folds[row] != fold; });
  return listed;
}

}  // namespace lusi::automatic
