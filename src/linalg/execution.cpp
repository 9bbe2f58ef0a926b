#include "lusi/execution.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "linalg/blas_provider.h"
#include "lusi/errors.h"

namespace lusi {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kProgressInterval = std::chrono::milliseconds(50);
constexpr double kOperationsWorthAThread = 2e6;

thread_local bool inside_parallel_loop = false;

double cpu_quota() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::ceil(quota / period) : HUGE_VAL;
}

}  // namespace

int available_threads() {
  static const double quota = cpu_quota();
#ifdef __linux__
  cpu_set_t cores;
  int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
#else
  int count = static_cast<int>(std::thread::hardware_concurrency());
#endif
  if (const char* setting = std::getenv("OMP_NUM_THREADS"); setting && std::atoi(setting) > 0) {
    count = std::min(count, std::atoi(setting));
  }
  return std::max(1, static_cast<int>(std::min<double>(count, quota)));
}

struct Execution::State {
  explicit State(Progress callback) : progress(std::move(callback)) { blas::retain(); }
  ~State() { blas::release(); }

  Progress progress;
  std::thread::id owner = std::this_thread::get_id();
  Clock::time_point next_call = Clock::now() + kProgressInterval;
  std::atomic<bool> cancelled = false;
  std::mutex mutex;  // guards stage and fraction
  std::string stage;
  double fraction = 0;
};

Execution::Execution(int threads, Progress progress)
    : state_(std::make_shared<State>(std::move(progress))),
      threads_(threads > 0 ? threads : available_threads()) {}

int Execution::threads() const { return inside_parallel_loop ? 1 : threads_; }

void Execution::check() const {
  State& state = *state_;
  if (!state.progress) return;
  if (!state.cancelled && std::this_thread::get_id() == state.owner &&
      Clock::now() >= state.next_call) {
    std::unique_lock lock(state.mutex);
    const std::string stage = state.stage;
    const double fraction = state.fraction;
    lock.unlock();
    try {
      state.cancelled = !state.progress(stage, fraction);
    } catch (...) {
      state.cancelled = true;
      throw;
    }
    state.next_call = Clock::now() + kProgressInterval;
  }
  require<Cancelled>(!state.cancelled, "the computation was cancelled");
}

void Execution::report(std::string_view stage, double fraction) const {
  if (state_->progress && span_ > 0) {
    const std::lock_guard lock(state_->mutex);
    state_->stage = stage;
    state_->fraction = from_ + span_ * fraction;
  }
  check();
}

Execution Execution::part(double from, double to) const {
  Execution subtask = *this;
  subtask.from_ = from_ + span_ * from;
  subtask.span_ = span_ * (to - from);
  return subtask;
}

Execution Execution::silent() const { return part(0, 0); }

Execution Execution::sized_for(double operations) const {
  Execution sized = *this;
  sized.threads_ =
      static_cast<int>(std::clamp<double>(operations / kOperationsWorthAThread, 1, threads_));
  return sized;
}

void Execution::parallel_for(std::ptrdiff_t count,
                             const std::function<void(std::ptrdiff_t)>& task) const {
  const std::ptrdiff_t workers = std::min<std::ptrdiff_t>(threads(), count);
  if (workers <= 1) {
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      check();
      task(i);
    }
    return;
  }

  // The failure of the earliest task wins, as it would on one thread; the cause of a
  // cancellation wins over the Cancelled that it raises elsewhere.
  std::atomic<std::ptrdiff_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  std::ptrdiff_t failed_task = 0;
  const auto fail = [&](std::ptrdiff_t index) {
    next = count;
    const std::lock_guard lock(mutex);
    if (failure && failed_task <= index) return;
    failure = std::current_exception();
    failed_task = index;
  };
  const auto guarded = [&](std::ptrdiff_t index, const auto& step) {
    try {
      step();
    } catch (const Cancelled&) {
      fail(count + 1);
    } catch (...) {
      fail(index);
    }
  };
  const auto work = [&] {
    inside_parallel_loop = true;
    for (std::ptrdiff_t i = next++; i < count; i = next++) {
      guarded(i, [&] { task(i); });
      guarded(count, [&] { check(); });
    }
    inside_parallel_loop = false;
  };

  std::vector<std::future<void>> others;
  for (std::ptrdiff_t i = 1; i < workers; ++i) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (const auto& other : others) {
    while (other.wait_for(kProgressInterval) != std::future_status::ready) {
      guarded(count, [&] { check(); });
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void Execution::parallel_blocks(
    std::ptrdiff_t count, std::ptrdiff_t block,
    const std::function<void(std::ptrdiff_t, std::ptrdiff_t)>& task) const {
  parallel_for((count + block - 1) / block,
               [&](std::ptrdiff_t i) { task(i * block, std::min(block, count - i * block)); });
}

}  // namespace lusi
