#include <cmath>
#include <map>
#include <unordered_map>

#include "features/sort.h"
#include "lusi/errors.h"
#include "lusi/predicates.h"

namespace lusi {
namespace {

// Calls emit(term, row, value) for each non-zero value, term by term.
template <typename Emit>
void for_each_value(const std::vector<Term>& terms, const Rows& cells,
                    const std::vector<Predicate>& predicates, const Indices& source_rows,
                    const Emit& emit) {
  // A term that starts with an equality looks only at the rows that have its value.
  std::map<Index, std::unordered_map<std::uint64_t, Indices>> rows_by_value;
  for (Index t = 0; t < std::ssize(terms); ++t) {
    const Term& term = terms[t];
    const Matrix* custom = nullptr;
    if (term.custom_column) {
      require(term.source < std::ssize(predicates) && std::ssize(source_rows) == cells.rows(),
              "the predicate '", term.name, "' is known only on the training rows");
      custom = &predicates[term.source].values;
    }
    const auto visit = [&](Index i) {
      double value = 1;
      if (custom) {
        require(source_rows[i] < custom->rows(), "the predicate '", term.name, "' has only ",
                custom->rows(), " rows");
        value = (*custom)(source_rows[i], *term.custom_column);
      }
      for (const Factor& factor : term.factors) value *= factor(cells(i, factor.column));
      require(std::abs(value) < 1e140, "the predicate '", term.name, "' is ", value, " in row ",
              (source_rows.empty() ? i : source_rows[i]) + 1,
              "; it must be finite and below 1e140");
      if (value != 0) emit(t, i, value);
    };
    if (term.factors.empty() || term.factors[0].kind != Factor::Kind::equal) {
      for (Index i = 0; i < cells.rows(); ++i) visit(i);
      continue;
    }
    const Factor& first = term.factors[0];
    const auto [entry, fresh] = rows_by_value.try_emplace(first.column);
    for (Index i = 0; fresh && i < cells.rows(); ++i) {
      entry->second[sort_key(cells(i, first.column))].push_back(i);
    }
    for (const Index i : entry->second[sort_key(first.a)]) visit(i);
  }
}

}  // namespace

double Factor::operator()(double cell) const {
  const double x = std::isnan(cell) ? fill : cell;
  if (kind == Kind::equal) return sort_key(x) == sort_key(a);
  if (kind == Kind::interval) return a <= x && x <= b;
  const double z = (x - a) / b;
  if (kind == Kind::window) return std::exp(-z * z / 2);
  double power = 1;
  for (int k = 0; k < degree; ++k) power *= z;
  return power;
}

std::vector<SparseColumn> PredicateSet::evaluate_sparse(const Rows& cells,
                                                        const std::vector<Predicate>& predicates,
                                                        const Indices& source_rows) const {
  std::vector<SparseColumn> columns(terms.size());
  for_each_value(terms, cells, predicates, source_rows, [&](Index term, Index row, double value) {
    columns[term].rows.push_back(row);
    columns[term].values.push_back(value);
  });
  return columns;
}

Matrix PredicateSet::evaluate(const Rows& cells, const std::vector<Predicate>& predicates,
                              const Indices& source_rows) const {
  Matrix values = Matrix::Zero(cells.rows(), std::ssize(terms));
  for_each_value(terms, cells, predicates, source_rows,
                 [&](Index term, Index row, double value) { values(row, term) = value; });
  return values;
}

void PredicateSet::validate(const std::vector<Column>& columns) const {
  for (const Term& term : terms) {
    bool sound = !term.custom_column;
    for (const Factor& factor : term.factors) {
      sound = sound && factor.column >= 0 && factor.column < std::ssize(columns) &&
              factor.degree <= 100;
    }
    require<FormatError>(sound, "the model's predicates do not match its columns");
  }
}

}  // namespace lusi
