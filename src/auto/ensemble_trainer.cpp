#include "auto/ensemble_trainer.h"

#include <algorithm>
#include <cmath>

#include "auto/averaging.h"
#include "auto/kernel_members.h"
#include "auto/tree_members.h"
#include "lusi/limits.h"

namespace lusi::automatic {
namespace {

// The trees learn from all rows. The other members and the averaging use at most this many, and
// fewer if their coded features or their scores would pass these numbers of cells.
constexpr Index kMaxScoredRows = 65'536;
constexpr Index kMaxFeatureCells = 8'000'000;
constexpr Index kMaxScoreCells = 2'000'000;
constexpr double kLeastWeight = 0.01;  // of a family that is worth its time when predicting

using Parts = std::vector<AutoPart>;

bool uses(const Parts& without, AutoPart part) {
  return std::ranges::find(without, part) == without.end();
}

Index scored_rows(const Sample& sample, Index dimension) {
  const Index by_features =
      std::max(kMaxFeatureCells, sample.cells.size()) / std::max<Index>(dimension, 1);
  const Index affordable =
      std::min({kMaxScoredRows, by_features, kMaxScoreCells / sample.outputs.cols()});
  return std::min(sample.rows(), std::max(affordable, kRegionRows));
}

Vector base_logits(const Sample& sample) {
  Vector logits(sample.base_rate.size());
  for (Index c = 0; c < logits.size(); ++c) {
    const double rate = std::clamp(sample.base_rate[c], 1e-15, 1 - 1e-15);
    logits[c] = std::log(logits.size() == 1 ? rate / (1 - rate) : rate);
  }
  return logits;
}

// Codes the columns, and returns how many rows are scored.
Index prepare(const TrainingSet& set, const Sample& sample, Ensemble& ensemble,
              const Execution& execution) {
  const Index n = std::min(sample.rows(), kMaxScoredRows);
  const Vector weights = sample.weights.head(n);
  Features features = Features::fit(set.columns, sample.cells.topRows(n), weights, execution);
  ensemble.binning = Binning::fit(set.columns, features, sample.cells);
  const Index scored = scored_rows(sample, features.dimension());
  require_memory(40.0 * scored * features.dimension(), default_memory_bytes(), "coding the columns",
                 "leave out columns, above all those with many levels");
  ensemble.cells = sample.cells.topRows(scored);
  ensemble.coding = ViewCoding::fit(std::move(features), ensemble.cells, weights, execution);
  ensemble.views = ensemble.coding.transform(ensemble.cells, execution);
  return scored;
}

using Job = std::function<Family(const Execution&)>;

// Small jobs run side by side; large ones in turn, each on all threads.
void run_jobs(const std::vector<Job>& jobs, Index rows, std::vector<Family>& families,
              const Execution& execution) {
  const Index count = std::ssize(jobs);
  std::vector<Family> results(count);
  (rows <= 4 * kRegionRows ? execution : execution.sized_for(0)).parallel_for(count, [&](Index k) {
    execution.report("fitting members", static_cast<double>(k) / count);
    results[k] = jobs[k](execution.part(1.0 * k / count, (k + 1.0) / count));
  });
  std::ranges::move(results, std::back_inserter(families));
}

// `boosted` is filled here, and must outlive the families.
std::vector<Family> fit_members(const Sample& sample, const Ensemble& ensemble, Index scored,
                                const Parts& without, std::optional<BoostedFolds>& boosted,
                                const Execution& execution) {
  const Views& views = ensemble.views;
  const Binning& binning = ensemble.binning;
  const bool has_features = views[RowView::standard].cols() > 0;
  const bool learned = uses(without, AutoPart::learned_kernels);
  std::array<Partition, 3> partitions;
  execution.sized_for(scored > kRegionRows ? kInfinity : 0).parallel_for(3, [&](Index v) {
    if (views.points[v].cols() > 0) {
      partitions[v] = Partition::fit(views.points[v], all_rows(scored));
    }
  });

  Bins bins;
  std::vector<Job> jobs;
  if (learned || uses(without, AutoPart::trees)) {
    jobs.emplace_back([&](const Execution& e) {
      bins = binning.transform(sample.cells);
      return boosted_trees(boosted.emplace(sample, bins, binning, scored, e));
    });
  }
  for (const KernelRecipe& recipe : fixed_kernels()) {
    if (views[recipe.view].cols() == 0) continue;
    jobs.emplace_back([&, recipe](const Execution& e) {
      return fit_fixed_kernel(recipe, sample, views, partitions[static_cast<int>(recipe.view)],
                              uses(without, AutoPart::v_matrix), e);
    });
  }
  if (has_features && uses(without, AutoPart::neighbours)) {
    jobs.emplace_back([&](const Execution& e) {
      return fit_neighbours(sample, views, partitions[static_cast<int>(RowView::ranks)], e);
    });
  }
  std::vector<Family> families;
  run_jobs(jobs, sample.rows(), families, execution.part(0, 0.8));
  if (boosted && !uses(without, AutoPart::trees)) families.erase(families.begin());
  if (!learned) return families;

  jobs = {[&](const Execution& e) { return fit_tree_kernel(*boosted, sample, bins, binning, e); }};
  if (has_features) {
    jobs.emplace_back([&](const Execution& e) {
      return fit_relevance_kernel(boosted->relevance(binning, ensemble.coding.features),
                                  boosted->noise_ratio, sample, views, e);
    });
  }
  run_jobs(jobs, sample.rows(), families, execution.part(0.8, 1));
  return families;
}

struct Members {
  std::vector<std::size_t> family;
  std::vector<Link> links;
  std::vector<Matrix> logits;
  Vector weights;

