#include "auto/kernel_members.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "auto/ensemble.h"
#include "auto/member_solver.h"
#include "lusi/random.h"

namespace lusi::automatic {
namespace {

constexpr double kGammaStep = 6;
constexpr double kLeastGamma = 1e-3;
constexpr double kMostGamma = 300;
constexpr double kWorthAStep = 0.003;  // relative gain in the held-out Brier score
constexpr double kClearlyWorse = 1.03;
constexpr double kInvariantWeight = 1;
constexpr Index kMaxInvariants = 24;
constexpr Index kProbeRows = 64;
constexpr double kRelevanceGamma = 0.3;  // over the ratio of noise to signal
constexpr double kRelevanceSharpness = 0.5;

RowMatrix probe_points(const Points& points, const Vector& scales) {
  return gather(points, all_rows(std::min(points.rows(), kProbeRows)), scales);
}

// The mean of the entries off the diagonal, less that of the diagonal.
double mean_contrast(const Matrix& pairs) {
  const auto n = static_cast<double>(pairs.rows());
  return n > 1 ? (pairs.sum() - n * pairs.trace()) / (n * (n - 1)) : 0;
}

// A kernel with its bandwidth set, and the variance of its functions across the rows.
struct ScaledKernel {
  Kernel kernel;
  double variance = 1;

  ScaledKernel(KernelKind kind, double sharpness, const Points& points, const Vector& scales,
               const Execution& execution) {
    kernel.kind = kind;
    if (kind == KernelKind::rbf) {
      const double mean = mean_distance(Distance::squared, points, scales, execution);
      kernel.bandwidth = std::sqrt(mean / (2 * sharpness));
    } else if (kind == KernelKind::laplace) {
      kernel.bandwidth = mean_distance(Distance::manhattan, points, scales, execution) / sharpness;
    }
    const double contrast =
        -mean_contrast(gram_matrix(kernel, probe_points(points, scales), execution));
    if (contrast > 1e-6) variance = contrast;
  }

