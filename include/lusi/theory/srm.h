// Empirical and structural risk minimisation. A structure is a list of nested classes, each with
// its empirical risk minimiser; `select` chooses among them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lusi/execution.h"
#include "lusi/matrix.h"

namespace lusi::theory {

// A structure that may take more elementary steps than this is refused before it is fitted.
inline constexpr double kMaxStructureSteps = 1e11;

enum class Problem : std::uint8_t {
  classification,  // 0-1 loss
  regression,      // squared loss
  density,         // log loss
};
inline std::vector<std::string> names(Problem) {
  return {"classification", "regression", "density"};
}

struct Losses {
  double mean = 0;
  double least = 0;
  double greatest = 0;

  void fields(auto&& visit) {
    visit("mean", mean);
    visit("least", least);
    visit("greatest", greatest);
  }
};

// For a density, `predictions` are its logarithms and `targets` is not read.
Losses summarise_losses(Problem problem, const Vector& targets, const Vector& predictions);

// One class of a structure, and its empirical risk minimiser.
struct Candidate {
  std::string name;
  double vc_dimension = 0;
  Losses losses;  // on the sample
  std::optional<double> leave_one_out;
  // The least loss that the class can have: negative for a density that can pass 1.
  double loss_floor = 0;
  // A bound on G(2N) of the sets {loss > level}, where vc_dimension does not give one.
  std::optional<double> growth;
  // Labels, values or densities.
  std::function<Vector(const Rows&)> predict;

  void fields(auto&& visit) {
    visit("name", name);
    visit("vc_dimension", vc_dimension);
    visit("losses", losses);
    visit("leave_one_out", leave_one_out);
    visit("loss_floor", loss_floor);
    visit("growth", growth);
  }
};
using Structure = std::vector<Candidate>;

// Labels in {0, 1} that change at most 0, 1, ..., max_changes times along one of the columns.
// Of equally good classifiers the one with the fewest changes wins, and where those disagree on a
// row left out, it counts as half an error.
Structure step_classifiers(const Rows& x, const Vector& y, int max_changes,
                           const Execution& execution = Execution());

// Sums of a polynomial in each column, of degree 0, 1, ..., max_degree.
Structure polynomial_regressions(const Rows& x, const Vector& y, int max_degree,
                                 const Execution& execution = Execution());

// Histograms with 1, 2, 4, ..., 2^max_halvings cells, halving the columns in turn. A row of
// `support` holds the two ends of a column, or of all columns; without it they are the sample's. No
// density falls below exp(-ceiling), or without a ceiling below 1 / rows of the uniform one. A
// ceiling needs the support, since a bound holds only for a class chosen before the sample is seen.
Structure histogram_densities(const Rows& x, const std::optional<RowMatrix>& support,
                              int max_halvings, std::optional<double> ceiling);

enum class Criterion : std::uint8_t { guaranteed_risk, leave_one_out };
inline std::vector<std::string> names(Criterion) { return {"guaranteed_risk", "leave_one_out"}; }

struct SelectionOptions {
  Problem problem = Problem::classification;
  Criterion criterion = Criterion::guaranteed_risk;
  double delta = 0.05;  // shared equally among the classes
  // The greatest possible loss. Without it there is no guaranteed risk, except in classification.
  std::optional<double> ceiling;

  void fields(auto&& visit) {
    visit("problem", problem);
    visit("criterion", criterion);
    visit("delta", delta);
    visit("ceiling", ceiling);
  }
};

struct Guarantee {
  double growth = 0;      // G(2N)
  double confidence = 0;  // (ceiling - floor) sqrt((G(2N) - ln(delta / 4 classes)) / N)
  double guaranteed_risk = 0;
  bool vacuous = true;

  void fields(auto&& visit) {
    visit("growth", growth);
    visit("confidence", confidence);
    visit("guaranteed_risk", guaranteed_risk);
    visit("vacuous", vacuous);
  }
};

struct Selection {
  std::vector<Guarantee> guarantees;  // for each class, or empty
  Index selected = 0;                 // the first of the best

  void fields(auto&& visit) {
    visit("guarantees", guarantees);
    visit("selected", selected);
  }
};

// The loss ceiling under these options. Throws what `select` would of them, so call it before fits.
std::optional<double> loss_ceiling(const SelectionOptions& options);

Selection select(const Structure& structure, Index rows, const SelectionOptions& options);

}  // namespace lusi::theory
