// A number held as the unevaluated sum of two doubles: about 32 digits (Dekker 1971).
// Generic code says `using std::abs, std::sqrt;` and static_cast<double>(x).
#pragma once

#include <Eigen/Core>
#include <cmath>

namespace lusi {

class DoubleDouble {
 public:
  constexpr DoubleDouble() = default;
  constexpr DoubleDouble(double value) : high_(value) {}  // implicit, as it loses nothing
  explicit constexpr operator double() const { return high_; }

  friend DoubleDouble operator-(DoubleDouble a) { return {-a.high_, -a.low_}; }

  // The error is small beside the operands, though not beside a sum that cancels; that is all
  // that backward error analysis asks.
  friend DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
    const double sum = a.high_ + b.high_;
    const double part = sum - a.high_;
    const double error = (a.high_ - (sum - part)) + (b.high_ - part);
    return normalised(sum, error + (a.low_ + b.low_));
  }
  friend DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }

  friend DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
    const double product = a.high_ * b.high_;
    return normalised(
        product, product_error(a.high_, b.high_, product) + (a.high_ * b.low_ + a.low_ * b.high_));
  }
  friend DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
    const double quotient = a.high_ / b.high_;
    return normalised(quotient, (a - b * quotient).high_ / b.high_);
  }

  DoubleDouble& operator+=(DoubleDouble other) { return *this = *this + other; }
  DoubleDouble& operator-=(DoubleDouble other) { return *this = *this - other; }
  DoubleDouble& operator*=(DoubleDouble other) { return *this = *this * other; }
  DoubleDouble& operator/=(DoubleDouble other) { return *this = *this / other; }

  friend bool operator==(DoubleDouble a, DoubleDouble b) {
    return a.high_ == b.high_ && a.low_ == b.low_;
  }
  friend bool operator<(DoubleDouble a, DoubleDouble b) {
    return a.high_ < b.high_ || (a.high_ == b.high_ && a.low_ < b.low_);
  }
  friend bool operator>(DoubleDouble a, DoubleDouble b) { return b < a; }
  friend bool operator<=(DoubleDouble a, DoubleDouble b) { return a < b || a == b; }
  friend bool operator>=(DoubleDouble a, DoubleDouble b) { return b <= a; }

  friend DoubleDouble abs(DoubleDouble a) { return a.high_ < 0 ? -a : a; }
  friend DoubleDouble min(DoubleDouble a, DoubleDouble b) { return a < b ? a : b; }
  friend DoubleDouble max(DoubleDouble a, DoubleDouble b) { return a < b ? b : a; }
  friend bool isfinite(DoubleDouble a) { return std::isfinite(a.high_); }

  friend DoubleDouble sqrt(DoubleDouble a) {
    const double root = std::sqrt(a.high_);
    if (root == 0) return 0;
    return normalised(root, (a - DoubleDouble(root) * root).high_ / (2 * root));
  }

  friend DoubleDouble exp(DoubleDouble a) {
    if (!(std::abs(a.high_) < 600)) return std::exp(a.high_);
    // exp(a) = 2^k exp(r)^256 with |r| < 0.0014; squaring exp(r) - 1 keeps its digits.
    const DoubleDouble log_two(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56);
    const double k = std::round(a.high_ / log_two.high_);
    const DoubleDouble r = (a - log_two * k) * (1.0 / 256);
    DoubleDouble series = 0;  // 10! (exp(r) - 1), whose coefficients are whole numbers
    double coefficient = 1;
    for (int power = 10; power > 0; coefficient *= power--) series = (series + coefficient) * r;
    DoubleDouble excess = series / coefficient;
    for (int i = 0; i < 8; ++i) excess *= excess + 2;
    return (excess + 1) * std::ldexp(1.0, static_cast<int>(k));
  }

 private:
  constexpr DoubleDouble(double high, double low) : high_(high), low_(low) {}

  static DoubleDouble normalised(double large, double small) {
    const double sum = large + small;
    return {sum, small - (sum - large)};
  }

  // a b - product, exactly.
  static double product_error(double a, double b, double product) {
#ifdef FP_FAST_FMA
    return std::fma(a, b, -product);
#else
    const auto leading_bits = [](double x) {
      const double spread = 134217729.0 * x;  // 2^27 + 1
      return spread - (spread - x);
    };
    const double a1 = leading_bits(a);
    const double b1 = leading_bits(b);
    const double a2 = a - a1;
    const double b2 = b - b1;
    return ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2;
#endif
  }

  double high_ = 0;
  double low_ = 0;
};

// The relative size of one rounding error.
template <typename Real>
inline constexpr double kEpsilon = std::numeric_limits<Real>::epsilon();
template <>
inline constexpr double kEpsilon<DoubleDouble> = 0x1p-102;

}  // namespace lusi

template <>
struct Eigen::NumTraits<lusi::DoubleDouble> : GenericNumTraits<lusi::DoubleDouble> {
  enum { IsInteger = 0, IsSigned = 1, RequireInitialization = 0, AddCost = 10, MulCost = 20 };
};
