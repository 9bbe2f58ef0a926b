#include "auto/kernel_members.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "auto/ensemble.h"
#include "auto/member_solver.h"
#include "lusi/random.h"

namespace lusi::automatic {
namespace {

constexpr double kGammaStep = 6;
constexpr double kLeastGamma = 1e-3;
constexpr double kMostGamma = 300;
constexpr double kWorthAStep = 0.003;  // relative gain in the held-out Brier score
constexpr double kInvariantWeight = 1;
constexpr Index kMaxInvariants = 24;
constexpr Index kProbeRows = 64;

RowMatrix probe_points(const Points& points, const Indices& rows, const Vector& scales) {
  const Index n = std::min(std::ssize(rows), kProbeRows);
  return gather(points, Indices(rows.begin(), rows.begin() + n), scales);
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

  ScaledKernel(KernelKind kind, double sharpness, const Points& points, const Indices& rows,
               const Vector& scales, const Execution& execution) {
    kernel.kind = kind;
    if (kind == KernelKind::rbf) {
      const double mean = mean_distance(Distance::squared, points, rows, scales, execution);
      kernel.bandwidth = std::sqrt(mean / (2 * sharpness));
    } else if (kind == KernelKind::laplace) {
      kernel.bandwidth =
          mean_distance(Distance::manhattan, points, rows, scales, execution) / sharpness;
    }
    const double contrast =
        -mean_contrast(gram_matrix(kernel, probe_points(points, rows, scales), execution));
    if (contrast > 1e-6) variance = contrast;
  }

  Expansion expansion(MemberSolution solution) const {
    return {solution.coefficients / variance, std::move(solution.intercepts)};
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

// The few regions on which gamma is chosen: those whose classes are most mixed.
Indices pilot_regions(const Sample& sample, const Partition& partition) {
  const Index count = std::ssize(partition.regions);
  std::vector<double> mixture;
  for (const Region& region : partition.regions) {
    const Matrix outputs = take_rows(sample.outputs, region.rows);
    double spread = 0;
    for (Index c = 0; c < outputs.cols(); ++c) {
      spread += outputs.col(c).mean() * (1 - outputs.col(c).mean());
    }
    mixture.push_back(spread);
  }
  Indices order = all_rows(count);
  std::ranges::stable_sort(order, std::greater(), [&](Index r) { return mixture[r]; });
  order.resize(count < 4 ? 1 : count < 32 ? 2 : 4);
  return order;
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
  const double gs = kGammaStep;
  for (const double step : {up ? gs : 1 / gs, up ? 1 / gs : gs}) {
    const std::size_t before = trials.size();
    double least = trials[0].error;
    for (double gamma = start * step; gamma >= kLeastGamma && gamma <= kMostGamma; gamma *= step) {
      trials.push_back(attempt(gamma));
      if (trials.back().error >= least * (1 - kWorthAStep)) break;
      least = trials.back().error;
    }
    // The likelihood's hint is trusted unless the first step was clearly for the worse.
    if (trials.size() > before && trials[before].error < trials[0].error * 1.03) break;
  }
  std::ranges::stable_sort(trials, {}, &Trial::error);
  return trials;
}

// sum_m factors[m] members[m], region by region.
std::vector<Expansion> combine(const std::vector<std::vector<Expansion>>& members,
                               const std::vector<double>& factors, double scale) {
  std::vector<Expansion> sum = members[0];
  for (std::size_t r = 0; r < sum.size(); ++r) {
    sum[r].coefficients.setZero();
    sum[r].intercepts.setZero();
    for (std::size_t m = 0; m < members.size(); ++m) {
      sum[r].coefficients += scale * factors[m] * members[m][r].coefficients;
      sum[r].intercepts += scale * factors[m] * members[m][r].intercepts;
    }
  }
  return sum;
}

}  // namespace

std::vector<KernelRecipe> fixed_kernels() {
  std::vector<KernelRecipe> all = {
      {"Gaussian, wide", RowView::standard, KernelKind::rbf, 0.3, 0.5},
      {"Gaussian, narrow", RowView::standard, KernelKind::rbf, 1.7, 0.3},
      {"Laplace on ranks, wide", RowView::ranks, KernelKind::laplace, 0.15, 1},
      {"Laplace on ranks, narrow", RowView::ranks, KernelKind::laplace, 2, 0.3},
      {"Laplace, whitened", RowView::whitened, KernelKind::laplace, 1, 0.5},
      {"linear on ranks", RowView::ranks, KernelKind::linear, 1, 3},
  };
  std::erase_if(all, [](auto& r) { return r.sharpness == 0; });
  return all;
}

double mean_distance(Distance distance, const Points& points, const Indices& rows,
                     const Vector& scales, const Execution& execution) {
  const RowMatrix probe = probe_points(points, rows, scales);
  Matrix distances(probe.rows(), probe.rows());
  distance_matrix(distance, probe, probe, distances, execution);
  const double mean = mean_contrast(distances);
  return mean > 1e-6 ? mean : 1;
}

Family fit_fixed_kernel(const KernelRecipe& recipe, const Sample& sample, const Views& views,
                        const Partition& partition, bool v_matrix, const Execution& execution) {
  const Points& points = views[recipe.view];
  const std::vector<Region>& regions = partition.regions;
  const ScaledKernel scaled(recipe.kind, recipe.sharpness, points, all_rows(points.rows()), {},
                            execution);
  const auto solver_of = [&](const Region& region) {
    return MemberSolver(
        lower_gram(scaled.kernel, gather(points, region.rows), scaled.variance, execution), sample,
        region.rows,
        v_matrix ? rank_invariants(views[RowView::ranks], sample.weights, region.rows) : Matrix());
  };

  const Indices pilots = pilot_regions(sample, partition);
  std::vector<std::optional<MemberSolver>> solvers(pilots.size());
  std::vector<Trial> trials = search_gamma(recipe.gamma, [&](double gamma) {
    Trial trial{gamma, 0, std::vector<MemberSolution>(pilots.size())};
    execution.parallel_for(std::ssize(pilots), [&](Index k) {
      if (!solvers[k]) solvers[k].emplace(solver_of(regions[pilots[k]]));
      trial.solutions[k] = solvers[k]->solve_at_least(gamma, true, execution);
    });
    for (std::size_t k = 0; k < pilots.size(); ++k) {
      trial.error += squared_error(sample, regions[pilots[k]], trial.solutions[k].held_out);
    }
    return trial;
  });
  solvers.clear();
  if (regions.size() > 1) trials.resize(1);

  Family family{recipe.name};
  std::vector<std::vector<Expansion>> members;
  for (Trial& trial : trials) {
    Matrix& held_out = family.held_out.emplace_back(points.rows(), sample.outputs.cols());
    std::vector<Expansion>& expansions = members.emplace_back(regions.size());
    execution.parallel_for(std::ssize(regions), [&](Index r) {
      const Index pilot = std::ranges::find(pilots, r) - pilots.begin();
      MemberSolution solution =
          pilot < std::ssize(pilots)
              ? std::move(trial.solutions[pilot])
              : solver_of(regions[r]).solve_at_least(trial.gamma, true, execution);
      for (Index i = 0; i < regions[r].owned; ++i) {
        held_out.row(regions[r].rows[i]) = solution.held_out.row(i);
      }
      expansions[r] = scaled.expansion(std::move(solution));
    });
  }
  family.keep = [shape = LocalKernel{recipe.view, {}, scaled.kernel, partition, {}},
                 members = std::move(members)](const auto& factors, Ensemble& ensemble) {
    ensemble.kernels.emplace_back(shape).expansions = combine(members, factors, 1);
  };
  return family;
}

Family fit_relevance_kernel(const std::vector<Vector>& relevance, double noise_ratio,
                            const Sample& sample, const Views& views, const Execution& execution) {
  const Points& points = views[RowView::standard];
  const Index n = points.rows();
  const Index outputs = sample.outputs.cols();
  std::vector<double> gammas = {0.3 * noise_ratio};
  if (0 > 0) gammas.push_back(0 * noise_ratio);
  Family family{"Gaussian on relevant columns"};
  family.held_out.assign(gammas.size(), Matrix::Zero(n, outputs));
  std::vector<LocalKernel> shapes(sample.fold_count);
  std::vector<std::vector<std::vector<Expansion>>> fits(sample.fold_count);
  execution.parallel_for(sample.fold_count, [&](Index fold) {
    const Indices rows = sample.outside(static_cast<int>(fold), n);
    LocalKernel& local = shapes[fold];
    local.scales = relevance[fold].cwiseSqrt();
    const ScaledKernel scaled(0 ? KernelKind::laplace : KernelKind::rbf, 0.5, points, rows,
                              local.scales, execution);
    local.kernel = scaled.kernel;
    local.partition = Partition::fit(points, rows, local.scales);
    fits[fold].resize(gammas.size());
    for (const Region& region : local.partition.regions) {
      const MemberSolver solver(lower_gram(local.kernel, gather(points, region.rows, local.scales),
                                           scaled.variance, execution),
                                sample, region.rows);
      for (std::size_t m = 0; m < gammas.size(); ++m) {
        fits[fold][m].push_back(
            scaled.expansion(solver.solve_at_least(gammas[m], false, execution)));
      }
    }
    for (std::size_t m = 0; m < gammas.size(); ++m) {
      local.expansions = fits[fold][m];
      local.add(views, views, sample.inside(static_cast<int>(fold), n), family.held_out[m],
                execution);
    }
  });
  family.keep = [shapes = std::move(shapes), fits = std::move(fits)](const auto& factors,
                                                                     Ensemble& ensemble) {
    for (std::size_t fold = 0; fold < shapes.size(); ++fold) {
      ensemble.kernels.emplace_back(shapes[fold]).expansions =
          combine(fits[fold], factors, 1.0 / shapes.size());
    }
  };
  return family;
}

}  // namespace lusi::automatic
