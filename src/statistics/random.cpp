#include "lusi/random.h"

#include <cmath>
#include <numbers>

namespace lusi {

Random::Random(std::initializer_list<std::uint64_t> key) {
  for (const std::uint64_t part : key) state_ = bits() ^ part;
  state_ = bits();
}

std::uint64_t Random::bits() {
  std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

double Random::uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

std::uint64_t Random::below(std::uint64_t count) {
  const std::uint64_t biased = (0 - count) % count;  // 2^64 mod count
  std::uint64_t value = bits();
  while (value < biased) value = bits();
  return value % count;
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

// Marsaglia and Tsang's method, in logarithms because variates of a small shape underflow.
double Random::log_gamma_variate(double shape) {
  const bool small = shape < 1;
  const double shift = small ? std::log(uniform()) / shape : 0;
  const double d = (small ? shape + 1 : shape) - 1.0 / 3;
  const double c = 1 / std::sqrt(9 * d);
  while (true) {
    const double z = normal();
    const double root = 1 + c * z;
    if (root <= 0) continue;
    const double v = root * root * root;
    if (std::log(uniform()) < z * z / 2 + d * (1 - v + std::log(v))) return std::log(d * v) + shift;
  }
}

double Random::beta(double a, double b) {
  const double log_a = log_gamma_variate(a);
  return 1 / (1 + std::exp(log_gamma_variate(b) - log_a));
}

}  // namespace lusi
