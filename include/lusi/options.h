// The options of the exact estimator, which minimises
//
//     (f - y)' W (f - y) + gamma alpha' K alpha,     f = K alpha + c,
//
// subject to the invariants |psi'(f - y)| <= width and to the bounds on f.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "lusi/kernel.h"
#include "lusi/limits.h"
#include "lusi/predicates.h"
#include "lusi/v_matrix.h"

namespace lusi {

enum class DeltaMode {
  relative,  // width = delta |psi'y|
  absolute,  // width = delta n
};
inline std::vector<std::string> names(DeltaMode) { return {"relative", "absolute"}; }

enum class DeltaRule {
  given,      // the values of `delta`
  automatic,  // one value for all, chosen by cross-validation
  hoeffding,  // the width that the true probabilities satisfy with the given confidence
};
inline std::vector<std::string> names(DeltaRule) { return {"given", "auto", "hoeffding"}; }

enum class Selection { none, threshold, automatic };
inline std::vector<std::string> names(Selection) { return {"none", "threshold", "auto"}; }

enum class JitterMode { always, singular };
inline std::vector<std::string> names(JitterMode) { return {"always", "singular"}; }

enum class BackendKind { automatic, dense, chain, low_rank };
inline std::vector<std::string> names(BackendKind) {
  return {"auto", "dense", "chain", "low_rank"};
}

// An empty optional is chosen automatically.
struct LusiOptions {
  // z-scores for distance kernels, and mid-ranks for V and INK. Off, inputs are taken as given.
  bool scaling = true;

  KernelKind kernel = KernelKind::rbf;
  int degree = 1;
  std::optional<double> bandwidth;       // by leave-one-out
  std::optional<bool> ink_polynomial;    // the same as `scaling`
  std::optional<double> regularization;  // gamma; by leave-one-out

  VMatrix v_matrix = VMatrix::symmetric;
  // tau of the symmetric V: 0.5, times rank / rows on the low-rank back end. V grows with the rows,
  // and would otherwise spend the few landmarks on the features one by one.
  std::optional<double> v_weight;
  std::optional<Table> reference;  // for the empirical V: rows from where the model will be used

  std::vector<Predicate> invariants;
  // One value, one for each of `invariants`, or one for each term that they make.
  std::vector<double> delta{0};
  DeltaMode delta_mode = DeltaMode::relative;
  DeltaRule delta_rule = DeltaRule::given;
  double confidence = 0.95;
  // Above 0, the invariants are not imposed: W becomes (1 - tau) W + tau Phi Phi' / m instead.
  double soft_invariants = 0;
  // Stepwise selection imposes, worst first, only the invariants whose discrepancy in the units
  // of delta is above the threshold, which cross-validation may choose.
  Selection selection = Selection::none;
  double selection_threshold = 0;

  // Keeps f within [0, 1] on the training rows, or in regression within `range` if there is one.
  bool bounded = true;
  std::vector<double> range;

  // Fits again with W_ij sigma_i sigma_j, where sigma = reweight_map(sqrt(f (1 - f))).
  bool reweight = false;
  std::function<Vector(const Vector&)> reweight_map;  // increasing; empty is the identity

  // Added to K's diagonal in fitting but not in predicting: always, or if K is singular.
  double jitter = 0;
  JitterMode jitter_mode = JitterMode::always;

  BackendKind backend = BackendKind::automatic;
  // The most landmarks of the low-rank back end, which a number selects. Otherwise it serves the
  // tables that are too large for the dense one, at a rank that follows the rows and the budget.
  std::optional<Index> rank;
  std::optional<double> memory_bytes;  // default_memory_bytes()
  // A fit is solved if each of its residuals, in the units of f, is at most this.
  double tol = 1e-7;
  Index max_iter = 1'000'000;  // changes of the active set

  double budget_bytes() const { return memory_bytes.value_or(default_memory_bytes()); }
  bool tunes_bandwidth() const { return !bandwidth && Kernel{kernel}.has_bandwidth(); }
  // Otherwise W is a V-matrix alone, which grows with the rows and is badly conditioned.
  bool w_has_identity() const {
    return v_matrix == VMatrix::identity || v_matrix == VMatrix::symmetric;
  }
  bool tunes() const { return !regularization || tunes_bandwidth(); }

  // Throws InputError for the first option that breaks a rule.
  void validate() const;

  void fields(auto&& visit) {
    visit("scaling", scaling);
    visit("kernel", kernel);
    visit("degree", degree);
    visit("bandwidth", bandwidth);
    visit("ink_polynomial", ink_polynomial);
    visit("regularization", regularization);
    visit("v_matrix", v_matrix);
    visit("v_weight", v_weight);
    visit("invariants", invariants);
    visit("delta", delta);
    visit("delta_mode", delta_mode);
    visit("delta_rule", delta_rule);
    visit("confidence", confidence);
    visit("soft_invariants", soft_invariants);
    visit("selection", selection);
    visit("selection_threshold", selection_threshold);
    visit("bounded", bounded);
    visit("range", range);
    visit("reweight", reweight);
    visit("jitter", jitter);
    visit("jitter_mode", jitter_mode);
    visit("backend", backend);
    visit("rank", rank);
    visit("memory_bytes", memory_bytes);
    visit("tol", tol);
    visit("max_iter", max_iter);
  }
};

}  // namespace lusi
