// The evidence that comes with a fit of the exact estimator.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lusi/options.h"

namespace lusi {

enum class FitStatus {
  solved,      // every residual is within the tolerance
  inaccurate,  // rounding errors keep a residual above it
  max_iter,
};
inline std::vector<std::string> names(FitStatus) { return {"solved", "inaccurate", "max_iter"}; }

// The largest over the classes, in the units of f; in regression, of half the range of y.
struct Residuals {
  double stationarity = kInfinity;
  double feasibility = kInfinity;      // the worst violation of a constraint
  double complementarity = kInfinity;  // how far a constraint with a multiplier is from binding

  void fields(auto&& visit) {
    visit("stationarity", stationarity);
    visit("feasibility", feasibility);
    visit("complementarity", complementarity);
  }
};

// One predicate for one class. Sums over the rows are divided by their total weight.
struct InvariantReport {
  std::string name;
  std::optional<std::string> label;  // the class
  double observed = 0;               // of psi y
  double fitted = 0;                 // of psi f
  double predicted = 0;              // of psi p, after truncating and normalising f
  double width = 0;
  bool imposed = true;  // false if it is soft or was not selected
  // Of psi'(f - y), positive at the upper end. Empty where the constraints force f = y.
  std::optional<double> multiplier;

  // Helps for choosing delta, in its units: the value at which the invariant can never bind, the
  // value that Hoeffding's inequality allows the truth, and the discrepancy without constraints.
  std::optional<double> delta_ceiling;
  std::optional<double> delta_hoeffding;
  std::optional<double> delta_free;

  void fields(auto&& visit) {
    visit("name", name);
    visit("class", label);
    visit("observed", observed);
    visit("fitted", fitted);
    visit("predicted", predicted);
    visit("width", width);
    visit("imposed", imposed);
    visit("multiplier", multiplier);
    visit("delta_ceiling", delta_ceiling);
    visit("delta_hoeffding", delta_hoeffding);
    visit("delta_free", delta_free);
  }
};

struct LusiSummary {
  FitStatus status = FitStatus::inaccurate;
  Residuals residuals;
  BackendKind backend = BackendKind::automatic;
  std::optional<Index> rank;  // the landmarks that the low-rank back end used
  Index passes = 0;           // over the rows, if they were streamed
  bool extended_precision = false;
  bool forced = false;  // the constraints leave only f = y, for some class
  Index iterations = 0;
  Index active_bounds = 0;

  Index rows = 0;           // with a positive weight
  Index distinct_rows = 0;  // streamed rows all count as distinct
  Index features = 0;       // input columns that vary
  bool holds_training_rows = true;

  double regularization = 0;
  std::optional<double> bandwidth;
  std::optional<double> v_weight;  // of the symmetric V
  double jitter = 0;
  // The mean squared error by which they were chosen. Being the least of many, it is optimistic.
  std::optional<double> leave_one_out;
  std::optional<double> delta;  // if chosen by cross-validation
  std::optional<double> selection_threshold;
  std::vector<InvariantReport> invariants;

  void fields(auto&& visit) {
    visit("status", status);
    visit("residuals", residuals);
    visit("backend", backend);
    visit("rank", rank);
    visit("passes", passes);
    visit("extended_precision", extended_precision);
    visit("forced", forced);
    visit("iterations", iterations);
    visit("active_bounds", active_bounds);
    visit("rows", rows);
    visit("distinct_rows", distinct_rows);
    visit("features", features);
    visit("holds_training_rows", holds_training_rows);
    visit("regularization", regularization);
    visit("bandwidth", bandwidth);
    visit("v_weight", v_weight);
    visit("jitter", jitter);
    visit("leave_one_out", leave_one_out);
    visit("delta", delta);
    visit("selection_threshold", selection_threshold);
    visit("invariants", invariants);
  }
};

}  // namespace lusi
