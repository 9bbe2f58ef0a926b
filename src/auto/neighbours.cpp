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

// Each member's scores of the queries, leaving out each training row for which skip(query, row).
template <typename Skip>
std::vector<Matrix> member_scores(const Neighbours& model, const Queries& queries,
                                  const std::vector<int>& row_labels, Index outputs,
                                  const Skip& skip, const Execution& execution) {
  constexpr Index kBlock = 64;
  const RowMatrix centres = gather(queries.training[RowView::ranks], queries.centres);
  const RowMatrix points = gather(queries.views[RowView::ranks], queries.rows);
  std::vector<int> labels;
  for (const Index row : queries.centres) labels.push_back(row_labels[row]);
  std::vector<Matrix> scores(kCounts.size(), Matrix(points.rows(), outputs));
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
      if (distance >= list.back() || skip(queries.rows[q], queries.centres[i])) continue;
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
        scores[m](q, c) = -std::log(outputs == 1 ? reach(1) / reach(0) : reach(c));
      }
    }
  }
  return scores;
}

class NeighbourFamily : public Family {
 public:
  NeighbourFamily(const Scene& scene, const Execution& execution)
      : Family("nearest neighbours", kNeighbourLink),
        scene_(scene),
        model_{mean_distance(Distance::manhattan, scene.views[RowView::ranks], {}, execution), {}} {
    held_out.assign(kCounts.size(), Matrix::Zero(scene.rows(), scene.outputs()));
  }

  void fit_region(Index r, const Execution& execution) override {
    const Sample& sample = scene_.sample;
    const Indices owned = scene_.region(r).owned_rows();
    const std::vector<Matrix> scores = member_scores(
        model_, {scene_.views, r, scene_.region(r).rows, scene_.views, owned}, sample.labels,
        scene_.outputs(),
        [&](Index query, Index row) { return sample.units[query] == sample.units[row]; },
        execution);
    for (std::size_t m = 0; m < scores.size(); ++m) scene_.place(r, scores[m], held_out[m]);
  }

  void keep(const std::vector<double>& factors, Ensemble& ensemble) override {
    ensemble.neighbours.emplace(model_).factors = factors;
  }

 private:
  Scene scene_;
  Neighbours model_;
};

}  // namespace

Matrix Neighbours::scores(const Queries& queries, const std::vector<int>& labels, Index outputs,
                          const Execution& execution) const {
  const std::vector<Matrix> members = member_scores(
      *this, queries, labels, outputs, [](Index, Index) { return false; }, execution);
  Matrix sum = Matrix::Zero(members[0].rows(), outputs);
  for (std::size_t m = 0; m < members.size(); ++m) sum += factors[m] * members[m];
  return sum;
}

void Neighbours::validate() const {
  require(factors.size() == kCounts.size(), "its neighbours are not whole");
}

std::unique_ptr<Family> neighbour_family(const Scene& scene, const Execution& execution) {
  return std::make_unique<NeighbourFamily>(scene, execution);
}

}  // namespace lusi::automatic
