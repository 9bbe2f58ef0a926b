// Which back end fits a table, and at what rank, from its size and the memory budget.
#pragma once

#include <functional>

#include "model/sample.h"

namespace lusi {

struct BackendChoice {
  BackendKind kind = BackendKind::dense;
  // Of the low-rank back end: the landmarks to start with, and to grow to if the invariants need
  // it.
  Index rank = 0;
  Index largest_rank = 0;
};

// Throws InputError if the options rule the choice out, and LimitError if it passes the budget.
BackendChoice choose_backend(const Sample& sample, const LusiOptions& options);

// For a table of `rows` distinct rows, of which `sample` is a part. A rank needs `bytes(rank)`.
BackendChoice choose_rank(const Sample& sample, double rows, const LusiOptions& options,
                          const std::function<double(Index)>& bytes);

// A table with fewer distinct rows than this is fitted whole. Of any other, this many are the
// sample that fixes the coding and is tuned on, and the rest are streamed.
Index pilot_rows(const LusiOptions& options, Index columns);

}  // namespace lusi
