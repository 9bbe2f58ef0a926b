// From the user's predicates to terms, given the training rows.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <map>
#include <numeric>
#include <set>

#include "lusi/errors.h"
#include "lusi/features.h"
#include "lusi/limits.h"
#include "lusi/predicates.h"

namespace lusi {
namespace {

constexpr int kMaxMoment = 30;

struct NamedFactor {
  std::string name;
  Factor factor;
};

std::string figure(double value) { return text(std::setprecision(12), value); }

// A cut with few digits that parts the ascending `values` just where `value`, one of them, does.
double readable_cut(const std::vector<double>& values, double value) {
  const auto next = std::ranges::upper_bound(values, value);
  for (int digits = 4; digits < 12 && next != values.end(); ++digits) {
    for (double cut : {value, std::midpoint(value, *next)}) {
      const std::string rounded = text(std::setprecision(digits), cut);
      std::from_chars(rounded.data(), rounded.data() + rounded.size(), cut);
      if (value <= cut && cut < *next) return cut;
    }
  }
  return value;
}

class Binder {
 public:
  Binder(const std::vector<Column>& columns, const Rows& cells, const Vector& weights,
         bool as_given)
      : columns_(columns), cells_(cells), weights_(weights), as_given_(as_given) {}

  void bind(const Predicate& predicate) {
    require(predicate.delta.value_or(0) >= 0, "a predicate's delta is ",
            predicate.delta.value_or(0), " but must not be negative");
    require(!predicate.states_rates(), "only the automatic model can take a stated prevalence");
    switch (predicate.kind) {
      case PredicateKind::moments:
        moments(predicate);
        break;
      case PredicateKind::cross:
        cross(predicate);
        break;
      case PredicateKind::group:
        group(split_group(predicate));
        break;
      case PredicateKind::box:
        box(predicate);
        break;
      case PredicateKind::window:
        window(predicate);
        break;
      case PredicateKind::custom:
        custom(predicate);
        break;
    }
    ++source_;
  }

  void add_groupings(const Predicate& predicate, std::vector<Indices>& groupings) const {
    if (predicate.kind == PredicateKind::group)
      groupings.push_back(chosen(split_group(predicate), false));
    if (predicate.kind != PredicateKind::moments || predicate.degree == 0) return;
    for (const Index column : chosen(predicate, false)) {
      if (columns_[column].levels) groupings.push_back({column});
    }
  }

  std::vector<Term> terms;

 private:
  void add(const std::vector<NamedFactor>& parts, const char* joint, const std::string& name = "") {
    require<LimitError>(std::ssize(terms) < kMaxPredicates, "the invariants make more than ",
                        kMaxPredicates, " predicates, which is the limit; name fewer columns");
    Term& term = terms.emplace_back(Term{name, source_, {}, {}});
    for (const NamedFactor& part : parts) {
      if (name.empty()) term.name += (term.factors.empty() ? "" : joint) + part.name;
      term.factors.push_back(part.factor);
    }
  }

  const NumericCoding& distribution(Index column) {
    const auto [entry, fresh] = distributions_.try_emplace(column);
    if (fresh) entry->second = NumericCoding::fit(cells_, column, weights_);
    return entry->second;
  }

  Indices chosen(const Predicate& predicate, bool numeric_only) const {
    Indices positions;
    for (const std::string& name : predicate.columns) {
      positions.push_back(find_column(columns_, name));
      require(!numeric_only || !columns_[positions.back()].levels, "column '", name,
              "' does not hold numbers; use group:", name);
    }
    for (Index j = 0; j < std::ssize(columns_) && predicate.columns.empty(); ++j) {
      if (!numeric_only || !columns_[j].levels) positions.push_back(j);
    }
    return positions;
  }

  NamedFactor power(Index column, int degree) {
    const NumericCoding& numbers = distribution(column);
    Factor factor{Factor::Kind::power, column, 0, 1, degree, numbers.median};
    if (!as_given_ && !numbers.values.empty()) {
      factor.a = numbers.values.front();
      if (numbers.values.size() > 1) factor.b = numbers.values.back() - factor.a;
    }
    return {columns_[column].name + (degree > 1 ? text("^", degree) : ""), factor};
  }

