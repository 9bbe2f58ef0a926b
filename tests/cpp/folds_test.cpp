#include "lusi/folds.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "lusi/errors.h"
#include "lusi/random.h"

namespace lusi {
namespace {

using Units = std::vector<std::int64_t>;
using Keys = std::vector<std::uint64_t>;
using Targets = std::vector<double>;

std::size_t distinct(const Units& units) { return std::set(units.begin(), units.end()).size(); }

TEST(Units, JoinCopiesAndGroupsTransitively) {
  EXPECT_EQ(leave_out_units(Keys{9, 5, 9, 7, 3}, Targets{0, 1, 1, 0, 0}, Units{0, 1, 2, 2, 4}),
            (Units{2, 1, 2, 2, 0}));
}

TEST(Units, KeepManyCopiesTogetherButNotACommonCase) {
  Keys keys;
  Targets copied;
  Targets mixed;
  for (int i = 0; i < 600; ++i) {
    keys.push_back(i / 12);
    copied.push_back((i / 12) % 2);
    mixed.push_back(i % 2);
  }
  EXPECT_EQ(distinct(leave_out_units(keys, copied, {})), 50);
  EXPECT_EQ(distinct(leave_out_units(keys, mixed, {})), 600);
  for (int i = 0; i < 600; ++i) keys[i] = (i / 12) % 2;
  EXPECT_EQ(distinct(leave_out_units(keys, copied, {})), 600);
}

TEST(Folds, BalanceEveryStratumToOneRow) {
  Random random({1});
  std::vector<int> strata(203);
  for (int& stratum : strata) stratum = random.uniform() < 0.05 ? 2 : int{random.uniform() < 0.3};
  const std::vector<int> folds = assign_folds({}, strata, {}, 5, 0);
  std::vector<std::vector<int>> counts(3, std::vector<int>(5));
  for (std::size_t i = 0; i < strata.size(); ++i) {
    ++counts[strata[i]][folds[i]];
  }

  for (int c = 0; c < 3; ++c) {
    EXPECT_LE(std::ranges::max(counts[c]) - std::ranges::min(counts[c]), 1);
  }
  EXPECT_EQ(folds, assign_folds({}, strata, {}, 5, 0));
  EXPECT_NE(folds, assign_folds({}, strata, {}, 5, 1));
}

TEST(Folds, KeepUnitsWholeAndLeaveNoFoldEmpty) {
  Random random({2});
  Units units;
  std::vector<int> strata;
  for (int i = 0; i < 300; ++i) {
    units.push_back(i < 5 ? i : static_cast<std::int64_t>(random.below(5) * random.below(2)));
    strata.push_back(static_cast<int>(random.below(3)));
  }
  const std::vector<int> folds = assign_folds(units, strata, {}, 5, 0);
  std::map<std::int64_t, int> fold_of;
  for (std::size_t i = 0; i < units.size(); ++i) {
    EXPECT_EQ(fold_of.try_emplace(units[i], folds[i]).first->second, folds[i]);
  }
  EXPECT_EQ(std::set(folds.begin(), folds.end()).size(), 5);
  EXPECT_THROW(assign_folds(units, strata, {}, 1, 0), InputError);
}

}  // namespace
}  // namespace lusi
