#include "auto/tree_members.h"

#include <algorithm>
#include <cmath>

#include "auto/booster.h"
#include "auto/ensemble.h"
#include "auto/member_solver.h"
#include "auto/stacking.h"

namespace lusi::automatic {
namespace {

constexpr Index kLeastTrees = 40;  // fewer make a poor kernel and a poor measure of relevance
constexpr Index kTreesBetweenEffects = 10;
constexpr double kNegligibleGain = 0.002;  // of the largest
constexpr Index kKernelTrees = 255;
constexpr double kKernelGamma = 1.5;  // over the ratio of noise to signal
// A fold's score understates the mean of all folds' forests, and the kernels outnumber the trees.
constexpr double kBoostedPrior = 3;
constexpr double kWorthAStride = 0.001;  // relative gain in the held-out loss

// At most kKernelTrees of the forest's trees, evenly spaced, with values of zero.
Forest kernel_trees(const Forest& forest, Index outputs) {
  const Index count = std::min(forest.trees() - 1, kKernelTrees);
  Forest chosen;
  Index first_split = 0;
  for (Index tree = 1; tree < forest.trees(); first_split += forest.depths[tree++]) {
    if ((tree - 1) * count < chosen.trees() * (forest.trees() - 1)) continue;
    std::vector<Split> splits;
    for (Index k = first_split; k < first_split + forest.depths[tree]; ++k) {
      splits.push_back({forest.split_columns[k], forest.split_bins[k]});
    }
    chosen.add_tree(splits, std::vector<float>(outputs << splits.size()));
  }
  return chosen;
}

Bins take_bins(const Bins& bins, const Indices& rows, Index padded_rows) {
  Bins taken = Bins::Zero(padded_rows, bins.cols());
  for (Index j = 0; j < bins.cols(); ++j) {
    const std::uint8_t* from = &bins(0, j);
    std::uint8_t* to = taken.data() + j * padded_rows;
    for (const Index i : rows) *to++ = from[i];
  }
  return taken;
}

// Solves on these rows, and adds `share` of the solution to the forest's leaves.
void add_solution(Forest& forest, const Sample& sample, const Bins& bins, const Binning& binning,
                  const Indices& rows, double gamma, double share, const Execution& execution) {
  const Index n = std::ssize(rows);
  const Index padded = (n + trees::kLeafPadding - 1) / trees::kLeafPadding * trees::kLeafPadding;
  const Bins leaves = forest.leaves(take_bins(bins, rows, padded), binning);
  const double scale = 1.0 / forest.trees();
  FloatMatrix gram(n, n);
  simd::dispatch([&](auto isa) {
    trees::count_shared_leaves<isa()>(leaves.data(), padded, forest.trees(), n,
                                      static_cast<float>(scale), gram.data());
  });
  const MemberSolution solution =
      MemberSolver(std::move(gram), sample, rows).solve_at_least(gamma, false, execution);

  const Index outputs = sample.outputs.cols();
  const Points coefficients = (share * scale * solution.coefficients).cast<float>();
  float* values = forest.values.data();
  for (Index tree = 0; tree < forest.trees(); values += outputs << forest.depths[tree++]) {
    for (Index i = 0; i < n; ++i) {
      float* leaf = values + leaves(i, tree) * outputs;
      for (Index c = 0; c < outputs; ++c) leaf[c] += coefficients(i, c);
    }
  }
  for (Index k = 0; k < outputs << forest.depths[0]; ++k) {
    forest.values[k] += static_cast<float>(share * solution.intercepts[k % outputs]);
  }
}

std::vector<LevelEffects> mean_level_effects(
    const std::vector<std::unique_ptr<Booster>>& boosters) {
  std::vector<LevelEffects> mean = boosters[0]->level_effects();
  for (std::size_t k = 0; k < mean.size(); ++k) {
    for (std::size_t fold = 1; fold < boosters.size(); ++fold)
      mean[k].values += boosters[fold]->level_effects()[k].values;
    mean[k].values /= static_cast<float>(boosters.size());
  }
  return mean;
}

// One member, the mean of its folds' forests.
class ForestFamily : public Family {
 public:
  ForestFamily(std::string title, LinkPrior prior, std::vector<Forest> forests, Matrix scores,
               std::vector<LevelEffects> effects = {})
      : Family(std::move(title), prior),
        forests_(std::move(forests)),
        effects_(std::move(effects)) {
    held_out.push_back(std::move(scores));
  }

  void keep(const std::vector<double>& factors, Ensemble& ensemble) override {
    for (LevelEffects& effects : effects_) {
      ensemble.level_effects.emplace_back(std::move(effects)).values *=
          static_cast<float>(factors[0]);
    }
    for (const Forest& forest : forests_)
      ensemble.forest.append(forest, factors[0] / forests_.size());
  }