  // The groups of one column, in ascending order of their cells, with "missing" last.
  std::vector<NamedFactor> groups_of(Index column, int bins) {
    const std::string& name = columns_[column].name;
    std::vector<NamedFactor> groups;
    const auto add_value = [&](const std::string& label, double value) {
      groups.push_back({name + "=" + label, {Factor::Kind::equal, column, value}});
    };
    if (const auto& levels = columns_[column].levels) {
      for (std::size_t k = 0; k < levels->size(); ++k) add_value((*levels)[k], k);
    } else if (const NumericCoding& numbers = distribution(column);
               bins == 0 && std::ssize(numbers.values) <= Predicate::kMaxGroupValues) {
      for (const double value : numbers.values) add_value(figure(value), value);
    } else if (!numbers.values.empty()) {
      if (bins == 0) bins = 4;
      double low = -kInfinity;
      for (int k = 1; k <= bins; ++k) {
        const double high =
            k < bins ? readable_cut(numbers.values, numbers.quantile(static_cast<double>(k) / bins))
                     : kInfinity;
        if (high <= low || high == numbers.values.back()) continue;
        const std::string label =
            k == bins ? name + ">" + figure(low)
                      : (std::isinf(low) ? "" : figure(low) + "<") + name + "<=" + figure(high);
        groups.push_back(
            {label, {Factor::Kind::interval, column, std::nextafter(low, high), high}});
        low = high;
      }
    }
    add_value("(missing)", kMissing);
    return groups;
  }

  void moments(const Predicate& predicate) {
    require(predicate.degree >= 0 && predicate.degree <= kMaxMoment, "the degree of moments is ",
            predicate.degree, " but must be from 0 to ", kMaxMoment);
    add({}, "", "mean");
    const Indices positions = chosen(predicate, false);
    for (int degree = 1; degree <= predicate.degree; ++degree) {
      for (const Index column : positions) {
        if (!columns_[column].levels) {
          add({power(column, degree)}, "");
        } else if (degree == 1) {
          add_groups({column}, 0);
        }
      }
    }
  }

  void cross(const Predicate& predicate) {
    const Indices positions = chosen(predicate, true);
    require(positions.size() >= 2, "cross products need two numeric columns");
    for (std::size_t j = 0; j < positions.size(); ++j) {
      for (std::size_t k = j + 1; k < positions.size(); ++k) {
        add({power(positions[j], 1), power(positions[k], 1)}, "*");
      }
    }
  }

  // "a,b" and "a=level", unless a column has that very name.
  Predicate split_group(Predicate predicate) const {
    require(!predicate.columns.empty(), "a group needs a column");
    const std::string whole = predicate.columns[0];
    if (predicate.columns.size() > 1 || predicate.level ||
        std::ranges::count(columns_, whole, &Column::name) > 0) {
      return predicate;
    }
    if (const std::size_t at = whole.find('='); at != std::string::npos) {
      predicate.columns[0] = whole.substr(0, at);
      predicate.level = whole.substr(at + 1);
    } else {
      predicate.columns = Predicate::parse("cross:" + whole).columns;
    }
    return predicate;
  }

  void group(const Predicate& predicate) {
    require(predicate.bins >= 0 && predicate.bins != 1 && predicate.bins <= kMaxPredicates,
            "bins is ", predicate.bins, " but must be from 2 to ", kMaxPredicates);
    const Indices positions = chosen(predicate, false);
    if (!predicate.level) return add_groups(positions, predicate.bins);
    const std::string& name = columns_[positions[0]].name;
    const auto groups = groups_of(positions[0], 0);
    const auto found = std::ranges::find(groups, name + "=" + *predicate.level, &NamedFactor::name);
    require(positions.size() == 1 && found != groups.end(), "column '", name, "' has no group '",
            *predicate.level, "' in the training rows");
    add({*found}, "");
  }

