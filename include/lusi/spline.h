// The function that a one-feature INK fit is: a piecewise polynomial of odd degree.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace lusi {

// A spline of degree 2r + 1, given by its value and first r derivatives at each knot. Beyond
// either end knot it continues as the Taylor polynomial of degree r there.
class Spline {
 public:
  static constexpr int kMaxDegree = 3;

  // Coefficients of 1, t, t^2, ...; those above t^(2r + 1) are zero.
  using Piece = std::array<double, 2 * kMaxDegree + 2>;

  Spline() = default;

  // `degree` is r, the degree of the INK kernel. `knots` increase strictly, and
  // taylor[i * (r + 1) + j] is the j-th derivative at knot i over j!.
  // Throws InputError if they do not, or if a number is not finite.
  Spline(int degree, std::vector<double> knots, std::vector<double> taylor);

  int degree() const { return degree_; }
  const std::vector<double>& knots() const { return knots_; }
  const std::vector<double>& taylor() const { return taylor_; }

  // The polynomial between knots i and i + 1, in t = (x - knot i) / (knot i+1 - knot i).
  // In t, unlike in x, the coefficients stay moderate however close the knots are.
  Piece piece(std::size_t i) const;

  // The value at x, in O(log knots).
  double operator()(double x) const;

  // values[i] becomes the value at x[i]. The two may be the same array.
  void evaluate(std::span<const double> x, std::span<double> values) const;

  // After reading these from a Record, call validate().
  void fields(auto&& visit) {
    visit("degree", degree_);
    visit("knots", knots_);
    visit("taylor", taylor_);
  }
  void validate() const;

 private:
  int degree_ = 0;
  std::vector<double> knots_{0.0};
  std::vector<double> taylor_{0.0};
};

}  // namespace lusi
