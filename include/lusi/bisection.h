#pragma once

#include <bit>
#include <cstdint>

namespace lusi {

/// The least x in [0, high] at which `reached` holds. Non-negative doubles are ordered like their
/// bits, so bisecting those finds it to the last place in at most 63 steps, however small it is.
template <typename Condition>
double least_where(Condition reached, double high) {
  if (reached(0.0)) return 0;
  std::uint64_t below = 0;
  auto above = std::bit_cast<std::uint64_t>(high);
  while (above - below > 1) {
    const std::uint64_t middle = below + (above - below) / 2;
    (reached(std::bit_cast<double>(middle)) ? above : below) = middle;
  }
  return std::bit_cast<double>(above);
}

}  // namespace lusi
