#include "auto/booster.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "features/sort.h"

namespace lusi::automatic {
namespace {

constexpr Index kMaxLeafValues = 2'000'000;  // in one fold's forest
constexpr float kLargestStep = 5;            // of a leaf, in logits, before the rate
constexpr float kRidge = 1;                  // on a leaf's value, in units of the loss's curvature
constexpr float kGainNoise = 1.7F;           // added to each cut's gain, in units of chance's gain
constexpr double kResumeShare = 0.3;  // of the trees, which start from the last one's best split
constexpr double kGreedyShare = 0.5;  // of the columns, which are drawn by their gain so far
constexpr int kCoarseSlots = 16;

// How many bins, as a power of two, share a slot of the first search.
int coarseness(const BinnedColumn& column) {
  int shift = 0;
  while (!column.categorical() && (column.bins - 1) >> shift >= kCoarseSlots) ++shift;
  return shift;
}

}  // namespace

BoostingPlan::BoostingPlan(Index rows, Index column_count, Index outputs) {
  const auto n = static_cast<double>(rows);
  depth = rows < 200 ? 4 : rows < 400 ? 5 : rows < 2000 ? 6 : 7;
  columns = static_cast<int>(std::max(4.0, 1.2 * std::sqrt(column_count)));
  window = static_cast<Index>(std::min(0.55 * n, 100 * std::sqrt(n))) + 1;
  rate = static_cast<float>(std::clamp(16 / n, 0.08, 0.16));  // a small sample repays no fine steps
  rounds = std::min(static_cast<Index>(std::min(0.96 / rate * std::sqrt(n), 1500.0)),
                    std::max<Index>(kMaxLeafValues / (outputs << depth), 20));
}

Booster::Booster(const Sample& sample, const Bins& bins, const Binning& binning,
                 const BoostingPlan& plan, int fold, Index scored)
    : binning_(binning),
      plan_(plan),
      outputs_(sample.outputs.cols()),
      random_({1, static_cast<std::uint64_t>(fold)}),
      held_rows_(sample.inside(fold, all_rows(scored))),
      effects_(LevelEffects::for_columns(sample.columns, outputs_)),
      gains_(bins.cols(), 0),
      histogram_(256 * std::max(8, 2 << plan.depth)),
      sketch_(4 * outputs_),
      cumulative_gains_(bins.cols()) {
  Indices rows = sample.outside(fold, all_rows(sample.rows()));
  training_rows_ = std::ssize(rows);
  std::vector<double> masses(outputs_, 0.5);
  for (const Index i : rows) {
    weights_.push_back(static_cast<float>(sample.weights[i]));
    total_weight_ += sample.weights[i];
    largest_weight_ = std::max(largest_weight_, sample.weights[i]);
    typical_weight_ += sample.weights[i] * sample.weights[i];
    for (Index c = 0; c < outputs_; ++c) {
      targets_.push_back(static_cast<float>(sample.outputs(i, c)));
      masses[c] += sample.weights[i] * sample.outputs(i, c);
    }
  }
  typical_weight_ /= total_weight_;
  rows.insert(rows.end(), held_rows_.begin(), held_rows_.end());
  bins_.resize(std::ssize(rows), bins.cols());
  for (Index j = 0; j < bins.cols(); ++j) {
    const std::uint8_t* from = &bins(0, j);
    std::uint8_t* to = &bins_(0, j);
    for (const Index i : rows) *to++ = from[i];
  }
  for (const LevelEffects& effects : effects_) {
    std::vector<int>& levels = levels_.emplace_back();
    for (const Index i : rows)
      levels.push_back(static_cast<int>(effects.row_of(sample.cells(i, effects.column))));
  }
  leaves_.resize(rows.size());
  gradients_.resize(training_rows_ * (outputs_ == 1 ? 2 : 4));

  // The first tree has one leaf, with the base rate.
  for (const double mass : masses) {
    const double rest = outputs_ == 1 ? total_weight_ + 1 - mass : total_weight_ + 0.5 * outputs_;
    values_.push_back(static_cast<float>(std::log(mass / rest)));
  }
  forest_.add_tree({}, values_);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    for (const float value : values_) {
      i < training_rows_ ? odds_.push_back(std::exp(value)) : held_logits_.push_back(value);
    }
  }
}

trees::State Booster::state() {
  return {training_rows_, outputs_, targets_.data(), weights_.data(), odds_.data()};
}

// No gradient is larger than its row's weight, so with this unit no sum overflows.
void Booster::fill_gradients(trees::Level& level) {
  level.unit =
      static_cast<float>(0x1p-30 * std::min(total_weight_, largest_weight_ * level.window.count));
  simd::dispatch([&](auto isa) {
    trees::fill_gradients<isa()>(state(), level.window, sketch_.data(), level.unit,
                                 gradients_.data());
  });
}

