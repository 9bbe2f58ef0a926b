#include "lusi/study/results.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "lusi/limits.h"

namespace lusi::study {

Index first_best(const double* scores, const Indices& candidates) {
  double least = kInfinity;
  for (const Index c : candidates) least = std::min(least, scores[c]);
  return *std::find_if(candidates.begin(), candidates.end(),
                       [&](Index c) { return scores[c] <= least + kScoreResolution; });
}

Results::Results(Design design, std::vector<Run> runs)
    : design_(std::move(design)), runs_(std::move(runs)) {
  Index samples = 0;
  std::set<std::int64_t> seeds;
  for (const Run& run : runs_) {
    require(run.repetitions > 0 && run.repetitions <= kMaxRows && seeds.insert(run.seed).second,
            "each run needs samples and a seed of its own");
    samples += run.repetitions;
  }
  const std::size_t matrices = 2 * design_.settings.sizes.size() * design_.measures.size();
  const auto candidates = static_cast<Index>(design_.candidates.size());
  require_memory(8.0 * static_cast<double>(matrices * candidates) * static_cast<double>(samples),
                 default_memory_bytes(), "the study's scores", "use fewer repetitions");
  scores_.assign(matrices, RowMatrix::Constant(samples, candidates, kMissing));
}

std::size_t Results::position(Index size, bool refit, Index measure) const {
  const Indices& sizes = design_.settings.sizes;
  const auto found = std::find(sizes.begin(), sizes.end(), size);
  require(found != sizes.end(), "the study has no samples of size ", size);
  require(measure >= 0 && measure < std::ssize(design_.measures), "there is no such measure");
  return (2 * (found - sizes.begin()) + (refit ? 1 : 0)) * design_.measures.size() + measure;
}

const RowMatrix& Results::scores(Index size, bool refit, Index measure) const {
  return scores_[position(size, refit, measure)];
}

void Results::store(const Task& task, const Rows& scores) {
  require(scores.rows() == std::ssize(design_.measures) &&
              scores.cols() == std::ssize(design_.candidates),
          "these scores are of another study");
  Index row = task.sample;
  auto run = runs_.begin();
  for (; run != runs_.end() && run->seed != task.seed; ++run) row += run->repetitions;
  require(run != runs_.end() && task.sample >= 0 && task.sample < run->repetitions,
          "the study has no sample ", task.sample, " of seed ", task.seed);
  for (Index measure = 0; measure < scores.rows(); ++measure) {
    scores_[position(task.size, task.refit, measure)].row(row) = scores.row(measure);
  }
}

Index Results::best(Index size, Index metric, const Family& family) const {
  const RowMatrix& matrix = scores(size, false, metric);
  std::vector<double> means(matrix.cols());
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (const Index c : family.candidates) {
      means[c] += matrix(row, c) / static_cast<double>(matrix.rows());
    }
  }
  return first_best(means.data(), family.candidates);
}

// A row must hold just the wanted candidates. Fits start from one another, so one that was scored
// in other company could differ in its last digits from that of a study run in one go.
std::vector<Task> Results::unfinished(Index size, bool refit, const Indices& candidates) const {
  std::vector<bool> wanted(design_.candidates.size(), candidates.empty());
  for (const Index c : candidates) wanted[c] = true;
  const Index measures = refit ? design_.metrics : std::ssize(design_.measures);
  const auto finished = [&](Index row) {
    for (Index measure = 0; measure < measures; ++measure) {
      const RowMatrix& matrix = scores(size, refit, measure);
      for (Index c = 0; c < matrix.cols(); ++c) {
        if (std::isfinite(matrix(row, c)) != wanted[c]) return false;
      }
    }
    return true;
  };
  std::vector<Task> tasks;
  Index row = 0;
  for (const Run& run : runs_) {
    for (Index sample = 0; sample < run.repetitions; ++sample) {
      if (!finished(row++)) tasks.push_back({size, run.seed, sample, refit, candidates});
    }
  }
  return tasks;
}

std::vector<Task> Results::pending() const {
  std::vector<Task> tasks;
  for (const Index size : design_.settings.sizes) {
    std::vector<Task> next = unfinished(size, false, {});
    if (next.empty()) {
      std::set<Index> chosen;
      for (Index metric = 0; metric < design_.metrics; ++metric) {
        for (const Family& family : design_.families) chosen.insert(best(size, metric, family));
      }
      next = unfinished(size, true, {chosen.begin(), chosen.end()});
    }
    tasks.insert(tasks.end(), next.begin(), next.end());
  }
  // Sizes take turns, so that the share of tasks done is the share of the work.
  std::stable_sort(tasks.begin(), tasks.end(), [](const Task& a, const Task& b) {
    return std::pair(a.seed, a.sample) < std::pair(b.seed, b.sample);
  });
  return tasks;
}

}  // namespace lusi::study