 private:
  std::vector<Forest> forests_;
  std::vector<LevelEffects> effects_;
};

}  // namespace

BoostedFolds::BoostedFolds(const Sample& sample, const Bins& bins, const Binning& binning,
                           Index scored, const Execution& execution) {
  const Index outputs = sample.outputs.cols();
  const BoostingPlan plan(sample.rows(), bins.cols(), outputs);
  std::vector<std::unique_ptr<Booster>> boosters(sample.fold_count);
  const Index stride = std::max<Index>(plan.rounds / 30, 10);
  Matrix logits(scored, outputs);
  double least = kInfinity;
  Index best = 0;
  for (Index rounds = stride; rounds < plan.rounds + stride; rounds += stride) {
    execution.report("boosting", static_cast<double>(rounds - stride) / plan.rounds);
    execution.parallel_for(sample.fold_count, [&](Index fold) {
      auto& booster = boosters[fold];
      if (!booster)
        booster =
            std::make_unique<Booster>(sample, bins, binning, plan, static_cast<int>(fold), scored);
      for (Index k = 0; k < stride; ++k) {
        execution.check();
        if (k % kTreesBetweenEffects == 0) booster->refit_level_effects();
        booster->add_tree();
      }
      booster->export_logits(logits);
    });
    const double loss = log_loss(logits, sample);
    if (loss < least * (1 - kWorthAStride) || rounds <= kLeastTrees) {
      least = loss;
      best = rounds;
      held_out = logits;
      level_effects = mean_level_effects(boosters);
      gains.clear();
      for (const auto& booster : boosters) gains.push_back(booster->gains());
    }
    if (rounds >= best + best / 4 + 2 * stride) break;
  }
  for (const auto& booster : boosters) {
    forests.emplace_back(booster->forest()).truncate(best + 1, outputs);
  }
  const double unexplained = std::clamp(scaled_brier(held_out, sample), 0.02, 0.9);
  noise_ratio = unexplained / (1 - unexplained);
}

std::vector<Vector> BoostedFolds::relevance(const Binning& binning,
                                            const Features& features) const {
  const Indices sources = features.source_columns();
  Indices binned_of;
  for (Index k = 0; k < std::ssize(binning.columns); ++k) {
    const Index column = binning.columns[k].column;
    binned_of.resize(std::max(std::ssize(binned_of), column + 1));
    binned_of[column] = k;
  }
  std::vector<Vector> shares;
  if (sources.empty()) return shares;
  for (const std::vector<float>& gain : gains) {
    Vector share(std::ssize(sources));
    for (Index k = 0; k < share.size(); ++k) share[k] = gain[binned_of[sources[k]]] + 1e-6;
    share = (share.array() < kNegligibleGain * share.maxCoeff()).select(0, share);
    shares.emplace_back(share / share.sum());
  }
  return shares;
}

std::unique_ptr<Family> boosted_family(const BoostedFolds& boosted) {
  auto family = std::make_unique<ForestFamily>("boosted trees", kLogitLink, boosted.forests,
                                               boosted.held_out, boosted.level_effects);
  family->prior = kBoostedPrior;
  return family;
}

std::unique_ptr<Family> tree_kernel_family(const BoostedFolds& boosted, const Sample& sample,
                                           const Bins& bins, const Binning& binning,
                                           const Execution& execution) {
  const Index scored = boosted.held_out.rows();
  const Index outputs = sample.outputs.cols();
  std::vector<Forest> forests(sample.fold_count);
  Matrix held_out(scored, outputs);
  execution.parallel_for(sample.fold_count, [&](Index index) {
    const int fold = static_cast<int>(index);
    Forest& forest = forests[fold] = kernel_trees(boosted.forests[fold], outputs);
    // Many rows are solved in random parts and the solutions averaged. That averages their
    // variance too, so each part takes only its share of gamma.
    const Indices rows = sample.outside(fold, all_rows(scored));
    const Index n = std::ssize(rows);
    const Index parts = (n + kRegionRows - 1) / kRegionRows;
    const double gamma = kKernelGamma * boosted.noise_ratio / parts;
    for (Index part = 0; part < parts; ++part) {
      add_solution(forest, sample, bins, binning,
                   {rows.begin() + part * n / parts, rows.begin() + (part + 1) * n / parts}, gamma,
                   1.0 / parts, execution);
    }
    const Indices held = sample.inside(fold, all_rows(scored));
    const Matrix scores = forest.predict(take_bins(bins, held, std::ssize(held)), binning, outputs);
    for (Index i = 0; i < scores.rows(); ++i) held_out.row(held[i]) = scores.row(i);
  });
  return std::make_unique<ForestFamily>("tree kernel", kProbabilityLink, std::move(forests),
                                        std::move(held_out));
}

}  // namespace lusi::automatic