trees::Level Booster::begin_tree() {
  // Random signs keep the residuals' squared length in expectation; three classes need none.
  for (Index c = 0; c < outputs_ && outputs_ > 1; ++c) {
    const std::uint64_t bits = random_.bits();
    for (int k = 1; k < 4; ++k) {
      const float sign = (bits >> k & 1) != 0 ? 1 : -1;
      sketch_[4 * c + k] = outputs_ > 3 ? sign / std::sqrt(6.0F) : c + 1 == k ? std::sqrt(0.5F) : 0;
    }
  }
  const trees::Window window{static_cast<Index>(random_.below(training_rows_)),
                             std::min(plan_.window, training_rows_), training_rows_};
  std::ranges::fill(leaves_, 0);
  trees::Level level{window,
                     leaves_.data(),
                     0,
                     gradients_.data(),
                     0,
                     outputs_ == 1 ? 2 : 4,
                     kRidge,
                     kGainNoise * dispersion_,
                     histogram_.data()};
  fill_gradients(level);
  return level;
}

// Credits every column with its best first split, so that a wide table is not searched blindly.
void Booster::screen_columns(trees::Level level) {
  level.window = {0, training_rows_, training_rows_};
  level.noise = 0;
  fill_gradients(level);
  const auto chance = static_cast<float>(2 + 2 * std::log(gains_.size()));
  for (int column = 0; column < std::ssize(gains_); ++column) {
    gains_[column] = std::max(search(level, column).second - chance, 0.0F);
  }
}

int Booster::draw_column() {
  const float total = cumulative_gains_.back();
  if (total <= 0 || random_.uniform() > kGreedyShare) {
    return static_cast<int>(random_.below(gains_.size()));
  }
  const auto found = std::lower_bound(cumulative_gains_.begin(), cumulative_gains_.end() - 1,
                                      static_cast<float>(random_.uniform()) * total);
  return static_cast<int>(found - cumulative_gains_.begin());
}

std::pair<Split, float> Booster::search(const trees::Level& level, int column) {
  const BinnedColumn& binned = binning_.columns[column];
  const int shift = coarseness(binned);
  const std::uint64_t bits = random_.bits();
  const int offset = static_cast<int>(bits >> 32) & ((1 << shift) - 1);
  const trees::Slots slots{&bins_(0, column), offset, binned.bins - 1 + offset, shift,
                           binned.categorical()};
  const trees::Cut cut = simd::dispatch([&](auto isa) {
    return trees::best_cut<isa()>(level, slots, static_cast<std::uint32_t>(bits));
  });
  return {{column, static_cast<std::uint8_t>(((cut.slot + 1) << shift) - 1 - offset)}, cut.gain};
}

// Coarse slots choose the column; then the bins around its best cut are searched one by one.
Split Booster::choose_split(const trees::Level& level) {
  std::pair<Split, float> best{{}, -HUGE_VALF};
  tried_.clear();
  for (int draw = 0; draw < plan_.columns; ++draw) {
    const int column = draw_column();
    if (std::ranges::find(tried_, column) != tried_.end()) continue;
    tried_.push_back(column);
    const auto found = search(level, column);
    if (found.second > best.second) best = found;
  }
  Split split = best.first;
  const BinnedColumn& binned = binning_.columns[split.column];
  if (const int reach = (1 << coarseness(binned)) - 1; reach > 0) {
    const int low = std::max(split.bin - reach, 0);
    const int high = std::min(split.bin + reach + 1, binned.bins - 1);
    const trees::Slots slots{&bins_(0, split.column), -low, high - low, 0, false};
    const trees::Cut cut = simd::dispatch([&](auto isa) {
      return trees::best_cut<isa()>(level, slots, static_cast<std::uint32_t>(random_.bits()));
    });
    split.bin = static_cast<std::uint8_t>(low + cut.slot);
  }
  return split;
}

// Removes the levels whose gain on all rows is within chance, and credits the others' columns.
void Booster::prune(std::vector<Split>& splits) {
  const Index stride = 2 * outputs_;
  float strongest = 0;
  strongest_.reset();
  for (int level = static_cast<int>(splits.size()) - 1; level >= 0; --level) {
    const int bit = 1 << level;
    const int pairs = 1 << (splits.size() - 1);
    const auto low_leaf = [&](int pair) {
      return (pair >> level << (level + 1)) | (pair & (bit - 1));
    };
    float gain = 0;
    float freedom = 0;
    for (int pair = 0; pair < pairs; ++pair) {
      const float* low = &sums_[low_leaf(pair) * stride];
      const float* high = low + bit * stride;
      for (Index c = 0; c < outputs_; ++c) {
        const Index h = outputs_ + c;
        const float a = 1 / (low[h] + kRidge);
        const float b = 1 / (high[h] + kRidge);
        const float both = 1 / (low[h] + high[h] + kRidge);
        const float sum = low[c] + high[c];
        gain += low[c] * low[c] * a + high[c] * high[c] * b - sum * sum * both;
        freedom += low[h] * a + high[h] * b - (low[h] + high[h]) * both;
      }
    }
    const float excess = gain - freedom * dispersion_;
    if (excess > strongest) {
      strongest = excess;
      strongest_ = splits[level];
    }
    if (pairs == 1 || excess >= 0) {
      gains_[splits[level].column] += std::max(excess, 0.0F);
      continue;
    }
    for (int pair = 0; pair < pairs; ++pair) {
      const float* low = &sums_[low_leaf(pair) * stride];
      for (Index k = 0; k < stride; ++k) sums_[pair * stride + k] = low[k] + low[bit * stride + k];
    }
    splits.erase(splits.begin() + level);
  }
}

