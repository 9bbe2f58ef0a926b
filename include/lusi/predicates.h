// Predicates: the functions psi(x) whose sums against the labels a fit must reproduce.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lusi/table.h"

namespace lusi {

enum class PredicateKind { moments, cross, group, box, window, custom };
inline std::vector<std::string> names(PredicateKind) {
  return {"moments", "cross", "group", "box", "window", "custom"};
}

// What the user states. It becomes one or more Terms once the training rows are known.
//
//   moments  1, and the powers 1 to `degree` of each column; a category gives its indicators
//   cross    the product of each pair of numeric columns
//   group    the indicator of each value of a column, or of each combination for several
//   box      1 where lower <= x <= upper in every column
//   window   exp(-sum ((x - centre) / width)^2 / 2)
//   custom   the columns of `values`; it cannot be stored in a model
struct Predicate {
  // A numeric column with more distinct values than this is grouped by quartile.
  static constexpr Index kMaxGroupValues = 20;

  PredicateKind kind = PredicateKind::moments;
  std::vector<std::string> columns;  // for moments and cross, none means all
  int degree = 1;
  int bins = 0;                      // group: cut numeric columns at this many quantiles
  std::optional<std::string> level;  // group: only this value of the one column
  std::vector<double> lower;
  std::vector<double> upper;
  std::vector<double> centre;
  std::vector<double> width;  // empty means half of each column's standard deviation
  Matrix values;              // one row for each row of the Dataset
  std::string name;
  std::optional<double> delta;  // replaces the estimator's
  // Rates of classes among the predicate's rows, known from outside the sample, to be met in place
  // of the observed ones (see tilt.h). The class "" is the second of two.
  std::map<std::string, double> rates;

  bool states_rates() const { return !rates.empty(); }

  // "mean", "moments:2", "moments:2:age,bmi", "cross", "cross:age,bmi", "group:sex",
  // "group:sex,smoker", "group:sex=female", "box:age=30..50,bmi=..25", "window:age=40~5",
  // "prevalence:0.05", "prevalence:mild=0.1,severe=0.02", "prevalence:0.03:group:sex=female".
  static Predicate parse(std::string_view form);

  void fields(auto&& visit) {
    visit("kind", kind);
    visit("columns", columns);
    visit("degree", degree);
    visit("bins", bins);
    visit("level", level);
    visit("lower", lower);
    visit("upper", upper);
    visit("centre", centre);
    visit("width", width);
    visit("values", values);
    visit("name", name);
    visit("delta", delta);
    visit("rates", rates);
  }
};

// A function of one cell x.
struct Factor {
  enum class Kind {
    power,     // ((x - a) / b)^degree
    equal,     // 1 if x is a; NaN equals NaN
    interval,  // 1 if a <= x <= b
    window,    // exp(-((x - a) / b)^2 / 2)
  };
  Kind kind = Kind::power;
  Index column = 0;
  double a = 0;
  double b = 1;
  int degree = 1;
  double fill = kMissing;  // stands in for a missing cell

  double operator()(double cell) const;

  void fields(auto&& visit) {
    visit("kind", kind);
    visit("column", column);
    visit("a", a);
    visit("b", b);
    visit("degree", degree);
    visit("fill", fill);
  }
};
inline std::vector<std::string> names(Factor::Kind) {
  return {"power", "equal", "interval", "window"};
}

// One function psi: the product of its factors, or a column of a custom predicate.
struct Term {
  std::string name;
  Index source = 0;  // which Predicate it came from
  std::vector<Factor> factors;
  std::optional<Index> custom_column;

  void fields(auto&& visit) {
    visit("name", name);
    visit("source", source);
    visit("factors", factors);
    visit("custom_column", custom_column);
  }
};

// The non-zero values of one term.
struct SparseColumn {
  Indices rows;
  std::vector<double> values;
};

struct PredicateSet {
  std::vector<Term> terms;

  // Powers are of the columns mapped onto [0, 1], so units do not matter, unless `as_given`.
  // Throws InputError for an unknown column or a malformed predicate, and LimitError for more
  // than kMaxPredicates terms.
  static PredicateSet bind(const std::vector<Predicate>& predicates,
                           const std::vector<Column>& columns, const Rows& cells,
                           const Vector& weights, bool as_given = false);

  // The sets of columns for whose values, or combinations of values, `bind` makes a term each.
  static std::vector<Indices> groupings(const std::vector<Predicate>& predicates,
                                        const std::vector<Column>& columns);

  // Each term on these rows. Custom terms read rows `source_rows` of their predicate's values, so
  // they need both of the last two arguments. Groups cost the same however many levels they have.
  std::vector<SparseColumn> evaluate_sparse(const Rows& cells,
                                            const std::vector<Predicate>& predicates = {},
                                            const Indices& source_rows = {}) const;
  Matrix evaluate(const Rows& cells, const std::vector<Predicate>& predicates = {},
                  const Indices& source_rows = {}) const;

  // Throws FormatError unless every term can be evaluated on rows of these columns alone.
  void validate(const std::vector<Column>& columns) const;

  void fields(auto&& visit) { visit("terms", terms); }
};

}  // namespace lusi
