// The score matrices of a study, complete or not, and the work that would complete them.
#pragma once

#include <cstdint>
#include <vector>

#include "lusi/study/design.h"

namespace lusi::study {

// A sample, and the candidates to fit to it.
struct Task {
  Index size = 0;
  std::int64_t seed = 0;
  Index sample = 0;
  bool refit = false;  // whether it is of the second, independent set, which scores the best
  Indices candidates;  // empty for all

  void fields(auto&& visit) {
    visit("size", size);
    visit("seed", seed);
    visit("sample", sample);
    visit("refit", refit);
    visit("candidates", candidates);
  }
};

// The samples 0 to repetitions - 1 of one seed. Results of several seeds can be pooled.
struct Run {
  std::int64_t seed = 0;
  Index repetitions = 0;

  void fields(auto&& visit) {
    visit("seed", seed);
    visit("repetitions", repetitions);
  }
};

class Results {
 public:
  // Nothing is scored yet. Throws LimitError if the matrices would not fit in memory.
  Results(Design design, std::vector<Run> runs);

  const Design& design() const { return design_; }
  const std::vector<Run>& runs() const { return runs_; }

  // A row for each sample, run after run, and a column for each candidate. NaN is not scored.
  const RowMatrix& scores(Index size, bool refit, Index measure) const;

  // Takes a task's scores, a row for each measure.
  void store(const Task& task, const Rows& scores);

  // What can be done next; nothing once the study is complete. A size's refits come only after
  // its first samples, which decide what is refitted.
  std::vector<Task> pending() const;

  // The family's candidate with the least mean score on the first samples; of equals, the first.
  Index best(Index size, Index metric, const Family& family) const;

 private:
  std::size_t position(Index size, bool refit, Index measure) const;
  std::vector<Task> unfinished(Index size, bool refit, const Indices& candidates) const;

  Design design_;
  std::vector<Run> runs_;
  std::vector<RowMatrix> scores_;
};

// Scores that differ by less are equal: the rest is the solver's rounding.
inline constexpr double kScoreResolution = 1e-9;

// The first of the candidates whose score is within kScoreResolution of their least.
Index first_best(const double* scores, const Indices& candidates);

}  // namespace lusi::study
