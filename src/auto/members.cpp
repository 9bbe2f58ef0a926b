#include "auto/members.h"

#include <algorithm>
#include <functional>

#include "auto/average.h"
#include "auto/kernel_members.h"
#include "auto/logistic.h"
#include "auto/tree_members.h"

namespace lusi::automatic {
namespace {

// With many regions, families are first fitted on a few, and go on only if they earn this weight.
constexpr double kPromisingWeight = 0.05;
constexpr Index kLeastRegionsToScreen = 5;
// Beyond this many rows boosting's own leaf values are as good as the tree kernel's.
constexpr Index kMaxTreeKernelRows = 2 * kRegionRows;

using Maker = std::function<std::unique_ptr<Family>(const Execution&)>;

// The regions, those with the most mixed classes first: they say most about a member.
Indices regions_by_mixture(const Scene& scene) {
  std::vector<double> mixture;
  for (const Region& region : scene.partition.regions) {
    const Matrix outputs = take_rows(scene.sample.outputs, region.owned_rows());
    double spread = 0;
    for (Index c = 0; c < outputs.cols(); ++c) {
      spread += outputs.col(c).mean() * (1 - outputs.col(c).mean());
    }
    mixture.push_back(spread);
  }
  Indices order = all_rows(scene.regions());
  std::ranges::stable_sort(order, std::greater(), [&](Index r) { return mixture[r]; });
  return order;
}

class MemberTrainer {
 public:
  MemberTrainer(const Sample& sample, Ensemble& ensemble, const AutoOptions& options)
      : scene_{sample, ensemble.views, ensemble.partition},
        ensemble_(ensemble),
        options_(options) {}

  Families fit(const Execution& execution) {
    const bool boosts = options_.uses(AutoPart::trees) || options_.uses(AutoPart::learned_kernels);
    const bool one_region = scene_.rows() <= kRegionRows;
    std::vector<Maker> makers;
    if (boosts) makers.emplace_back([this](const Execution& e) { return boost(e); });
    // Regions are cut along the columns that the trees find relevant. One region need not wait.
    if (!one_region) make(std::exchange(makers, {}), execution.part(0, 0.4));
    cut_regions();
    add_fixed_members(makers);
    make(makers, execution.part(one_region ? 0 : 0.4, 0.6));
    make(learned_members(), execution.part(0.6, 0.7));
    if (!later_.empty()) finish_promising(execution.part(0.7, 1));
    return std::move(families_);
  }

 private:
  bool has_features() const { return scene_.views[RowView::ranks].cols() > 0; }

  std::unique_ptr<Family> boost(const Execution& execution) {
    bins_ = ensemble_.binning.transform(scene_.sample.cells, execution);
    boosted_.emplace(scene_.sample, bins_, ensemble_.binning, scene_.rows(), execution);
    relevance_ = boosted_->relevance(ensemble_.binning, ensemble_.coding.features);
    return options_.uses(AutoPart::trees) ? boosted_family(*boosted_) : nullptr;
  }

  void cut_regions() {
    if (!has_features()) return;
    const Points& ranks = scene_.views[RowView::ranks];
    Vector shares = Vector::Constant(ranks.cols(), 1.0 / ranks.cols());
    for (const Vector& fold : relevance_) shares += fold;
    ensemble_.partition = Partition::fit(ranks, shares.cwiseSqrt());
    first_ = regions_by_mixture(scene_);
    const Index count = scene_.regions();
    pilots_.assign(first_.begin(), first_.begin() + (count < 12 ? 1 : count < 48 ? 2 : 4));
    if (count < kLeastRegionsToScreen) return;
    later_.assign(first_.begin() + (count + 9) / 6, first_.end());
    first_.resize(count - std::ssize(later_));
  }

  void add_fixed_members(std::vector<Maker>& makers) const {
    for (const KernelRecipe& recipe : fixed_kernels()) {
      if (scene_.views[recipe.view].cols() == 0) continue;
      makers.emplace_back([this, recipe](const Execution& e) {
        return fixed_kernel_family(recipe, scene_, pilots_, options_.uses(AutoPart::v_matrix), e);
      });
    }
    if (suits_logistic(scene_))
      makers.emplace_back([this](const Execution&) { return logistic_family(scene_); });
    if (!has_features() || !options_.uses(AutoPart::neighbours)) return;
    const auto add_spans = [&](const char* name, RowView view) {
      if (scene_.views[view].cols() == 0) return;
      makers.emplace_back(
          [=, this](const Execution& e) { return span_family(name, view, scene_, e); });
    };
    add_spans("class spans, whitened", RowView::whitened);
    add_spans("class spans", RowView::standard);
    makers.emplace_back([this](const Execution& e) { return neighbour_family(scene_, e); });
  }

  std::vector<Maker> learned_members() const {
    std::vector<Maker> makers;
    if (!options_.uses(AutoPart::learned_kernels)) return makers;
    if (scene_.sample.rows() <= kMaxTreeKernelRows) {
      makers.emplace_back([this](const Execution& e) {
        return tree_kernel_family(*boosted_, scene_.sample, bins_, ensemble_.binning, e);
      });
    }
    if (has_features()) {
      makers.emplace_back([this](const Execution& e) {
        return relevance_family(relevance_, boosted_->noise_ratio, scene_, e);
      });
    }
    return makers;
  }

  // Makes the families side by side, and fits each in the first regions.
  void make(const std::vector<Maker>& makers, const Execution& execution) {
    const Index count = std::ssize(makers);
    Families made(count);
    execution.parallel_for(count, [&](Index k) {
      execution.report("fitting members", static_cast<double>(k) / count);
      made[k] = makers[k](count == 1 ? execution : execution.silent());
      if (!made[k]) return;
      execution.parallel_for(std::ssize(first_),
                             [&](Index r) { made[k]->fit_region(first_[r], execution); });
    });
    std::erase(made, nullptr);
    std::ranges::move(made, std::back_inserter(families_));
  }

  void finish_promising(const Execution& execution) {
    Indices rows;
    for (const Index r : first_)
      std::ranges::copy(scene_.region(r).owned_rows(), std::back_inserter(rows));
    Average trial(families_, scene_.sample, rows, options_, execution);
    const std::vector<double> weights = trial.family_weights();
    const double least = std::min(kPromisingWeight, std::ranges::max(weights));
    // The trees are finished already, so they stay.
    for (std::size_t f = options_.uses(AutoPart::trees) ? 1 : 0; f < families_.size(); ++f) {
      if (weights[f] < least) families_[f].reset();
    }
    std::erase(families_, nullptr);
    const Index count = std::ssize(families_);
    const Index tasks = count * std::ssize(later_);
    execution.parallel_for(tasks, [&](Index task) {
      execution.report("fitting members", static_cast<double>(task) / tasks);
      families_[task % count]->fit_region(later_[task / count], execution);
    });
  }

  Scene scene_;
  Ensemble& ensemble_;
  const AutoOptions& options_;
  Bins bins_;
  std::optional<BoostedFolds> boosted_;
  std::vector<Vector> relevance_;
  Indices pilots_, first_, later_;  // regions: gamma is chosen on the pilots, which lead the first
  Families families_;
};

}  // namespace

Families fit_members(const Sample& sample, Ensemble& ensemble, const AutoOptions& options,
                     const Execution& execution) {
  const auto n = static_cast<double>(sample.rows());
  const double operations = n * n * (n + ensemble.coding.features.dimension());
  return MemberTrainer(sample, ensemble, options).fit(execution.sized_for(operations));
}

}  // namespace lusi::automatic
