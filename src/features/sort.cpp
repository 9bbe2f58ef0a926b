#include "features/sort.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace lusi {
namespace {

// Deals the items into buckets that divide the range of their keys evenly, and sorts each.
void sort_range(std::span<Keyed> items, Keyed* spare) {
  const auto before = [](const Keyed& a, const Keyed& b) {
    return a.key < b.key || (a.key == b.key && a.row < b.row);
  };
  if (std::ranges::is_sorted(items, before)) return;
  const auto [lowest, highest] = std::ranges::minmax(items, {}, &Keyed::key);
  if (items.size() <= 48 || lowest.key == highest.key) {
    std::ranges::sort(items, before);
    return;
  }
  const int bits = std::min(static_cast<int>(std::bit_width(items.size())), 11);
  const int shift = std::max(static_cast<int>(std::bit_width(highest.key - lowest.key)) - bits, 0);
  const auto bucket = [shift, base = lowest.key](const Keyed& item) {
    return (item.key - base) >> shift;
  };
  std::vector<std::size_t> ends(std::size_t{1} << bits, 0);
  for (const Keyed& item : items) ++ends[bucket(item)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::size_t{0});
  for (const Keyed& item : items) spare[ends[bucket(item)]++] = item;
  std::copy_n(spare, items.size(), items.begin());
  std::size_t begin = 0;
  for (const std::size_t end : ends) {
    if (end - begin > 1) sort_range(items.subspan(begin, end - begin), spare);
    begin = end;
  }
}

}  // namespace

void sort_by_key(std::vector<Keyed>& items) {
  std::vector<Keyed> spare(items.size());
  sort_range(items, spare.data());
}

Indices all_rows(Index count) {
  Indices rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = i;
  return rows;
}

Indices sorted_rows(const Rows& cells, Index column) {
  std::vector<Keyed> items(cells.rows());
  for (Index i = 0; i < cells.rows(); ++i) items[i] = {sort_key(cells(i, column)), i};
  sort_by_key(items);
  Indices order(items.size());
  std::ranges::transform(items, order.begin(), &Keyed::row);
  return order;
}

}  // namespace lusi
