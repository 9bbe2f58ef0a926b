// Tikhonov's regularisation of A z = g:  minimise |A z - g|^2 + gamma |z|^2.
#pragma once

#include <optional>

#include "lusi/execution.h"
#include "lusi/matrix.h"

namespace lusi::theory {

// The greatest rows * columns * min(rows, columns) of a matrix that is decomposed.
inline constexpr double kMaxDecompositionSteps = 4000.0 * 4000 * 4000;

// With neither gamma nor noise, gamma minimises generalised cross-validation.
struct TikhonovOptions {
  std::optional<double> gamma;  // 0 gives the pseudo-inverse's solution
  std::optional<double> noise;  // the norm of g's error; gamma then makes |A z - g| equal to it
  Vector path;                  // gammas to solve at as well; if empty, 100 across A's spectrum

  void fields(auto&& visit) {
    visit("gamma", gamma);
    visit("noise", noise);
    visit("path", path);
  }
};

struct Tikhonov {
  double gamma = 0;  // infinite if the noise alone explains g
  Vector solution;
  double residual_norm = 0;
  double degrees_of_freedom = 0;  // the trace of the map from g to A z
  Vector singular_values;         // those above rounding; none for a derivative

  Vector gammas;        // the path, along which follow:
  RowMatrix solutions;  // one row for each gamma
  Vector residual_norms;
  Vector solution_norms;
  Vector gcv;  // rows * |A z - g|^2 / (rows - degrees of freedom)^2

  void fields(auto&& visit) {
    visit("gamma", gamma);
    visit("solution", solution);
    visit("residual_norm", residual_norm);
    visit("degrees_of_freedom", degrees_of_freedom);
    visit("singular_values", singular_values);
    visit("gammas", gammas);
    visit("solutions", solutions);
    visit("residual_norms", residual_norms);
    visit("solution_norms", solution_norms);
    visit("gcv", gcv);
  }
};

Tikhonov tikhonov(const Rows& a, const Vector& g, const TikhonovOptions& options = {},
                  const Execution& execution = Execution());

// The derivative at t, which ascends, of a function with the noisy values g. Here A integrates
// twice and z is the second derivative, so straight lines go unpenalised and solution_norms are
// its L2 norms; `solution` and `solutions` hold the first derivative.
Tikhonov differentiate(const Vector& t, const Vector& g, const TikhonovOptions& options = {},
                       const Execution& execution = Execution());

}  // namespace lusi::theory
