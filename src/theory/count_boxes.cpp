// A non-empty set that a box cuts from the sample has one tightest box, with a point of the set on
// every face. So choose a slab in each feature in turn, keeping only choices under which every
// earlier face still holds a point. The slabs of the last feature are counted in one sweep.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <vector>

#include "theory/counting.h"

namespace lusi::theory {
namespace {

struct Member {
  Index row;
  double value;         // in the feature that is cut next
  std::uint64_t faces;  // bits 2k and 2k + 1: on the lower and upper face of feature k
};
using Members = std::vector<Member>;  // sorted by value

bool ends_run(const Members& members, std::size_t i) {
  return i + 1 == members.size() || members[i + 1].value != members[i].value;
}

double count_last_slabs(const Members& members, Index feature) {
  std::array<std::int64_t, 2 * kMaxBoxFeatures> last_run;  // from 1, of a point on each face
  std::fill_n(last_run.begin(), 2 * feature, 0);
  std::int64_t run = 1;
  std::int64_t starts = 0;  // of slabs that end here and meet every face
  std::int64_t count = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (members[i].faces != 0) {
      for (auto faces = members[i].faces; faces != 0; faces &= faces - 1) {
        last_run[std::countr_zero(faces)] = run;
      }
      starts = *std::min_element(last_run.begin(), last_run.begin() + 2 * feature);
    }
    if (ends_run(members, i)) {
      count += starts;
      ++run;
    }
  }
  return static_cast<double>(count);
}

double count_slabs(const RowMatrix& points, const Members& members, Index feature,
                   const Execution& execution);

// The boxes whose slab in `feature` starts at members[first].
double count_slabs_from(const RowMatrix& points, const Members& members, std::size_t first,
                        Index feature, const Execution& execution) {
  if (first > 0 && !ends_run(members, first - 1)) return 0;
  const std::uint64_t lower_face = std::uint64_t{1} << (2 * feature);
  std::uint64_t met = 0;
  Members slab;  // sorted by the next feature
  slab.reserve(members.size() - first);
  double count = 0;
  for (std::size_t i = first; i < members.size(); ++i) {
    Member member = members[i];
    met |= member.faces;
    member.faces |= (member.value == members[first].value ? lower_face : 0) | 2 * lower_face;
    member.value = points(member.row, feature + 1);
    slab.insert(std::ranges::upper_bound(slab, member.value, {}, &Member::value), member);
    if (!ends_run(members, i)) continue;
    if (met == lower_face - 1) count += count_slabs(points, slab, feature + 1, execution);
    for (Member& inside : slab) inside.faces &= ~(2 * lower_face);
  }
  return count;
}

double count_slabs(const RowMatrix& points, const Members& members, Index feature,
                   const Execution& execution) {
  if (feature + 1 == points.cols()) return count_last_slabs(members, feature);
  execution.check();
  double count = 0;
  for (std::size_t first = 0; first < members.size(); ++first) {
    count += count_slabs_from(points, members, first, feature, execution);
  }
  return count;
}

}  // namespace

double count_box_labellings(const RowMatrix& points, const CountingJob& job) {
  require<LimitError>(points.cols() <= kMaxBoxFeatures, "boxes take at most ", kMaxBoxFeatures,
                      " features, not ", points.cols());
  // Sauer's lemma bounds the sets that reach the last feature.
  const auto rows = static_cast<double>(points.rows());
  const auto cut = static_cast<double>(points.cols() - 1);
  const Execution execution = job.admit(binomial_sum(rows, 2 * cut) * rows * cut);

  Members members(points.rows());
  for (Index i = 0; i < points.rows(); ++i) members[i] = {i, points(i, 0), 0};
  std::ranges::sort(members, {}, &Member::value);
  std::vector<double> counts(members.size());
  execution.parallel_for(points.rows(), [&](Index first) {
    execution.report("counting labellings", static_cast<double>(first) / rows);
    counts[first] = count_slabs_from(points, members, first, 0, execution);
  });
  return std::accumulate(counts.begin(), counts.end(), 1.0);
}

}  // namespace lusi::theory
