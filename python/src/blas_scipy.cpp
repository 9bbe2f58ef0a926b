// BLAS and LAPACK from SciPy, which is imported only when a routine is first needed.
#include <atomic>

#include "binding.h"
#include "linalg/blas_provider.h"

namespace lusi::blas {
namespace {

namespace nb = nanobind;

std::atomic<int> users = 0;
std::atomic<bool> limited = false;  // lusi._blas.limit_threads() is in force

// No C++ lock is held while waiting for the GIL, so the two cannot deadlock.
void limit_threads(Routines& table) {
  const nb::gil_scoped_acquire held;
  const nb::module_ source = nb::module_::import_("lusi._blas");
  static bool loaded = false;  // guarded by the GIL
  if (!loaded) {
    const auto address = [&](const char* name) {
      return nb::cast<nb::capsule>(source.attr("routine")(name)).data();
    };
#define LUSI_ADDRESS(name) {address("d" #name), address("s" #name)},
    const Routines found{LUSI_BLAS_ROUTINES(LUSI_ADDRESS) LUSI_LAPACK_ROUTINES(LUSI_ADDRESS)};
    if (!std::exchange(loaded, true)) table = found;
  }
  source.attr("limit_threads")();
  if (limited.exchange(true)) source.attr("restore_threads")();  // another thread came first
}

}  // namespace

const Routines& routines() {
  static Routines table;
  if (!limited) limit_threads(table);
  return table;
}

void retain() { ++users; }

void release() {
  if (--users > 0 || !limited.exchange(false)) return;
  const nb::gil_scoped_acquire held;
  nb::module_::import_("lusi._blas").attr("restore_threads")();
}

}  // namespace lusi::blas
