#include "lusi/study.h"

#include <atomic>
#include <cmath>
#include <mutex>
#include <utility>

#include "lusi/folds.h"
#include "study/fitter.h"
#include "study/population.h"
#include "study/records.h"

namespace lusi::study {
namespace {

std::unique_ptr<Population> make_population(const Design& design, const Inputs& inputs) {
  if (!design.settings.population.table) return simulated_population(design, inputs);
  require(inputs.table.has_value(), "its table's rows must be given");
  return table_population(design, *inputs.table);
}

Random random_for(const Task& task) {
  return {static_cast<std::uint64_t>(task.seed), static_cast<std::uint64_t>(task.size),
          static_cast<std::uint64_t>(task.sample), static_cast<std::uint64_t>(task.refit)};
}

// Passes scores on in the order of their tasks. A thread that finds another doing so goes back to
// work instead of waiting.
class Outbox {
 public:
  explicit Outbox(const Study::Done& done) : done_(done) {}

  void post(std::size_t task, RowMatrix scores) {
    std::unique_lock lock(mutex_);
    waiting_.emplace(task, std::move(scores));
    if (std::exchange(delivering_, true)) return;
    while (const auto item = waiting_.extract(next_)) {
      lock.unlock();
      done_(item.key(), item.mapped());
      lock.lock();
      ++next_;
    }
    delivering_ = false;
  }

  // Once the threads have stopped early: the tasks that were finished out of turn.
  void flush() const {
    for (const auto& [task, scores] : waiting_) done_(task, scores);
  }

 private:
  const Study::Done& done_;
  std::mutex mutex_;
  std::map<std::size_t, RowMatrix> waiting_;
  std::size_t next_ = 0;
  bool delivering_ = false;
};

}  // namespace

struct Study::Parts {
  Parts(const Settings& settings, Inputs given)
      : design(settings),
        inputs(std::move(given)),
        population(within("population", [&] { return make_population(design, inputs); })),
        fitter(design, inputs) {
    for (const auto& score : design.settings.scores) {
      scores.push_back(find_function(inputs.scores, score.second.substr(kFunctionPrefix.size())));
    }
  }

  RowMatrix score(const Task& task, const Execution& execution) const;
  Vector measure(const Sample& sample, const Estimate& estimate) const;
  Vector cross_validate(const Dataset& data, std::uint64_t seed, const Execution& execution) const;

  Design design;
  Inputs inputs;
  std::unique_ptr<Population> population;
  Fitter fitter;
  std::vector<Inputs::Score> scores;
};

Vector Study::Parts::measure(const Sample& sample, const Estimate& estimate) const {
  Vector values(design.metrics);
  Index filled = 0;
  for (const double risk : population->score(sample, estimate)) values[filled++] = risk;
  if (!scores.empty()) {
    const Vector fit = estimate(sample.test->rows);
    for (const Inputs::Score& score : scores) {
      values[filled++] = score(sample.test->rows, sample.test->truth, fit);
    }
  }
  for (Index metric = 0; metric < values.size(); ++metric) {
    require(std::isfinite(values[metric]), "the score ", design.measures[metric], " is ",
            values[metric]);
  }
  return values;
}

// Each candidate's Brier score on rows that it was not fitted to.
Vector Study::Parts::cross_validate(const Dataset& data, std::uint64_t seed,
                                    const Execution& execution) const {
  const Index rows = data.targets.size();
  const std::vector<int> labels(data.targets.begin(), data.targets.end());
  const std::vector<int> fold_of = assign_folds({}, labels, {}, design.settings.folds, seed);
  Vector sums = Vector::Zero(std::ssize(design.candidates));
  for (int fold = 0; fold < design.settings.folds; ++fold) {
    Indices kept;
    Indices left_out;
    for (Index i = 0; i < rows; ++i) (fold_of[i] == fold ? left_out : kept).push_back(i);
    const Dataset test = data.take(left_out);
    const auto add = [&](std::span<const Index> candidates, const Estimate& estimate) {
      const double squares = (estimate(test.table) - test.targets).squaredNorm();
      for (const Index c : candidates) sums[c] += squares;
    };
    fitter.fit(data.take(kept), {}, add, execution);
  }
  return sums / static_cast<double>(rows);
}

RowMatrix Study::Parts::score(const Task& task, const Execution& execution) const {
  Random random = random_for(task);
  const Sample sample = population->draw(task.size, random);
  RowMatrix result =
      RowMatrix::Constant(std::ssize(design.measures), std::ssize(design.candidates), kMissing);
  const auto record = [&](std::span<const Index> candidates, const Estimate& estimate) {
    const Vector values = measure(sample, estimate);
    for (const Index c : candidates) {
      result.col(c).head(values.size()) = values;
      if (design.stabilised) result(*design.stabilised, c) = estimate.stabilised ? 1 : 0;
    }
  };
  fitter.fit(sample.data, task.candidates, record, execution);
  if (design.criterion && !task.refit) {
    result.row(*design.criterion) = cross_validate(sample.data, random.bits(), execution);
  }
  return result;
}

Study::Study(const Settings& settings, Inputs inputs)
    : parts_(std::make_shared<Parts>(settings, std::move(inputs))) {
  parts_->fitter.check(sample({design().settings.sizes.front(), settings.seed, 0, false, {}}));
}

const Design& Study::design() const { return parts_->design; }

const Facts& Study::facts() const { return parts_->population->facts(); }

Dataset Study::sample(const Task& task) const {
  require(task.size > 0 && task.sample >= 0, "a sample needs a size above 0 and a number from 0");
  Random random = random_for(task);
  return parts_->population->draw(task.size, random).data;
}

void Study::score(const std::vector<Task>& tasks, const Done& done,
                  const Execution& execution) const {
  const bool refitting = std::ranges::all_of(tasks, &Task::refit);
  std::atomic<double> finished = 0;
  Outbox outbox(done);
  const auto work = [&](Index i) {
    const Task& task = tasks[i];
    const std::string place = text(task.refit ? "second " : "", "sample ", task.sample, " of size ",
                                   task.size, " and seed ", task.seed);
    outbox.post(i, within(place, [&] { return parts_->score(task, execution.silent()); }));
    execution.report(refitting ? "refitting the best" : "fitting",
                     (finished += 1) / static_cast<double>(tasks.size()));
  };
  try {
    execution.parallel_for(std::ssize(tasks), work);
  } catch (...) {
    outbox.flush();
    throw;
  }
}

Results Study::run(const Execution& execution) const {
  Results results(design(), {{design().settings.seed, design().settings.repetitions}});
  for (auto tasks = results.pending(); !tasks.empty(); tasks = results.pending()) {
    const auto store = [&](std::size_t i, const RowMatrix& scores) {
      results.store(tasks[i], scores);
    };
    score(tasks, store, execution);
  }
  return results;
}

}  // namespace lusi::study