  Expansion expansion(const MemberSolution& solution) const {
    return {solution.coefficients / variance, solution.intercepts};
  }
};

// The centred ranks as soft invariants: the leading part of the symmetric V-matrix, which is
// where its gain lies. Many columns are summed into a few with random signs, which keeps F F' in
// expectation.
Matrix rank_invariants(const Points& ranks, const Vector& weights, const Indices& rows) {
  const Index n = std::ssize(rows);
  const Index count = std::min<Index>(ranks.cols(), kMaxInvariants);
  Random random({0});
  std::vector<float> signs(ranks.cols());
  for (float& sign : signs) sign = random.below(2) == 0 ? 1 : -1;
  RowMatrix sums = RowMatrix::Zero(n, count);
  Vector mean = Vector::Zero(count);
  double total = 0;
  for (Index i = 0; i < n; ++i) {
    for (Index first = 0; first < ranks.cols(); first += count) {
      for (Index k = 0; k < std::min(count, ranks.cols() - first); ++k) {
        sums(i, k) += signs[first + k] * ranks(rows[i], first + k);
      }
    }
    mean += weights[rows[i]] * sums.row(i).transpose();
    total += weights[rows[i]];
  }
  double variance = 0;
  for (Index i = 0; i < n; ++i) {
    sums.row(i) -= mean.transpose() / total;
    variance += weights[rows[i]] / total * sums.row(i).squaredNorm();
  }
  return sums * std::sqrt(kInvariantWeight / std::max(variance, 1e-6));
}

double squared_error(const Sample& sample, const Region& region, const Matrix& held_out) {
  double sum = 0;
  for (Index c = 0; c < held_out.cols(); ++c) {
    for (Index i = 0; i < region.owned; ++i) {
      const double error = std::clamp(held_out(i, c), 0.0, 1.0) - sample.outputs(region.rows[i], c);
      sum += sample.weights[region.rows[i]] * error * error;
    }
  }
  return sum;
}

// The solutions on the pilot regions for one gamma.
struct Trial {
  double gamma = 0;
  double error = 0;
  std::vector<MemberSolution> solutions;
};

// Walks from `start` while the held-out error falls. Returns every trial, the best first.
std::vector<Trial> search_gamma(double start, const std::function<Trial(double)>& attempt) {
  std::vector<Trial> trials;
  trials.push_back(attempt(start));
  const bool up = trials[0].solutions[0].wants_more_regularization;
  for (const double step : {up ? kGammaStep : 1 / kGammaStep, up ? 1 / kGammaStep : kGammaStep}) {
    const std::size_t before = trials.size();
    double least = trials[0].error;
    for (double gamma = start * step; gamma >= kLeastGamma && gamma <= kMostGamma; gamma *= step) {
      trials.push_back(attempt(gamma));
      if (trials.back().error >= least * (1 - kWorthAStep)) break;
      least = trials.back().error;
    }
    // The likelihood's hint is trusted unless the first step was clearly for the worse.
    if (trials.size() > before && trials[before].error < trials[0].error * kClearlyWorse) break;
  }
  std::ranges::stable_sort(trials, {}, &Trial::error);
  return trials;
}

class FixedKernelFamily : public Family {
 public:
  FixedKernelFamily(const KernelRecipe& recipe, const Scene& scene, const Indices& pilots,
                    bool v_matrix, const Execution& execution)
      : Family(recipe.name, kProbabilityLink),
        scene_(scene),
        view_(recipe.view),
        scaled_(recipe.kind, recipe.sharpness, scene.views[view_], {}, execution),
        v_matrix_(v_matrix) {
    std::vector<MemberSolver> solvers;
    for (const Index r : pilots) solvers.push_back(solver_of(r, execution));
    std::vector<Trial> trials = search_gamma(recipe.gamma, [&](double gamma) {
      Trial trial{gamma, 0, {}};
      for (std::size_t k = 0; k < pilots.size(); ++k) {
        trial.solutions.push_back(solvers[k].solve_at_least(gamma, true, execution));
        trial.error +=
            squared_error(scene.sample, scene.region(pilots[k]), trial.solutions[k].held_out);
      }
      return trial;
    });
    if (scene.regions() > 1) trials.resize(1);
    gamma_ = trials[0].gamma;
    held_out.assign(trials.size(), Matrix::Zero(scene.rows(), scene.outputs()));
    members_.assign(trials.size(), std::vector<Expansion>(scene.regions()));
    for (std::size_t m = 0; m < trials.size(); ++m) {
      for (std::size_t k = 0; k < pilots.size(); ++k) record(m, pilots[k], trials[m].solutions[k]);
    }
  }

  void fit_region(Index r, const Execution& execution) override {
    if (members_[0][r].intercepts.size() > 0) return;  // a pilot
    record(0, r, solver_of(r, execution).solve_at_least(gamma_, true, execution));
  }

  void keep(const std::vector<double>& factors, Ensemble& ensemble) override {
    ensemble.kernels.push_back({view_, {}, scaled_.kernel, combine(std::move(members_), factors)});
  }

 private:
  MemberSolver solver_of(Index r, const Execution& execution) const {
    const Indices& rows = scene_.region(r).rows;
    const Sample& sample = scene_.sample;
    return {
        lower_gram(scaled_.kernel, gather(scene_.views[view_], rows), scaled_.variance, execution),
        sample, rows,
        v_matrix_ ? rank_invariants(scene_.views[RowView::ranks], sample.weights, rows) : Matrix()};
  }

  void record(std::size_t member, Index r, const MemberSolution& solution) {
    scene_.place(r, solution.held_out, held_out[member]);
    members_[member][r] = scaled_.expansion(solution);
  }

  Scene scene_;
  RowView view_;
  ScaledKernel scaled_;
  bool v_matrix_;
  double gamma_ = 0;
  std::vector<std::vector<Expansion>> members_;  // for each member, each region
};

class RelevanceFamily : public Family {
 public:
  RelevanceFamily(const std::vector<Vector>& relevance, double noise_ratio, const Scene& scene,
                  const Execution& execution)
      : Family("Gaussian on relevant columns", kProbabilityLink),
        scene_(scene),
        gamma_(kRelevanceGamma * noise_ratio) {
    for (const Vector& shares : relevance) {
      const Vector scales = shares.cwiseSqrt();
      scaled_.emplace_back(KernelKind::rbf, kRelevanceSharpness, scene.views[RowView::standard],
                           scales, execution);
      folds_.push_back({RowView::standard, scales, scaled_.back().kernel,
                        std::vector<Expansion>(scene.regions())});
    }
    held_out.emplace_back(scene.rows(), scene.outputs());
  }

