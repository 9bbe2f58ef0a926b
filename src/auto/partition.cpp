#include "auto/partition.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "lusi/errors.h"
#include "lusi/random.h"

namespace lusi::automatic {
namespace {

constexpr double kOverlap = 1.4;  // the rows of a region over those that it owns
constexpr double kRowsOfFullRegions = 6000;
constexpr double kLeastRegionRows = 512;

// Regions shrink as the table grows, since each row then has close neighbours. Just past one
// region they are a little smaller than the table, so neither time nor accuracy jumps.
Index region_rows(Index n) {
  const double rows = std::clamp<double>(kRegionRows * std::pow(kRowsOfFullRegions / n, 0.35),
                                         kLeastRegionRows, kRegionRows);
  return static_cast<Index>(std::min(rows, 0.9 * n));
}

double project(const Points& points, Index row, const double* direction) {
  double sum = 0;
  for (Index j = 0; j < points.cols(); ++j) sum += points(row, j) * direction[j];
  return sum;
}

// A row, with its squared distance from the part of space in hand.
struct Candidate {
  double outside = 0;
  Index row = 0;

  bool operator<(const Candidate& other) const {
    return std::tie(outside, row) < std::tie(other.outside, other.row);
  }
};

class Splitter {
 public:
  Splitter(const Points& points, const Vector& scales, Index size, Partition& partition)
      : points_(points), scales_(scales), size_(size), partition_(partition) {}

  void split(Indices owned, std::vector<Candidate> near, Index count) {
    const Index spare = count * size_ - std::ssize(owned);
    if (std::ssize(near) > spare) {
      std::nth_element(near.begin(), near.begin() + spare, near.end());
      near.resize(spare);
    }
    std::ranges::sort(owned);  // the rows are shuffled, so the first are a random sample
    if (count == 1) {
      std::sort(near.begin(), near.end());
      Region& region = partition_.regions.emplace_back(Region{owned, std::ssize(owned)});
      for (const Candidate& candidate : near) region.rows.push_back(candidate.row);
      return;
    }

    double* direction = &partition_.directions(std::ssize(partition_.thresholds), 0);
    find_main_axis(owned, direction);
    std::vector<std::pair<double, Index>> along;
    for (const Index row : owned) along.emplace_back(project(points_, row, direction), row);
    std::ranges::sort(along);
    const Index cut = std::ssize(along) * (count / 2) / count;
    const double threshold = std::midpoint(along[cut - 1].first, along[cut].first);
    partition_.thresholds.push_back(threshold);

    Indices inside[2];
    std::vector<Candidate> beside[2] = {near, near};
    for (std::size_t k = 0; k < near.size(); ++k) {
      const double gap = project(points_, near[k].row, direction) - threshold;
      beside[gap > 0 ? 0 : 1][k].outside += gap * gap;
    }
    for (Index k = 0; k < std::ssize(along); ++k) {
      const double gap = along[k].first - threshold;
      inside[k < cut ? 0 : 1].push_back(along[k].second);
      beside[k < cut ? 1 : 0].push_back({gap * gap, along[k].second});
    }
    split(std::move(inside[0]), std::move(beside[0]), count / 2);
    split(std::move(inside[1]), std::move(beside[1]), count - count / 2);
  }

 private:
  // A few power iterations on a few rows. The scales are folded into the direction.
  void find_main_axis(const Indices& rows, double* direction) {
    const Index n = std::min<Index>(std::ssize(rows), 256);
    RowMatrix x = gather(points_, Indices(rows.begin(), rows.begin() + n), scales_);
    Vector mean = Vector::Zero(x.cols());
    for (Index i = 0; i < n; ++i) mean += x.row(i).transpose() / n;
    for (Index i = 0; i < n; ++i) x.row(i) -= mean.transpose();
    Vector axis(x.cols());
    for (double& value : axis) value = random_.normal();
    for (int step = 0; step < 6; ++step) {
      Vector next = Vector::Zero(x.cols());
      for (Index i = 0; i < n; ++i) next += x.row(i).dot(axis) * x.row(i).transpose();
      if (next.norm() > 0) axis = next / next.norm();
    }
    for (Index j = 0; j < x.cols(); ++j) {
      direction[j] = axis[j] * scales_[j];
    }
  }

  const Points& points_;
  const Vector& scales_;
  Index size_;
  Partition& partition_;
  Random random_{0};
};

}  // namespace

Partition Partition::fit(const Points& points, const Vector& scales) {
  const Index n = points.rows();
  const Indices rows = all_rows(n);
  if (n <= kRegionRows) return {RowMatrix(0, points.cols()), {}, {{rows, n}}};
  const Index size = region_rows(n);
  const auto count = static_cast<Index>(std::ceil(kOverlap * n / size));
  Partition partition{RowMatrix(count - 1, points.cols()), {}, {}};
  Splitter(points, scales, size, partition).split(rows, {}, count);
  return partition;
}

std::vector<Indices> Partition::route(const Points& points) const {
  std::vector<Indices> routed(regions.size());
  for (Index row = 0; row < points.rows(); ++row) {
    Index node = 0;
    Index first = 0;
    for (Index count = std::ssize(regions); count > 1;) {
      const Index half = count / 2;
      const bool low = project(points, row, &directions(node, 0)) <= thresholds[node];
      node += low ? 1 : half;
      first += low ? 0 : half;
      count = low ? half : count - half;
    }
    routed[first].push_back(row);
  }
  return routed;
}

void Partition::validate(const Points& points) const {
  require(points.cols() > 0 && directions.cols() == points.cols() &&
              directions.rows() == std::ssize(thresholds) &&
              regions.size() == thresholds.size() + 1,
          "its regions do not match its features");
  for (const Region& region : regions) {
    const auto stored = [&](Index row) { return row >= 0 && row < points.rows(); };
    require(!region.rows.empty() && std::ssize(region.rows) <= 2 * kRegionRows &&
                std::ranges::all_of(region.rows, stored),
            "a region names rows that the model lacks");
  }
}

}  // namespace lusi::automatic
