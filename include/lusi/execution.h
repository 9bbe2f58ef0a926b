#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

namespace lusi {

// Cores that this process may use, by its affinity, its CPU quota and OMP_NUM_THREADS.
int available_threads();

// How a computation runs: its threads, its progress and its cancellation. Copies share the last
// two. Results never depend on the number of threads. While one exists, BLAS runs on one thread.
class Execution {
 public:
  // Called about twenty times a second, only on the thread that made the Execution.
  // Returning false stops the work with Cancelled; an exception passes through to the caller.
  using Progress = std::function<bool(std::string_view stage, double fraction)>;

  // threads <= 0 means available_threads().
  explicit Execution(int threads = 0, Progress progress = {});

  // 1 inside a parallel_for, where further loops run on the calling thread.
  int threads() const;

  // Throws if the work should stop. Cheap enough to call every few microseconds.
  void check() const;

  // Names the current stage and how much of this Execution's part is done, then checks.
  void report(std::string_view stage, double fraction) const;

  // For a subtask, whose fractions 0 to 1 become `from` to `to` of this one's.
  Execution part(double from, double to) const;

  // For a subtask whose own reports are not shown.
  Execution silent() const;

  // One thread if the work, in floating-point operations, would not repay starting another.
  Execution sized_for(double operations) const;

  // Runs task(0) ... task(count - 1), started in that order, and rethrows the first failure.
  // Threads live only for the call, so forking is safe.
  void parallel_for(std::ptrdiff_t count, const std::function<void(std::ptrdiff_t)>& task) const;

  // The same over consecutive ranges of at most `block` items.
  void parallel_blocks(
      std::ptrdiff_t count, std::ptrdiff_t block,
      const std::function<void(std::ptrdiff_t begin, std::ptrdiff_t size)>& task) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
  int threads_;
  double from_ = 0;
  double span_ = 1;
};

}  // namespace lusi
