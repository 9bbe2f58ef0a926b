#include <dlfcn.h>

#include <mutex>

#include "linalg/blas_provider.h"

extern "C" {
#define LUSI_DECLARE(name) \
  void d##name##_();       \
  void s##name##_();
LUSI_BLAS_ROUTINES(LUSI_DECLARE)
LUSI_LAPACK_ROUTINES(LUSI_DECLARE)
}

namespace lusi::blas {
namespace {

// OpenBLAS's switch. With another BLAS, its own environment variable should ask for one thread.
struct ThreadSwitch {
  int (*get)() = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "openblas_get_num_threads"));
  void (*set)(int) = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT,
                                                           "openblas_set_num_threads"));
  std::mutex mutex;
  int users = 0;
  int saved = 1;
};

ThreadSwitch& thread_switch() {
  static ThreadSwitch instance;
  return instance;
}

}  // namespace

const Routines& routines() {
#define LUSI_ADDRESS(name) \
  {reinterpret_cast<void*>(&d##name##_), reinterpret_cast<void*>(&s##name##_)},
  static const Routines linked{LUSI_BLAS_ROUTINES(LUSI_ADDRESS) LUSI_LAPACK_ROUTINES(LUSI_ADDRESS)};
  return linked;
}

void retain() {
  ThreadSwitch& threads = thread_switch();
  const std::lock_guard lock(threads.mutex);
  if (threads.users++ > 0 || !threads.set) return;
  threads.saved = threads.get();
  threads.set(1);
}

void release() {
  ThreadSwitch& threads = thread_switch();
  const std::lock_guard lock(threads.mutex);
  if (--threads.users == 0 && threads.set) threads.set(threads.saved);
}

}  // namespace lusi::blas
