#include "model/backend_choice.h"

#include <algorithm>
#include <cmath>

#include "lusi/errors.h"
#include "lusi/limits.h"
#include "lusi/spline.h"
#include "lusi/streaming.h"

namespace lusi {
namespace {

constexpr Index kDenseRows = 4000;
constexpr Index kPilotRows = 50'001;
constexpr Index kUsualRank = 1000;
constexpr Index kLeastRank = 32;

// It starts near the dense back end's last size, so that neither time nor accuracy jumps there,
// and falls more slowly than the rows rise.
Index automatic_rank(double rows) {
  return std::max(
      kUsualRank,
      static_cast<Index>(0.75 * kDenseRows * std::pow(kDenseRows / rows, 0.3) / 50) * 50);
}

bool chain_applies(const LusiOptions& options, Index features) {
  return options.kernel == KernelKind::ink && features == 1 &&
         options.degree <= Spline::kMaxDegree && options.jitter == 0;
}

bool asks_for_low_rank(const LusiOptions& options) {
  return options.rank || options.backend == BackendKind::low_rank;
}

// What to change, if the options make the problem n by n.
std::optional<std::string> dense_only(const LusiOptions& options, Index features) {
  if (options.kernel == KernelKind::precomputed)
    return "give the features and a kernel instead of a precomputed one";
  if (options.jitter > 0) return "use jitter=0";
  if (options.v_matrix == VMatrix::product && features > 1) {
    return "use v_matrix=\"symmetric\", \"additive\" or \"empirical\", which are never formed";
  }
  return std::nullopt;
}

}  // namespace

BackendChoice choose_rank(const Sample& sample, double rows, const LusiOptions& options,
                          const std::function<double(Index)>& bytes) {
  const double budget = options.budget_bytes();
  const auto affordable = [&](Index rank) {
    rank = std::min(rank, sample.rows());
    while (!options.rank && rank > kLeastRank && bytes(rank) > budget)
      rank = std::max(rank * 15 / 16, kLeastRank);
    return rank;
  };
  const Index rank = affordable(options.rank.value_or(automatic_rank(rows)));
  const bool product = options.v_matrix == VMatrix::product;
  require_memory(
      bytes(rank), budget, text("the low-rank back end at rank ", rank),
      dense_only(options, product ? sample.points.cols() : 0)
          .value_or(options.rank ? "lower the rank, or raise memory_bytes" : "raise memory_bytes"));
  return {BackendKind::low_rank, rank, options.rank ? rank : std::max(rank, affordable(4 * rank))};
}

BackendChoice choose_backend(const Sample& sample, const LusiOptions& options) {
  const Index features = sample.points.cols();
  require(chain_applies(options, features) || options.backend != BackendKind::chain,
          "the chain back end needs one numeric feature, the ink kernel of degree 3 or less, and "
          "no jitter");
  const bool free_choice = options.backend == BackendKind::automatic && !options.rank;
  if (options.backend == BackendKind::chain || (free_choice && chain_applies(options, features)))
    return {BackendKind::chain};

  const auto n = static_cast<double>(sample.rows());
  const bool diagonal =
      options.v_matrix == VMatrix::identity && options.soft_invariants == 0 && !options.reweight;
  const double dense_bytes = 8 * n * n *
                             ((diagonal ? 1 : 2) * (options.tunes() ? 2 : 1) +
                              (options.v_matrix == VMatrix::product ? 3 : 0));
  const auto remedy = dense_only(options, features);
  const bool too_large = n > kDenseRows || dense_bytes > options.budget_bytes();
  if (asks_for_low_rank(options) || (free_choice && too_large && !remedy)) {
    return choose_rank(sample, n, options, [&](Index rank) {
      const double tuning = options.tunes() && rank >= n ? dense_bytes : 0;
      return std::max(8 * (1.3 * n + 6.0 * rank) * rank + (remedy ? 8 * n * n : 0), tuning);
    });
  }
  require_memory(dense_bytes, options.budget_bytes(),
                 text("the dense back end on ", sample.rows(), " distinct rows"),
                 remedy.value_or("use backend=\"auto\", which goes to low rank"));
  return {BackendKind::dense};
}

Index pilot_rows(const LusiOptions& options, Index columns) {
  const double row_bytes = 96.0 * columns + 16.0 * options.rank.value_or(kUsualRank);
  return static_cast<Index>(
      std::clamp<double>(options.budget_bytes() / row_bytes, 2000, kPilotRows));
}

std::optional<std::string> streaming_obstacle(const LusiOptions& options, Index columns) {
  const auto is_custom = [](const Predicate& predicate) {
    return predicate.kind == PredicateKind::custom;
  };
  if (options.backend == BackendKind::dense) return "the dense back end";
  if (options.backend == BackendKind::chain ||
      (chain_applies(options, columns) && !asks_for_low_rank(options))) {
    return "the chain back end";
  }
  if (options.kernel == KernelKind::precomputed) return "a precomputed kernel";
  if (options.jitter > 0) return "jitter";
  if (options.v_matrix == VMatrix::product) return "the product V-matrix";
  if (options.reweight) return "reweighting";
  if (std::ranges::any_of(options.invariants, is_custom)) return "a custom predicate";
  if (options.delta_rule == DeltaRule::automatic) return "an automatic delta";
  if (options.selection == Selection::automatic) return "an automatic selection threshold";
  return std::nullopt;
}

}  // namespace lusi
