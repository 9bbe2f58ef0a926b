// The passes that follow the Survey: one that adds up the normal equations, and one that measures
// a fit on every row.
#pragma once

#include "lusi/lusi_model.h"
#include "model/streaming/pilot.h"
#include "solver/landmarks.h"

namespace lusi::streaming {

// Some rows of a block as the solver sees them.
struct CodedRows {
  RowMatrix points;
  Matrix outputs;
  Vector weights;
  std::vector<SparseColumn> predicates;
};

struct RowCoder {
  LusiModel model;  // its coding of columns and targets; in a Check, also its functions
  PredicateSet predicates;

  Index outputs() const { return model.classes.size() > 2 ? std::ssize(model.classes) : 1; }
  CodedRows read(const Dataset& block, const Recoder& recoder, const Indices& rows,
                 const Execution& execution) const;

  void fields(auto&& visit) {
    visit("columns", model.columns);
    visit("classes", model.classes);
    visit("model", model);
    visit("predicates", predicates);
  }
};

// Sums over the rows, by weight, of z: a row's features, with its outputs below them.
struct Sums {
  Matrix gram;     // of z z', in the lower triangle
  Matrix crossed;  // of z; of z in each bin; and of z times each predicate. Padded below.
  Matrix sizes;    // of |psi| and of psi^2, for each predicate

  void merge(const Sums& part);

  void fields(auto&& visit) {
    visit("gram", gram);
    visit("crossed", crossed);
    visit("sizes", sizes);
  }
};

struct Summation {
  RowCoder coder;
  Basis basis;
  std::vector<std::vector<double>> edges;  // see BinnedV
  bool with_gram = true;

  void add(Sums& total, const Dataset& block, const Execution& execution) const;

  void fields(auto&& visit) {
    visit("coder", coder);
    visit("basis", basis);
    visit("edges", edges);
    visit("with_gram", with_gram);
  }
};

struct Checked {
  // The distinct points that are furthest out of bounds or nearest to them, worst first.
  RowMatrix points;
  Vector excess;
  // For each predicate and output, the weighted sums of psi f and of psi times f truncated.
  Matrix fitted;
  Matrix truncated;

  void fields(auto&& visit) {
    visit("points", points);
    visit("excess", excess);
    visit("fitted", fitted);
    visit("truncated", truncated);
  }
};

struct Check {
  RowCoder coder;
  double floor = -kInfinity;
  double ceiling = kInfinity;
  Index capacity = 0;  // points

  void add(Checked& total, const Dataset& block, const Execution& execution) const;
  void merge(Checked& total, const Checked& part) const;

  void fields(auto&& visit) {
    visit("coder", coder);
    visit("floor", floor);
    visit("ceiling", ceiling);
    visit("capacity", capacity);
  }
};

// A Pass is one of the three, and its Tally uses the matching part.
struct Request {
  std::optional<Survey> survey;
  std::optional<Summation> summation;
  std::optional<Check> check;

  void fields(auto&& visit) {
    visit("survey", survey);
    visit("summation", summation);
    visit("check", check);
  }
};

struct Findings {
  Draws draws;
  Sums sums;
  Checked checked;

  void fields(auto&& visit) {
    visit("draws", draws);
    visit("sums", sums);
    visit("checked", checked);
  }
};

}  // namespace lusi::streaming