  // Links each member's scores, which it takes from the families.
  Members(std::vector<Family>& families, const Sample& sample, bool fit_links,
          const Execution& execution) {
    for (std::size_t f = 0; f < families.size(); ++f) {
      family.insert(family.end(), families[f].held_out.size(), f);
      std::ranges::move(families[f].held_out, std::back_inserter(logits));
    }
    links.resize(logits.size());
    execution.sized_for(1000.0 * logits.size() * logits[0].size())
        .parallel_for(std::ssize(logits), [&](Index m) {
          LinkPrior prior = families[family[m]].link;
          if (!fit_links) prior.slope_precision = prior.bias_precision = 1e12;
          links[m] = Link::fit(logits[m], sample, prior);
          logits[m] = links[m].apply(std::move(logits[m]));
        });
  }

  std::vector<double> family_weights() const {
    std::vector<double> sums(family.back() + 1, 0.0);
    for (Index m = 0; m < weights.size(); ++m) sums[family[m]] += weights[m];
    return sums;
  }

  // Every family is equally likely beforehand, however many members it has.
  void weigh(const Sample& sample) {
    Vector prior(std::ssize(logits));
    for (Index m = 0; m < prior.size(); ++m) prior[m] = 1.0 / std::ranges::count(family, family[m]);
    weights = stacking_weights(logits, prior, sample);
    const std::vector<double> sums = family_weights();
    for (Index m = 0; m < weights.size(); ++m) {
      if (sums[family[m]] < kLeastWeight) weights[m] = 0;
    }
    weights /= weights.sum();
  }

  void choose_best(const Sample& sample) {
    std::vector<double> scores;
    for (const Matrix& member : logits) scores.push_back(scaled_brier(member, sample));
    weights = Vector::Zero(std::ssize(scores));
    weights[std::ranges::min_element(scores) - scores.begin()] = 1;
  }
};

// Fills the ensemble and the summary, and returns the held-out logits of the average.
Matrix average(std::vector<Family>& families, const Sample& sample, const Parts& without,
               EnsembleFit& fit, const Execution& execution) {
  Members members(families, sample, uses(without, AutoPart::link), execution);
  uses(without, AutoPart::averaging) ? members.weigh(sample) : members.choose_best(sample);
  Matrix logits = Matrix::Zero(members.logits[0].rows(), sample.outputs.cols());
  for (Index m = 0; m < members.weights.size(); ++m) {
    logits += members.weights[m] * members.logits[m];
  }
  // An average is less noisy than its members, so it can afford to be a little bolder.
  Link last{1, Vector::Zero(logits.cols())};
  if (uses(without, AutoPart::link)) last = Link::fit(logits, sample, kLogitLink);

  fit.ensemble.bias = last.bias;
  const std::vector<double> family_weights = members.family_weights();
  for (std::size_t f = 0; f < families.size(); ++f) {
    std::vector<double> factors;
    double brier = kInfinity;
    for (Index m = 0; m < members.weights.size(); ++m) {
      if (members.family[m] != f) continue;
      factors.push_back(last.slope * members.weights[m] * members.links[m].slope);
      fit.ensemble.bias += last.slope * members.weights[m] * members.links[m].bias;
      brier = std::min(brier, scaled_brier(members.logits[m], sample));
    }
    if (family_weights[f] > 0) families[f].keep(factors, fit.ensemble);
    fit.summary.members.push_back({families[f].name, family_weights[f], brier});
  }
  std::ranges::stable_sort(fit.summary.members, std::greater(), &MemberSummary::weight);
  return last.apply(std::move(logits));
}

}  // namespace

EnsembleFit fit_ensemble(const TrainingSet& set, const Parts& without, const Execution& execution) {
  require_memory(40.0 * set.rows() * std::ssize(set.classes), default_memory_bytes(),
                 "a probability for each row and class", "fit on fewer rows");
  const Sample sample(set);
  execution.report("coding columns", 0.02);
  EnsembleFit fit;
  Ensemble& ensemble = fit.ensemble;
  const Index scored = prepare(set, sample, ensemble, execution);
  fit.summary.rows = set.rows();
  fit.summary.features = std::ssize(ensemble.binning.columns);

  std::optional<BoostedFolds> boosted;
  std::vector<Family> families;
  if (fit.summary.features > 0 && sample.fold_count >= 2) {
    families = fit_members(sample, ensemble, scored, without, boosted, execution.part(0.05, 0.95));
  }
  execution.report("averaging", 0.95);
  ensemble.bias = base_logits(sample);
  const Matrix logits = families.empty() ? ensemble.bias.transpose().replicate(scored, 1)
                                         : average(families, sample, without, fit, execution);
  fit.summary.brier = scaled_brier(logits, sample);

  if (ensemble.kernels.empty() && !ensemble.neighbours) {  // then no training row is stored
    ensemble.cells = {};
    ensemble.views = {};
    ensemble.coding = {};
  }
  if (ensemble.forest.trees() == 0) ensemble.binning = {};
  fit.held_out = Matrix::Constant(set.rows(), logits.cols(), kMissing);
  for (Index i = 0; i < set.rows(); ++i) {
    const Index row = sample.row_of[i];
    if (row >= 0 && row < scored) fit.held_out.row(i) = logits.row(row);
  }
  return fit;
}

}  // namespace lusi::automatic
