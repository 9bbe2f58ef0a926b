#include "lusi/folds.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "lusi/errors.h"
#include "lusi/random.h"

namespace lusi {
namespace {

constexpr std::size_t kCommonRows = 10;
constexpr double kCommonShare = 0.1;

std::vector<std::size_t> indices(std::size_t count) {
  std::vector<std::size_t> result(count);
  std::iota(result.begin(), result.end(), 0);
  return result;
}

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : parent_(indices(count)) {}

  std::size_t find(std::size_t item) {
    while (parent_[item] != item) {
      parent_[item] = parent_[parent_[item]];
      item = parent_[item];
    }
    return item;
  }

  void join(std::size_t a, std::size_t b) { parent_[find(a)] = find(b); }

 private:
  std::vector<std::size_t> parent_;
};

struct Unit {
  std::vector<std::size_t> rows;
  double weight = 0;
};

}  // namespace

std::vector<std::int64_t> leave_out_units(std::span<const std::uint64_t> keys,
                                          std::span<const double> targets,
                                          std::span<const std::int64_t> groups) {
  const std::size_t n = keys.size();
  require(targets.size() == n && (groups.empty() || groups.size() == n),
          "targets and groups must have one entry for each of the ", n, " rows");
  std::vector<std::size_t> order = indices(n);
  std::ranges::stable_sort(order, {}, [&](auto i) { return std::pair(keys[i], targets[i]); });

  DisjointSets sets(n);
  for (std::size_t begin = 0, end = 0; begin < n; begin = end) {
    end = begin + 1;
    while (end < n && keys[order[end]] == keys[order[begin]]) ++end;
    const bool mixed = targets[order[begin]] != targets[order[end - 1]];
    const bool frequent = static_cast<double>(end - begin) >= kCommonShare * static_cast<double>(n);
    if (end - begin >= kCommonRows && (mixed || frequent)) continue;
    for (std::size_t k = begin + 1; k < end; ++k) sets.join(order[k], order[begin]);
  }
  std::unordered_map<std::int64_t, std::size_t> first_of_group;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    sets.join(i, first_of_group.try_emplace(groups[i], i).first->second);
  }

  std::vector<std::int64_t> units(n, -1);
  std::int64_t count = 0;
  for (const std::size_t i : order) {
    std::int64_t& unit = units[sets.find(i)];
    if (unit < 0) unit = count++;
    units[i] = unit;
  }
  return units;
}

std::vector<int> assign_folds(std::span<const std::int64_t> units, std::span<const int> strata,
                              std::span<const double> weights, int folds, std::uint64_t seed) {
  require(folds >= 2, "folds is ", folds, " but must be at least 2");
  const std::size_t n = strata.size();
  if (n == 0) return {};
  const auto weight = [&](std::size_t i) { return weights.empty() ? 1.0 : weights[i]; };

  std::vector<Unit> members(units.empty() ? n : std::ranges::max(units) + 1);
  std::vector<double> stratum_weight(std::ranges::max(strata) + 1);
  for (std::size_t i = 0; i < n; ++i) {
    Unit& unit = members[units.empty() ? i : units[i]];
    unit.rows.push_back(i);
    unit.weight += weight(i);
    stratum_weight[strata[i]] += weight(i);
  }
  Random({seed}).shuffle(members);
  std::ranges::stable_sort(members, std::ranges::greater(), &Unit::weight);

  // Heaviest first, each unit goes where its strata are scarcest, and at a tie to the lightest
  // fold.
  std::vector<std::vector<double>> held(folds, std::vector<double>(stratum_weight.size()));
  std::vector<std::pair<double, double>> crowding_and_load(folds);
  std::vector<int> result(n);
  for (const Unit& unit : members) {
    for (int fold = 0; fold < folds; ++fold) {
      double& crowding = crowding_and_load[fold].first;
      crowding = 0;
      for (const std::size_t i : unit.rows) crowding += weight(i) * held[fold][strata[i]];
    }
    const auto best = std::ranges::min_element(crowding_and_load);
    const auto fold = static_cast<int>(best - crowding_and_load.begin());
    best->second += unit.weight;
    for (const std::size_t i : unit.rows) {
      result[i] = fold;
      if (weight(i) > 0) held[fold][strata[i]] += weight(i) / stratum_weight[strata[i]];
    }
  }
  return result;
}

}  // namespace lusi
