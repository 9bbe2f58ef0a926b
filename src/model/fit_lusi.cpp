// Leave-one-out knows nothing of widths, so delta and the selection threshold are chosen by folds.
#include <algorithm>

#include "lusi/validation.h"
#include "model/trainer.h"

namespace lusi {
namespace {

// Multiples of the worst discrepancy of the fit without invariants. The loosest comes first, so
// that it wins a tie. None is near 1, where a fold would bind and the whole sample would not.
constexpr double kShares[] = {4, 0.6, 0.3, 0.15, 0};

class Folds {
 public:
  explicit Folds(const Dataset& data) : data_(data), fold_of_(validation_folds(data)) {
    if (data_.weights.size() == 0) data_.weights = Vector::Ones(data.table.rows());
  }

  // The held-out squared error. A fold leaves by zero weights, so that custom predicates and a
  // precomputed kernel keep their rows.
  double loss(const LusiOptions& options, const Execution& execution) const {
    std::vector<double> losses(std::ranges::max(fold_of_) + 1, 0);
    const auto rows = static_cast<double>(fold_of_.size());
    execution.sized_for(rows <= 1500 ? 1e3 * rows * rows : 0)
        .parallel_for(std::ssize(losses), [&](Index k) {
          Dataset kept = data_;
          Indices held;
          for (Index i = 0; i < std::ssize(fold_of_); ++i) {
            if (fold_of_[i] != k) continue;
            held.push_back(i);
            kept.weights[i] = 0;
          }
          try {
            const LusiModel model = train(kept, options, execution);
            losses[k] = squared_error(model.predict(data_.table.take(held), execution), held);
          } catch (const InfeasibleError&) {
            losses[k] = kInfinity;
          } catch (const InputError&) {
            // The whole sample fitted, so this fold took away a class or a level. It says nothing.
            losses[k] = 0;
          }
        });
    double sum = 0;
    for (const double part : losses) sum += part;
    return sum;
  }

 private:
  double squared_error(Matrix errors, const Indices& rows) const {
    double sum = 0;
    for (Index i = 0; i < errors.rows(); ++i) {
      const double target = data_.targets[rows[i]];
      if (data_.classes.empty()) {
        errors(i, 0) -= target;
      } else {
        errors(i, static_cast<Index>(target)) -= 1;
      }
      sum += data_.weights[rows[i]] * errors.row(i).squaredNorm();
    }
    return sum;
  }

  Dataset data_;
  std::vector<int> fold_of_;
};

// Sets `setting`, which is a member of `options`, to its best value.
double choose(double& setting, const LusiOptions& options, double worst, const Folds& folds,
              const Execution& execution) {
  double best = 0;
  double least = kInfinity;
  for (const double& share : kShares) {
    execution.report("cross-validating",
                     static_cast<double>(&share - kShares) / std::size(kShares));
    setting = share * worst;
    const double loss = folds.loss(options, execution.silent());
    if (loss >= least * (1 - 1e-9)) continue;
    least = loss;
    best = setting;
  }
  return setting = best;
}

}  // namespace

LusiModel fit_lusi(const Dataset& data, const LusiOptions& options, const Execution& execution) {
  options.validate();
  const bool chooses_delta =
      options.delta_rule == DeltaRule::automatic && options.soft_invariants == 0;
  const bool chooses_threshold = options.selection == Selection::automatic;
  if (options.invariants.empty() || !(chooses_delta || chooses_threshold)) {
    return train(data, options, execution);
  }

  LusiOptions trial = options;
  trial.delta = {kInfinity};
  const LusiSummary free = train(data, trial, execution.part(0, 0.2)).summary;
  double worst = 0;
  for (const InvariantReport& report : free.invariants)
    worst = std::max(worst, report.delta_free.value_or(0));
  trial.regularization = free.regularization;
  trial.bandwidth = free.bandwidth;
  trial.delta = chooses_delta ? std::vector<double>{0} : options.delta;

  const Folds folds(data);
  std::optional<double> threshold;
  std::optional<double> delta;
  if (chooses_threshold)
    threshold = choose(trial.selection_threshold, trial, worst, folds, execution.part(0.2, 0.5));
  if (chooses_delta) delta = choose(trial.delta[0], trial, worst, folds, execution.part(0.5, 0.8));

  trial.regularization = options.regularization;
  trial.bandwidth = options.bandwidth;
  LusiModel model = train(data, trial, execution.part(0.8, 1));
  model.summary.delta = delta;
  model.summary.selection_threshold = threshold;
  return model;
}

}  // namespace lusi