  void fit_region(Index r, const Execution& execution) override {
    const Region& region = scene_.region(r);
    execution.parallel_for(std::ssize(folds_), [&](Index index) {
      const int fold = static_cast<int>(index);
      folds_[fold].expansions[r] = fit_without(fold, region, execution);
      const Indices held = scene_.sample.inside(fold, region.owned_rows());
      const Matrix scores =
          folds_[fold].scores({scene_.views, r, region.rows, scene_.views, held}, execution);
      for (Index i = 0; i < scores.rows(); ++i) held_out[0].row(held[i]) = scores.row(i);
    });
  }

  void keep(const std::vector<double>& factors, Ensemble& ensemble) override {
    for (LocalKernel& fold : folds_) {
      for (Expansion& expansion : fold.expansions) expansion.scale(factors[0] / folds_.size());
      ensemble.kernels.push_back(std::move(fold));
    }
  }

 private:
  // The fold's own rows get coefficients of zero.
  Expansion fit_without(int fold, const Region& region, const Execution& execution) const {
    const Sample& sample = scene_.sample;
    const Indices rows = sample.outside(fold, region.rows);
    Expansion padded{Matrix::Zero(std::ssize(region.rows), scene_.outputs()), sample.base_rate};
    if (rows.empty()) return padded;
    const ScaledKernel& scaled = scaled_[fold];
    const RowMatrix points = gather(scene_.views[RowView::standard], rows, folds_[fold].scales);
    const MemberSolver solver(lower_gram(scaled.kernel, points, scaled.variance, execution), sample,
                              rows);
    const Expansion fitted = scaled.expansion(solver.solve_at_least(gamma_, false, execution));
    for (Index i = 0, k = 0; i < padded.coefficients.rows(); ++i) {
      if (sample.folds[region.rows[i]] != fold)
        padded.coefficients.row(i) = fitted.coefficients.row(k++);
    }
    padded.intercepts = fitted.intercepts;
    return padded;
  }

  Scene scene_;
  double gamma_;
  std::vector<ScaledKernel> scaled_;
  std::vector<LocalKernel> folds_;
};

}  // namespace

std::vector<KernelRecipe> fixed_kernels() {
  return {
      {"Gaussian, wide", RowView::standard, KernelKind::rbf, 0.3, 0.5},
      {"Gaussian, narrow", RowView::standard, KernelKind::rbf, 1.7, 0.3},
      {"Laplace on ranks", RowView::ranks, KernelKind::laplace, 1.5, 0.4},
      {"Laplace, whitened", RowView::whitened, KernelKind::laplace, 1, 0.5},
      {"linear on ranks", RowView::ranks, KernelKind::linear, 1, 3},
  };
}

double mean_distance(Distance distance, const Points& points, const Vector& scales,
                     const Execution& execution) {
  const RowMatrix probe = probe_points(points, scales);
  Matrix distances(probe.rows(), probe.rows());
  distance_matrix(distance, probe, probe, distances, execution);
  const double mean = mean_contrast(distances);
  return mean > 1e-6 ? mean : 1;
}

std::unique_ptr<Family> fixed_kernel_family(const KernelRecipe& recipe, const Scene& scene,
                                            const Indices& pilots, bool v_matrix,
                                            const Execution& execution) {
  return std::make_unique<FixedKernelFamily>(recipe, scene, pilots, v_matrix, execution);
}

std::unique_ptr<Family> relevance_family(const std::vector<Vector>& relevance, double noise_ratio,
                                         const Scene& scene, const Execution& execution) {
  return std::make_unique<RelevanceFamily>(relevance, noise_ratio, scene, execution);
}

}  // namespace lusi::automatic
