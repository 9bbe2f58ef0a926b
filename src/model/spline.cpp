#include "lusi/spline.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "lusi/errors.h"

namespace lusi {
namespace {

// The polynomial on [0, 1] with given Taylor coefficients at both ends is left(t) + t^(r+1) q(t).
// So about t = 1, q is (right - left) / t^(r+1) up to order r.
template <int kDegree>
Spline::Piece hermite(const double* left, const double* right, double gap) {
  const auto recentre = [](double* polynomial, double to) {
    for (int pass = 0; pass < kDegree; ++pass) {
      for (int j = kDegree - 1; j >= pass; --j) polynomial[j] += to * polynomial[j + 1];
    }
  };
  Spline::Piece piece{};
  double* q = piece.data() + kDegree + 1;
  double power = 1;
  for (int j = 0; j <= kDegree; ++j, power *= gap) q[j] = piece[j] = left[j] * power;
  recentre(q, 1);
  power = 1;
  for (int j = 0; j <= kDegree; ++j, power *= gap) q[j] = right[j] * power - q[j];
  for (int division = 0; division <= kDegree; ++division) {
    for (int j = 1; j <= kDegree; ++j) q[j] -= q[j - 1];
  }
  recentre(q, -1);
  return piece;
}

double horner(const double* coefficients, int degree, double t) {
  double value = coefficients[degree];
  for (int j = degree - 1; j >= 0; --j) value = value * t + coefficients[j];
  return value;
}

// The last knot at or below x, or the first. Free of branches, which random x would mispredict.
std::size_t locate(const std::vector<double>& knots, double x) {
  std::size_t first = 0;
  for (std::size_t count = knots.size(); count > 1; count -= count / 2) {
    first += knots[first + count / 2] <= x ? count / 2 : 0;
  }
  return first;
}

}  // namespace

Spline::Spline(int degree, std::vector<double> knots, std::vector<double> taylor)
    : degree_(degree), knots_(std::move(knots)), taylor_(std::move(taylor)) {
  validate();
}

void Spline::validate() const {
  if (degree_ < 0 || degree_ > kMaxDegree) {
    throw InputError("a spline's degree must be 0 to 3, not ", degree_);
  }
  if (knots_.empty() || taylor_.size() != knots_.size() * (degree_ + 1)) {
    throw InputError("a spline needs degree + 1 coefficients at each of its knots");
  }
  const auto finite = [](double value) { return std::isfinite(value); };
  if (!std::ranges::all_of(knots_, finite) || !std::ranges::all_of(taylor_, finite)) {
    throw InputError("a spline's knots and coefficients must be finite");
  }
  if (std::ranges::adjacent_find(knots_, std::greater_equal<>()) != knots_.end()) {
    throw InputError("a spline's knots must increase strictly");
  }
}

Spline::Piece Spline::piece(std::size_t i) const {
  const double* left = taylor_.data() + i * (degree_ + 1);
  const double* right = left + degree_ + 1;
  const double gap = knots_[i + 1] - knots_[i];
  switch (degree_) {
    case 0:
      return hermite<0>(left, right, gap);
    case 1:
      return hermite<1>(left, right, gap);
    case 2:
      return hermite<2>(left, right, gap);
    default:
      return hermite<kMaxDegree>(left, right, gap);
  }
}

double Spline::operator()(double x) const {
  const std::size_t i = locate(knots_, x);
  const double offset = x - knots_[i];
  if (offset <= 0 || i + 1 == knots_.size()) {
    return horner(taylor_.data() + i * (degree_ + 1), degree_, offset);
  }
  return horner(piece(i).data(), 2 * degree_ + 1, offset / (knots_[i + 1] - knots_[i]));
}

void Spline::evaluate(std::span<const double> x, std::span<double> values) const {
  std::ranges::transform(x, values.begin(), std::cref(*this));
}

}  // namespace lusi
