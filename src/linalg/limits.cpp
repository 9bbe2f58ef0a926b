#include "lusi/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "lusi/errors.h"

namespace lusi {

double default_memory_bytes() {
  static const double machine = [] {
    double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
    for (const char* path :
         {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (double cap = 0; std::ifstream(path) >> cap) bytes = std::min(bytes, cap);
    }
    return bytes;
  }();
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  return std::min(machine, static_cast<double>(limit.rlim_cur)) / 2;
}

std::string format_bytes(double bytes) {
  for (const char* unit : {"bytes", "kB", "MB", "GB"}) {
    if (bytes < 1000) return text(std::round(bytes * 10) / 10, " ", unit);
    bytes /= 1000;
  }
  return text(std::round(bytes * 10) / 10, " TB");
}

void require_memory(double bytes, double budget_bytes, std::string_view work,
                    std::string_view advice) {
  if (bytes <= budget_bytes) return;
  throw LimitError(work, " needs ", format_bytes(bytes), " of memory and the budget is ",
                   format_bytes(budget_bytes), "; ", advice);
}

}  // namespace lusi
