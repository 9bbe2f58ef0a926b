// Each kernel as a fold over the features and a last step, written once for any number type:
// a vector register of doubles, or a DoubleDouble. T needs +, -, *, min, max and abs.
#pragma once

#include <cstddef>

namespace lusi::pairs {

enum class Fold { squared, manhattan, dot, ink };
enum class Finish { none, exp, power };  // exp(factor s), or (1 + factor s)^degree

struct Formula {
  Fold fold = Fold::squared;
  Finish finish = Finish::none;
  double factor = 1;
  int degree = 1;
  bool ink_polynomial = false;
  double ink_series[31] = {};  // C(r, k) / (2r - k + 1)
};

template <Fold F>
inline constexpr double kStart = F == Fold::ink ? 1 : 0;

// The kernel of one feature, m^(r+1) sum_k series_k m^(r-k) g^k, with m = min and g = |a - b|.
// Left of 0 the spline part vanishes.
template <typename T>
[[gnu::always_inline]] inline T ink(const Formula& formula, T a, T b) {
  const T low = max(min(a, b), T{});
  const T gap = abs(a - b);
  T sum = T{} + formula.ink_series[formula.degree];
  T low_power = T{} + 1.0;
  T polynomial = low_power;
  for (int k = formula.degree - 1; k >= 0; --k) {
    low_power = low_power * low;
    sum = sum * gap + low_power * formula.ink_series[k];
    polynomial = polynomial * (a * b) + 1.0;
  }
  sum = sum * low_power * low;
  return formula.ink_polynomial ? sum + polynomial : sum;
}

template <Fold F, typename T>
[[gnu::always_inline]] inline T fold(const Formula& formula, T so_far, T a, T b) {
  if constexpr (F == Fold::squared) return so_far + (a - b) * (a - b);
  if constexpr (F == Fold::manhattan) return so_far + abs(a - b);
  if constexpr (F == Fold::dot) return so_far + a * b;
  if constexpr (F == Fold::ink) return so_far * ink(formula, a, b);
}

template <typename T>
[[gnu::always_inline]] inline T power(const Formula& formula, T folded) {
  const T base = folded * formula.factor + 1.0;
  T result = T{} + 1.0;
  for (int k = 0; k < formula.degree; ++k) result = result * base;
  return result;
}

// Calls visit.template operator()<F>() for the formula's fold.
template <typename Visitor>
void with_fold(const Formula& formula, const Visitor& visit) {
  if (formula.fold == Fold::squared) visit.template operator()<Fold::squared>();
  if (formula.fold == Fold::manhattan) visit.template operator()<Fold::manhattan>();
  if (formula.fold == Fold::dot) visit.template operator()<Fold::dot>();
  if (formula.fold == Fold::ink) visit.template operator()<Fold::ink>();
}

}  // namespace lusi::pairs