  // One term for each combination that occurs.
  void add_groups(const Indices& positions, int bins) {
    std::vector<std::vector<NamedFactor>> groups;
    for (const Index column : positions) groups.push_back(groups_of(column, bins));
    std::set<Indices> present;
    Indices combination(positions.size());
    for (Index i = 0; i < cells_.rows() && std::ssize(present) <= kMaxPredicates; ++i) {
      bool known = true;
      for (std::size_t k = 0; k < positions.size(); ++k) {
        const double cell = cells_(i, positions[k]);
        const auto after =
            std::partition_point(groups[k].begin(), groups[k].end() - 1,
                                 [&](const NamedFactor& group) { return group.factor.a <= cell; });
        combination[k] =
            std::isnan(cell) ? std::ssize(groups[k]) - 1 : after - groups[k].begin() - 1;
        known = known && combination[k] >= 0;
      }
      if (known) present.insert(combination);
    }
    for (const Indices& found : present) {
      std::vector<NamedFactor> parts;
      for (std::size_t k = 0; k < positions.size(); ++k) parts.push_back(groups[k][found[k]]);
      add(parts, ", ");
    }
  }

  void box(const Predicate& predicate) {
    const std::size_t count = predicate.columns.size();
    require(count > 0 && predicate.lower.size() == count && predicate.upper.size() == count,
            "a box needs a lower and an upper end for each of its columns");
    const Indices positions = chosen(predicate, true);
    std::vector<NamedFactor> parts;
    for (std::size_t k = 0; k < count; ++k) {
      const double low = predicate.lower[k];
      const double high = predicate.upper[k];
      const std::string& name = columns_[positions[k]].name;
      require(low <= high, "the box runs from ", low, " down to ", high, " in column '", name, "'");
      parts.push_back({(std::isinf(low) ? "" : figure(low) + "<=") + name +
                           (std::isinf(high) ? "" : "<=" + figure(high)),
                       {Factor::Kind::interval, positions[k], low, high}});
    }
    add(parts, ", ", predicate.name);
  }

  void window(const Predicate& predicate) {
    const std::size_t count = predicate.columns.size();
    require(count > 0 && predicate.centre.size() == count &&
                (predicate.width.empty() || predicate.width.size() == count),
            "a window needs a centre for each of its columns, and a width for all or none");
    const Indices positions = chosen(predicate, true);
    std::vector<NamedFactor> parts;
    for (std::size_t k = 0; k < count; ++k) {
      const NumericCoding& numbers = distribution(positions[k]);
      const double centre = predicate.centre[k];
      const double width =
          predicate.width.empty() ? numbers.deviation * numbers.unit / 2 : predicate.width[k];
      require(width > 0 && std::isfinite(centre), "a window has centre ", centre, " and width ",
              width, "; the centre must be finite and the width positive");
      parts.push_back({columns_[positions[k]].name + " near " + figure(centre),
                       {Factor::Kind::window, positions[k], centre, width, 1, numbers.median}});
    }
    add(parts, ", ", predicate.name);
  }

  void custom(const Predicate& predicate) {
    const std::string name = predicate.name.empty() ? "custom" : predicate.name;
    for (Index k = 0; k < predicate.values.cols(); ++k) {
      add({}, "", predicate.values.cols() > 1 ? text(name, "[", k, "]") : name);
      terms.back().custom_column = k;
    }
  }

  const std::vector<Column>& columns_;
  const Rows& cells_;
  const Vector& weights_;
  bool as_given_;
  Index source_ = 0;
  std::map<Index, NumericCoding> distributions_;
};

}  // namespace

std::vector<Indices> PredicateSet::groupings(const std::vector<Predicate>& predicates,
                                             const std::vector<Column>& columns) {
  const RowMatrix no_cells;
  const Rows no_rows = no_cells;
  const Vector no_weights;
  const Binder binder(columns, no_rows, no_weights, true);
  std::vector<Indices> groupings;
  for (const Predicate& predicate : predicates) binder.add_groupings(predicate, groupings);
  return groupings;
}

PredicateSet PredicateSet::bind(const std::vector<Predicate>& predicates,
                                const std::vector<Column>& columns, const Rows& cells,
                                const Vector& weights, bool as_given) {
  Binder binder(columns, cells, weights, as_given);
  for (const Predicate& predicate : predicates) binder.bind(predicate);
  return {std::move(binder.terms)};
}

}  // namespace lusi
