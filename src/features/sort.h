// Sorting rows by a number, in linear time when there are many.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "lusi/matrix.h"

namespace lusi {

// Whole numbers in the order of the doubles, with NaN last.
inline std::uint64_t sort_key(double value) {
  if (std::isnan(value)) return ~std::uint64_t{0};
  const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);
  return bits >> 63 ? ~bits : bits | std::uint64_t{1} << 63;
}

struct Keyed {
  std::uint64_t key;
  Index row;
};

// By key, and equal keys by row.
void sort_by_key(std::vector<Keyed>& items);

// 0, 1, ..., count - 1
Indices all_rows(Index count);

// The rows in ascending order of one column, with missing cells last.
Indices sorted_rows(const Rows& cells, Index column);

}  // namespace lusi