// Newton steps from the root down, each shrunk towards its parent's. Node k of level l is at
// 2^l + k, and its children are k and k + 2^l of the next level.
void Booster::fit_leaves(int depth) {
  const Index stride = 2 * outputs_;
  const Index leaves = Index{1} << depth;
  sums_.resize(2 * leaves * stride);
  std::copy_n(sums_.begin(), leaves * stride, sums_.begin() + leaves * stride);
  for (Index width = leaves / 2 * stride; width > stride; width /= 2) {
    for (Index k = 0; k < width; ++k)
      sums_[width + k] = sums_[2 * width + k] + sums_[3 * width + k];
  }
  values_.assign(leaves * outputs_, 0);
  for (Index width = 2; width <= leaves; width *= 2) {
    for (Index node = width - 1; node >= 0; --node) {
      const float* sum = &sums_[(width + node) * stride];
      const float* parent = &values_[(node & (width / 2 - 1)) * outputs_];
      for (Index c = 0; c < outputs_; ++c) {
        values_[node * outputs_ + c] = (sum[c] + kRidge * parent[c]) / (sum[outputs_ + c] + kRidge);
      }
    }
  }
  for (float& value : values_) value = plan_.rate * std::clamp(value, -kLargestStep, kLargestStep);
}

void Booster::route(const std::vector<Split>& splits) {
  std::ranges::fill(leaves_, 0);
  for (int level = 0; level < std::ssize(splits); ++level) {
    apply_split(bins_, binning_, splits[level], level, leaves_.data());
  }
}

// Adds `values_` to the logits of all rows, and uses it up.
template <typename Leaf>
void Booster::add_values(const std::vector<Leaf>& leaves) {
  for (Index i = 0; i < std::ssize(held_rows_); ++i) {
    const float* value = &values_[leaves[training_rows_ + i] * outputs_];
    for (Index c = 0; c < outputs_; ++c) held_logits_[i * outputs_ + c] += value[c];
  }
  for (float& value : values_) value = std::exp(value);
  simd::dispatch(
      [&](auto isa) { trees::update_odds<isa()>(state(), leaves.data(), values_.data()); });
}

void Booster::add_tree() {
  trees::Level level = begin_tree();
  if (forest_.trees() == 1) screen_columns(level);
  std::partial_sum(gains_.begin(), gains_.end(), cumulative_gains_.begin());
  std::vector<Split> splits;
  splits.reserve(plan_.depth);
  for (; level.depth < plan_.depth; ++level.depth) {
    const bool resume = level.depth == 0 && strongest_ && random_.uniform() < kResumeShare;
    splits.push_back(resume ? *strongest_ : choose_split(level));
    apply_split(bins_, binning_, splits.back(), level.depth, leaves_.data());
  }

  sums_.assign(2 * outputs_ << plan_.depth, 0);
  const float squares = simd::dispatch(
      [&](auto isa) { return trees::sum_leaves<isa()>(state(), leaves_.data(), sums_.data()); });
  float curvature = 1e-6F;
  for (Index leaf = 0; leaf < 1 << plan_.depth; ++leaf) {
    for (Index c = 0; c < outputs_; ++c) curvature += sums_[(2 * leaf + 1) * outputs_ + c];
  }
  dispersion_ = std::min(squares / curvature, 1.0F);
  prune(splits);
  if (std::ssize(splits) < plan_.depth) route(splits);
  fit_leaves(static_cast<int>(splits.size()));
  forest_.add_tree(splits, values_);
  add_values(leaves_);
}

void Booster::refit_level_effects() {
  for (std::size_t k = 0; k < effects_.size(); ++k) {
    sums_.assign(2 * effects_[k].values.size(), 0);
    simd::dispatch(
        [&](auto isa) { trees::sum_leaves<isa()>(state(), levels_[k].data(), sums_.data()); });
    const Points step = effects_[k].step(sums_, dispersion_ * typical_weight_);
    values_.assign(step.data(), step.data() + step.size());
    add_values(levels_[k]);
  }
}

void Booster::export_logits(Matrix& logits) const {
  for (Index i = 0; i < std::ssize(held_rows_); ++i) {
    for (Index c = 0; c < outputs_; ++c) logits(held_rows_[i], c) = held_logits_[i * outputs_ + c];
  }
}

}  // namespace lusi::automatic
