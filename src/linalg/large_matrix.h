#pragma once

#include <sys/mman.h>

#include <cstdint>

#include "lusi/matrix.h"

namespace lusi {

// An uninitialised matrix, on huge pages where the system offers them: first touching ordinary
// pages can cost more than filling them.
template <typename Real>
MatrixOf<Real> large_matrix(Index rows, Index columns) {
  MatrixOf<Real> matrix(rows, columns);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kPage = 4096;
  const std::size_t bytes = matrix.size() * sizeof(Real);
  if (bytes >= 1024 * kPage) {
    const std::size_t skipped = kPage - reinterpret_cast<std::uintptr_t>(matrix.data()) % kPage;
    madvise(reinterpret_cast<char*>(matrix.data()) + skipped, bytes - skipped - kPage,
            MADV_HUGEPAGE);
  }
#endif
  return matrix;
}

}  // namespace lusi
