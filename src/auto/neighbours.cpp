#include "auto/neighbours.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "auto/ensemble.h"
#include "auto/kernel_members.h"
#include "lusi/errors.h"

namespace lusi::automatic {
namespace {

constexpr std::array<int, 3> kCounts = {1, 3, 8};
// In typical distances: what is added before the logarithm, and where a class with too few rows
// in the region is taken to be.
constexpr double kNear = 0.02;
constexpr double kFar = 1.5;
constexpr LinkPrior kNeighbourLink{0, 5, 0.02, 0.1};

using Nearest = std::array<double, kCounts.back()>;

// Calls use(query, member, output, score) for the listed queries of one region, leaving out each
// training row for which skip(query, row) holds.
template <typename Skip, typename Use>
void score_region(const Neighbours& model, const Points& training, const Indices& rows,
                  const Points& queries, const Indices& asked, Index outputs,
                  const Execution& execution, const Skip& skip, const Use& use) {
  constexpr Index kBlock = 64;
  const RowMatrix centres = gather(training, rows);
  const RowMatrix points = gather(queries, asked);
  std::vector<int> labels;
  for (const Index row : rows) labels.push_back(model.labels[row]);
  Nearest nobody;
  nobody.fill(kFar * model.typical_distance);
  std::vector<Nearest> nearest;
  Matrix distances(centres.rows(), std::min(kBlock, points.rows()));
  for (Index q = 0; q < points.rows(); ++q) {
    if (q % kBlock == 0) {
      const Index size = std::min(kBlock, points.rows() - q);
      distance_matrix(Distance::manhattan, centres, points.middleRows(q, size),
                      distances.leftCols(size), execution.sized_for(0));
    }
    nearest.assign(std::max<Index>(outputs, 2), nobody);
    const double* column = &distances(0, q % kBlock);
    for (Index i = 0; i < centres.rows(); ++i) {
      Nearest& list = nearest[labels[i]];
      double distance = column[i];
      if (distance >= list.back() || skip(asked[q], rows[i])) continue;
      for (double& kept : list) {  // an insertion without branches
        const double larger = std::max(kept, distance);
        kept = std::min(kept, distance);
        distance = larger;
      }
    }
    for (std::size_t m = 0; m < kCounts.size(); ++m) {
      const auto reach = [&](Index label) {
        double sum = 0;
        for (int k = 0; k < kCounts[m]; ++k) sum += nearest[label][k];
        return kNear + sum / (kCounts[m] * model.typical_distance);
      };
      for (Index c = 0; c < outputs; ++c) {
        use(asked[q], m, c, -std::log(outputs == 1 ? reach(1) / reach(0) : reach(c)));
      }
    }
  }
}

}  // namespace

void Neighbours::add(const Views& training, const Views& queries, Matrix& sum,
                     const Execution& execution) const {
  const Points& points = queries[RowView::ranks];
  const std::vector<Indices> routed = partition.route(points, all_rows(points.rows()));
  for (std::size_t r = 0; r < routed.size(); ++r) {
    if (routed[r].empty()) continue;
    score_region(
        *this, training[RowView::ranks], partition.regions[r].rows, points, routed[r], sum.cols(),
        execution, [](Index, Index) { return false; },
        [&](Index query, std::size_t member, Index output, double score) {
          sum(query, output) += factors[member] * score;
        });
  }
}

void Neighbours::validate(const Views& training, Index classes) const {
  partition.validate(training[RowView::ranks]);
  require(factors.size() == kCounts.size() &&
              std::ssize(labels) == training[RowView::ranks].rows() &&
              std::ranges::all_of(labels, [&](int label) { return label >= 0 && label < classes; }),
          "its neighbours do not match its rows");
}

Family fit_neighbours(const Sample& sample, const Views& views, const Partition& partition,
                      const Execution& execution) {
  const Points& points = views[RowView::ranks];
  const Index n = points.rows();
  const Index outputs = sample.outputs.cols();
  Neighbours model{partition,
                   {sample.labels.begin(), sample.labels.begin() + n},
                   mean_distance(Distance::manhattan, points, all_rows(n), {}, execution),
                   {}};
  Family family{"nearest neighbours", kNeighbourLink};
  family.held_out.assign(kCounts.size(), Matrix(n, outputs));
  execution.parallel_for(std::ssize(partition.regions), [&](Index r) {
    const Region& region = partition.regions[r];
    score_region(
        model, points, region.rows, points,
        Indices(region.rows.begin(), region.rows.begin() + region.owned), outputs, execution,
        [&](Index query, Index row) { return sample.units[query] == sample.units[row]; },
        [&](Index query, std::size_t member, Index output, double score) {
          family.held_out[member](query, output) = score;
        });
  });
  family.keep = [model = std::move(model)](const auto& factors, Ensemble& ensemble) {
    ensemble.neighbours.emplace(model).factors = factors;
  };
  return family;
}

}  // namespace lusi::automatic
