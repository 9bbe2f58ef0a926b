#include "lusi/options.h"

#include <cmath>

#include "lusi/errors.h"

namespace lusi {
namespace {

void require_positive(const char* name, double value) {
  require(value > 0 && std::isfinite(value), name, " is ", value, " but must be a positive number");
}

void require_not_negative(const char* name, double value) {
  require(value >= 0 && std::isfinite(value), name, " is ", value,
          " but must be 0 or a positive number");
}

}  // namespace

void LusiOptions::validate() const {
  Kernel{kernel, degree, bandwidth.value_or(1)}.validate();
  require_positive("regularization", regularization.value_or(1));
  require_not_negative("v_weight", v_weight.value_or(0));
  require(!reference || v_matrix == VMatrix::empirical,
          "a reference sample is used only by v_matrix=\"empirical\"");
  require(!reference || reference->rows() > 0, "the reference sample has no rows");
  require(kernel != KernelKind::precomputed || v_matrix == VMatrix::identity ||
              v_matrix == VMatrix::symmetric,
          "a precomputed kernel leaves no features for a V-matrix; use v_matrix=\"identity\"");

  require(!delta.empty(), "delta is empty");
  for (const double value : delta) {
    require(value >= 0, "delta is ", value, " but must be 0 or a positive number");
  }
  require(confidence > 0 && confidence < 1, "confidence is ", confidence,
          " but must be between 0 and 1");
  require(soft_invariants >= 0 && soft_invariants < 1, "soft_invariants is ", soft_invariants,
          " but must be at least 0 and below 1");
  require(soft_invariants == 0 || selection == Selection::none,
          "stepwise selection needs hard invariants, but soft_invariants is ", soft_invariants);
  require_not_negative("the selection threshold", selection_threshold);
  require(range.empty() || (range.size() == 2 && range[0] < range[1]),
          "range must be a lower end and a higher one");

  require_not_negative("jitter", jitter);
  require(rank.value_or(1) > 0, "rank is ", rank.value_or(1), " but must be positive");
  require(!rank || backend == BackendKind::automatic || backend == BackendKind::low_rank,
          "a rank is for the low-rank back end, but backend is \"",
          names(backend)[static_cast<int>(backend)], '"');
  require((!rank && backend != BackendKind::low_rank) ||
              (kernel != KernelKind::precomputed && jitter == 0),
          "the low-rank back end takes neither a precomputed kernel nor jitter");
  require_positive("memory_bytes", memory_bytes.value_or(1));
  require_positive("tol", tol);
  require(max_iter > 0, "max_iter is ", max_iter, " but must be positive");
}

}  // namespace lusi
