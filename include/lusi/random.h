#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace lusi {

/// Random numbers that depend on a key alone, such as {seed, repetition}, so that work split over
/// threads or machines draws the same numbers. The standard distributions are avoided because their
/// results differ between libraries. The generator is SplitMix64.
class Random {
 public:
  Random(std::initializer_list<std::uint64_t> key);

  std::uint64_t bits();
  /// Uniform on the open interval (0, 1).
  double uniform();
  /// Uniform on 0, ..., count - 1, for count > 0.
  std::uint64_t below(std::uint64_t count);
  double normal();
  /// For shapes a, b > 0.
  double beta(double a, double b);

  template <typename T>
  void shuffle(std::vector<T>& values) {
    for (std::size_t left = values.size(); left > 1; --left) {
      std::swap(values[left - 1], values[below(left)]);
    }
  }

 private:
  double log_gamma_variate(double shape);

  std::uint64_t state_ = 0;
};

}  // namespace lusi
