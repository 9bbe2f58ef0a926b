// A grid on a small subsample finds the right valley. Each larger subsample, and at last the whole
// sample, then walks downhill from the last one's choice, so few large problems are factorised.
#include "model/tuning.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "lusi/random.h"
#include "solver/leave_out.h"

namespace lusi {
namespace {

// The bandwidth is 2^(width / 2) and gamma is 10^(penalty / 2) times a natural scale.
struct Setting {
  int width = 0;
  int penalty = 0;
  auto operator<=>(const Setting&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

constexpr Index kGridRows = 250;
constexpr Index kChainGridRows = 5000;

Matrix from_distances(const Kernel& kernel, Matrix distances) {
  const double b = kernel.bandwidth;
  const double factor = kernel.kind == KernelKind::rbf ? -0.5 / (b * b) : -1 / b;
  scaled_exp(distances.data(), factor, distances.data(), distances.size());
  return distances;
}

// The held-out loss on one sample, for any Setting.
class Scorer {
 public:
  Scorer(const Sample& sample, const LusiOptions& options, BackendKind backend, double floor,
         double ceiling, const Execution& execution)
      : sample_(sample),
        backend_(backend),
        floor_(floor),
        ceiling_(ceiling),
        weighting_(sample.weighting(options)),
        weight_scale_(weighting_.diagonal_entries().mean()),
        total_weight_(sample.weights.sum()) {
    weighting_.multiply_out_if_wide(execution);
    std::map<std::int64_t, Indices> members;
    for (Index i = 0; i < std::ssize(sample.units); ++i) members[sample.units[i]].push_back(i);
    for (auto& [unit, rows] : members) {
      if (rows.size() > 1) blocks_.push_back(std::move(rows));
    }
    Indices spread(std::min<Index>(sample.rows(), 48));
    for (Index i = 0; i < std::ssize(spread); ++i)
      spread[i] = i * sample.rows() / std::ssize(spread);
    probe_ = sample.take(spread);
    // With many features, the distances cost more than the rest of a trial.
    if (sample.points.cols() > 100 &&
        (options.kernel == KernelKind::rbf || options.kernel == KernelKind::laplace)) {
      distances_.resize(sample.rows(), sample.rows());
      distance_matrix(options.kernel == KernelKind::rbf ? Distance::squared : Distance::manhattan,
                      sample.points, sample.points, distances_, execution);
      probe_distances_ = distances_(spread, spread);
    }
  }

  bool has_bounds() const { return std::isfinite(floor_) || std::isfinite(ceiling_); }

  // The variance of K's features, times the size of W. A subsample's W is in proportion.
  double natural_regularization(const Kernel& kernel, const Execution& execution) const {
    const Matrix k = probe_.gram.size() > 0  ? probe_.gram
                     : distances_.size() > 0 ? from_distances(kernel, probe_distances_)
                                             : gram_matrix(kernel, probe_.points, execution);
    const double variance = k.diagonal().mean() - k.mean();
    return weight_scale_ * (variance > 1e-12 * k.diagonal().mean() ? variance : 1);
  }

  double loss(const Kernel& kernel, double regularization, const Execution& execution) const {
    Problem problem = problem_on(sample_, weighting_, backend_, kernel, regularization);
    const Matrix gram = from_distances(kernel, distances_);
    if (gram.size() > 0) problem.gram = &gram;
    const double sum = sample_.fold_sums.empty() ? loss_leaving_out(problem, execution)
                                                 : loss_by_folds(problem, execution);
    return std::isnan(sum) ? kInfinity : sum / total_weight_;
  }

 private:
  double truncated(double value) const { return std::clamp(value, floor_, ceiling_); }

  // Rows whose labels disagree are no copies, nor are those of a value that holds a fair share of
  // the table. New rows will repeat that value, so it stays in and one case leaves at a time.
  bool is_replicated(Index i) const {
    const double weight = sample_.weights[i];
    return sample_.units.empty() &&
           ((weight >= 2 && sample_.scatter[i] > 1e-12 * weight) ||
            (weight >= 10 && weight >= total_weight_ / 64 && sample_.rows() <= 64));
  }

  double loss_leaving_out(const Problem& problem, const Execution& execution) const {
    const auto backend = make_backend<double>(problem, execution);
    if (!backend) return kInfinity;
    const LeaveOut result = leave_out(*backend, weighting_, sample_.outputs, blocks_, execution);
    double sum = 0;
    for (Index i = 0; i < sample_.rows(); ++i) {
      const bool replicated = is_replicated(i);
      const Matrix& predictions = replicated ? result.fitted : result.held_out;
      double squares = sample_.scatter[i];
      for (Index c = 0; c < predictions.cols(); ++c) {
        squares +=
            sample_.weights[i] * std::pow(truncated(predictions(i, c)) - sample_.outputs(i, c), 2);
      }
      sum +=
          replicated ? squares / std::pow(1 - result.leverage[i] / sample_.weights[i], 2) : squares;
    }
    return sum;
  }

  double loss_by_folds(Problem problem, const Execution& execution) const {
    double sum = sample_.scatter.sum();
    for (Index k = 0; k < sample_.fold_weights.cols(); ++k) {
      const Matrix& held_sums = sample_.fold_sums[k];
      Vector kept(sample_.rows());
      Matrix targets = sample_.outputs;
      for (Index i = 0; i < sample_.rows(); ++i) {
        const double weight = sample_.weights[i];
        const double rest = weight - sample_.fold_weights(i, k);
        kept[i] = rest > 1e-12 * weight ? rest / weight : 0;
        if (kept[i] > 0) targets.row(i) = (weight * targets.row(i) - held_sums.row(i)) / rest;
      }
      Weighting thinned = weighting_;
      thinned.thin(kept);
      if (!(thinned.diagonal_entries().maxCoeff() > 0)) continue;
      problem.weighting = &thinned;
      const auto backend = make_backend<double>(problem, execution);
      if (!backend) return kInfinity;
      Matrix fitted(targets.rows(), targets.cols());
      backend->smoother().apply(thinned.times(targets, execution), fitted, execution);
      // The sum of w (p - y)^2 over the fold, less that of w (mean y - y)^2, which is the scatter.
      for (Index c = 0; c < fitted.cols(); ++c) {
        for (Index i = 0; i < sample_.rows(); ++i) {
          const double weight = sample_.fold_weights(i, k);
          const double error = truncated(fitted(i, c)) - sample_.outputs(i, c);
          sum += error * (weight * error - 2 * (held_sums(i, c) - weight * sample_.outputs(i, c)));
        }
      }
    }
    return sum;
  }

  const Sample& sample_;
  BackendKind backend_;
  double floor_;
  double ceiling_;
  Weighting weighting_;
  double weight_scale_;
  double total_weight_;
  std::vector<Indices> blocks_;
  Sample probe_;
  Matrix distances_;  // empty unless they are kept
  Matrix probe_distances_;
};

class Search {
 public:
  // Small problems share out better than their factorisations do, so they run `side_by_side`.
  Search(const Scorer& scorer, const LusiOptions& options, const Kernel& base, Index rows,
         bool side_by_side, const Execution& execution)
      : scorer_(scorer),
        options_(options),
        base_(base),
        rows_(rows),
        side_by_side_(side_by_side),
        execution_(execution) {}

  Tuned at(Setting setting) const {
    Tuned tuned{base_};
    if (options_.tunes_bandwidth()) tuned.kernel.bandwidth *= std::exp2(setting.width / 2.0);
    tuned.regularization = options_.regularization
                               ? *options_.regularization
                               : scorer_.natural_regularization(tuned.kernel, execution_) *
                                     std::pow(10, setting.penalty / 2.0);
    return tuned;
  }

  Tuned chosen(Setting setting) const {
    Tuned tuned = at(setting);
    if (std::isfinite(losses_.at(setting))) tuned.loss = losses_.at(setting);
    return tuned;
  }

  // From smooth to rough, so that a tie goes to the smoother fit.
  Setting grid() {
    std::vector<Setting> settings;
    for (int penalty = 6; penalty >= -9; penalty -= 3) {
      for (int width = 3; width >= -6; width -= 3) settings.push_back({width, penalty});
    }
    return best_of(settings, 1e-9);
  }

  // A step that pays is tried again before the other directions.
  Setting walk(Setting from, bool keep_width) {
    // Gains far below the loss's own sampling error are not worth a large factorisation.
    const double gain = rows_ <= kGridRows ? 1e-6 : 3e-4;
    for (Setting heading;;) {
      const auto moved = [&](Setting step) {
        return Setting{from.width + step.width, from.penalty + step.penalty};
      };
      Setting best = best_of({from, moved(heading)}, gain);
      if (best == from) best = best_of({from, moved({0, 1}), moved({0, -1})}, gain);
      // The best bandwidth hardly moves from a large subsample to the whole.
      if (best == from && keep_width) return from;
      if (best == from) best = best_of({from, moved({1, 0}), moved({-1, 0})}, gain);
      if (best == from) best = best_of({from, moved({1, -1}), moved({-1, 1})}, gain);
      if (best == from) return from;
      heading = {best.width - from.width, best.penalty - from.penalty};
      from = best;
    }
  }

 private:
  // A very wide kernel is nearly a polynomial of low degree. Leave-one-out may like that, since it
  // only truncates, but the bounds would flatten such a fit everywhere to hold it at a few rows.
  bool allows(Setting setting) const {
    const int widest = options_.bounded && scorer_.has_bounds() ? 1 : 10;
    return setting.width >= -16 && setting.width <= widest && setting.penalty >= -14 &&
           setting.penalty <= 20;
  }

  Setting best_of(std::vector<Setting> settings, double gain) {
    std::vector<Setting> fresh;
    std::erase_if(settings, [&](Setting setting) { return !allows(setting); });
    for (Setting& setting : settings) {
      if (!options_.tunes_bandwidth()) setting.width = 0;
      if (options_.regularization) setting.penalty = 0;
      if (losses_.emplace(setting, kInfinity).second) fresh.push_back(setting);
    }
    execution_.sized_for(side_by_side_ ? 1e3 * rows_ * rows_ : 0)
        .parallel_for(std::ssize(fresh), [&](Index k) {
          const Tuned tuned = at(fresh[k]);
          losses_.at(fresh[k]) = scorer_.loss(tuned.kernel, tuned.regularization, execution_);
        });
    Setting best = settings.front();
    for (const Setting setting : settings) {
      if (losses_[setting] < losses_[best] * (1 - gain)) best = setting;
    }
    return best;
  }

  const Scorer& scorer_;
  const LusiOptions& options_;
  Kernel base_;
  Index rows_;
  bool side_by_side_;
  const Execution& execution_;
  std::map<Setting, double> losses_;
};

}  // namespace

double natural_bandwidth(const Sample& sample, KernelKind kind) {
  const double total = sample.weights.sum();
  double sum = 0;
  for (Index k = 0; k < sample.points.cols(); ++k) {
    const double mean =
        kind == KernelKind::poly ? 0 : sample.weights.dot(sample.points.col(k)) / total;
    double variance = 0;
    for (Index i = 0; i < sample.rows(); ++i) {
      variance += sample.weights[i] / total * std::pow(sample.points(i, k) - mean, 2);
    }
    sum += kind == KernelKind::laplace ? std::sqrt(variance) : variance;
  }
  if (!(sum > 1e-280)) return 1;
  return kind == KernelKind::laplace ? sum : std::sqrt(sum);
}

Sample subsample(const Sample& sample, Index rows) {
  const bool by_unit = !sample.units.empty() && sample.fold_sums.empty() &&
                       std::ranges::max(sample.units) > sample.rows() / 10;
  std::vector<std::pair<std::uint64_t, Index>> keyed(sample.rows());
  for (Index i = 0; i < sample.rows(); ++i) {
    keyed[i] = {Random({static_cast<std::uint64_t>(by_unit ? sample.units[i] : i)}).bits(), i};
  }
  std::ranges::nth_element(keyed, keyed.begin() + rows);
  Indices chosen(rows);
  for (Index i = 0; i < rows; ++i) chosen[i] = keyed[i].second;
  std::ranges::sort(chosen);
  return sample.take(chosen);
}

Problem problem_on(const Sample& sample, const Weighting& weighting, BackendKind backend,
                   const Kernel& kernel, double regularization) {
  return {backend, kernel,     &sample.points, sample.gram.size() > 0 ? &sample.gram : nullptr,
          nullptr, &weighting, regularization};
}

Tuned tune(const Sample& sample, const LusiOptions& options, BackendKind backend, double floor,
           double ceiling, const Execution& execution) {
  Kernel base{options.kernel, options.degree, options.bandwidth.value_or(1),
              options.ink_polynomial.value_or(options.scaling)};
  if (options.tunes_bandwidth()) base.bandwidth = natural_bandwidth(sample, base.kind);
  if (sample.rows() == 1 || !options.tunes()) {
    return {base, options.regularization.value_or(1)};
  }

  const bool chain = backend == BackendKind::chain;
  Indices sizes{sample.rows()};
  while (sizes.back() > (chain ? kChainGridRows : kGridRows)) {
    sizes.push_back(chain ? std::max(sizes.back() / 10, kChainGridRows / 2)
                          : std::max(sizes.back() * 2 / 5, kGridRows * 4 / 5));
  }
  std::optional<Setting> choice;
  for (auto size = sizes.rbegin();; ++size) {
    execution.report("tuning", std::pow(static_cast<double>(*size) / sample.rows(), 2) / 4);
    const bool whole = *size == sample.rows();
    const Sample part = whole ? Sample() : subsample(sample, *size);
    const Scorer scorer(whole ? sample : part, options, backend, floor, ceiling, execution);
    Search search(scorer, options, base, *size, chain || *size <= 1500, execution);
    choice = search.walk(choice ? *choice : search.grid(), !chain && *size > 2500);
    if (whole) return search.chosen(*choice);
  }
}

}  // namespace lusi
