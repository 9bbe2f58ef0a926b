#include "auto/average.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "auto/ensemble.h"

namespace lusi::automatic {
namespace {

constexpr double kLeastWeight = 0.02;  // of a family that is worth its time when predicting
// With this many rows held-out scores are precise, and a family goes if the others come so close.
constexpr Index kRowsToThin = 10'000;
constexpr double kCloseEnough = 1.002;
constexpr LinkPrior kAverageLink{0, 1, 300, 10};

}  // namespace

Average::Average(const Families& families, const Sample& sample, const Indices& rows,
                 const AutoOptions& options, const Execution& execution)
    : outcomes_(sample.take(rows)) {
  for (std::size_t f = 0; f < families.size(); ++f) {
    for (const Matrix& scores : families[f]->held_out) {
      family_.push_back(f);
      logits_.push_back(take_rows(scores, rows));
    }
  }
  const auto link_of = [&](const Matrix& scores, LinkPrior prior) {
    if (!options.uses(AutoPart::link)) return Link::of(prior, scores.cols());
    return Link::fit(scores, outcomes_, prior);
  };
  links_.resize(logits_.size());
  execution.sized_for(1000.0 * logits_.size() * logits_[0].size())
      .parallel_for(std::ssize(logits_), [&](Index m) {
        links_[m] = link_of(logits_[m], families[family_[m]]->link);
        logits_[m] = links_[m].apply(std::move(logits_[m]));
      });
  options.uses(AutoPart::averaging) ? weigh(families) : choose_best();
  last_ = link_of(weighted_sum(logits_, weights_), kAverageLink);
}

std::vector<double> Average::family_weights() const {
  std::vector<double> sums(family_.back() + 1, 0.0);
  for (Index m = 0; m < weights_.size(); ++m) sums[family_[m]] += weights_[m];
  return sums;
}

// A family's prior is shared among its members, however many it has.
void Average::weigh(const Families& families) {
  Vector prior(std::ssize(logits_));
  for (Index m = 0; m < prior.size(); ++m) {
    prior[m] = families[family_[m]]->prior / std::ranges::count(family_, family_[m]);
  }
  const Vector mixture = stacking_weights(logits_, prior, outcomes_);
  Indices kept = all_rows(mixture.size());
  weights_ = freed_weights(logits_, mixture, kept, outcomes_);
  const std::vector<double> sums = family_weights();
  if (std::erase_if(kept, [&](Index m) { return std::abs(sums[family_[m]]) < kLeastWeight; }) > 0) {
    weights_ = freed_weights(logits_, mixture, kept, outcomes_);
  }
  if (outcomes_.weights.size() >= kRowsToThin) thin(mixture, std::move(kept));
}

// Large tables have many rows to predict, and a kernel costs ten times as much there as the trees.
void Average::thin(const Vector& mixture, Indices kept) {
  const auto brier = [&](const Vector& weights) {
    return scaled_brier(weighted_sum(logits_, weights), outcomes_);
  };
  const double allowed = kCloseEnough * brier(weights_);
  const std::vector<double> sums = family_weights();
  Indices order = all_rows(std::ssize(sums));
  std::ranges::stable_sort(order, {}, [&](Index f) { return std::abs(sums[f]); });
  order.pop_back();
  for (const Index f : order) {
    Indices rest = kept;
    if (std::erase_if(rest, [&](Index m) { return std::cmp_equal(family_[m], f); }) == 0) continue;
    Vector weights = freed_weights(logits_, mixture, rest, outcomes_);
    if (brier(weights) > allowed) continue;
    weights_ = std::move(weights);
    kept = std::move(rest);
  }
}

void Average::choose_best() {
  std::vector<double> scores;
  for (const Matrix& member : logits_) scores.push_back(scaled_brier(member, outcomes_));
  weights_ = Vector::Zero(std::ssize(scores));
  weights_[std::ranges::min_element(scores) - scores.begin()] = 1;
}

std::vector<MemberSummary> Average::keep(Families& families, Ensemble& ensemble) const {
  const std::vector<double> sums = family_weights();
  std::vector<MemberSummary> summaries;
  ensemble.bias = last_.bias;
  for (std::size_t f = 0; f < families.size(); ++f) {
    std::vector<double> factors;
    double brier = kInfinity;
    for (Index m = 0; m < weights_.size(); ++m) {
      if (family_[m] != f) continue;
      factors.push_back(last_.slope * weights_[m] * links_[m].slope);
      ensemble.bias += last_.slope * weights_[m] * links_[m].bias;
      brier = std::min(brier, scaled_brier(logits_[m], outcomes_));
    }
    if (sums[f] != 0) families[f]->keep(factors, ensemble);
    summaries.push_back({families[f]->name, sums[f], brier});
  }
  std::ranges::stable_sort(summaries, std::greater(), &MemberSummary::weight);
  return summaries;
}

}  // namespace lusi::automatic
