#include <charconv>

#include "lusi/errors.h"
#include "lusi/predicates.h"

namespace lusi {
namespace {

using Text = std::string_view;

Text trimmed(Text words) {
  while (words.starts_with(' ')) words.remove_prefix(1);
  while (words.ends_with(' ')) words.remove_suffix(1);
  return words;
}

// The parts before and after the separator; the second is empty if there is none.
std::pair<Text, Text> cut(Text words, Text separator) {
  const std::size_t at = words.find(separator);
  if (at == Text::npos) return {trimmed(words), {}};
  return {trimmed(words.substr(0, at)), trimmed(words.substr(at + separator.size()))};
}

std::vector<std::string> list_items(Text words) {
  std::vector<std::string> items;
  while (!words.empty()) {
    const auto [item, rest] = cut(words, ",");
    items.emplace_back(item);
    words = rest;
  }
  return items;
}

template <typename Number>
Number number(Text digits, Text form) {
  Number value{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  require(error == std::errc() && end == digits.data() + digits.size(), "the invariant '", form,
          "' has '", digits, "' where it needs a number");
  return value;
}

// Adds the column of "name=setting", and returns the setting.
Text add_column(Predicate& predicate, Text item, Text form) {
  const std::size_t at = item.rfind('=');
  require(at != Text::npos, "the invariant '", form,
          "' must look like box:age=30..50 or window:age=40~5");
  predicate.columns.emplace_back(trimmed(item.substr(0, at)));
  return item.substr(at + 1);
}

}  // namespace

Predicate Predicate::parse(std::string_view form) {
  const auto [kind, rest] = cut(form, ":");
  Predicate predicate;
  if (kind == "mean" && rest.empty()) {
    predicate.degree = 0;
  } else if (kind == "moments") {
    const auto [degree, columns] = cut(rest, ":");
    if (!rest.empty()) predicate.degree = number<int>(degree, form);
    predicate.columns = list_items(columns);
  } else if (kind == "cross") {
    predicate.kind = PredicateKind::cross;
    predicate.columns = list_items(rest);
  } else if (kind == "group" && !rest.empty()) {
    // Commas and "=" may be part of a column's name, so binding takes this apart.
    predicate.kind = PredicateKind::group;
    predicate.columns.emplace_back(rest);
  } else if (kind == "box" && !rest.empty()) {
    predicate.kind = PredicateKind::box;
    for (const std::string& item : list_items(rest)) {
      const Text range = add_column(predicate, item, form);
      require(range.find("..") != Text::npos, "the invariant '", form,
              "' needs a range, as 30..50");
      const auto [low, high] = cut(range, "..");
      predicate.lower.push_back(low.empty() ? -kInfinity : number<double>(low, form));
      predicate.upper.push_back(high.empty() ? kInfinity : number<double>(high, form));
    }
  } else if (kind == "window" && !rest.empty()) {
    predicate.kind = PredicateKind::window;
    for (const std::string& item : list_items(rest)) {
      const auto [centre, width] = cut(add_column(predicate, item, form), "~");
      predicate.centre.push_back(number<double>(centre, form));
      if (!width.empty()) predicate.width.push_back(number<double>(width, form));
    }
  } else if (kind == "prevalence" && !rest.empty()) {
    const auto [rates, among] = cut(rest, ":");
    require(!among.starts_with("prevalence"), "the invariant '", form, "' states two prevalences");
    predicate = parse(among.empty() ? "mean" : among);
    for (const std::string& item : list_items(rates)) {
      const std::size_t at = item.rfind('=');
      const Text label = at == Text::npos ? Text() : trimmed(Text(item).substr(0, at));
      const auto rate = number<double>(trimmed(Text(item).substr(at + 1)), form);
      require(predicate.rates.emplace(label, rate).second, "the invariant '", form,
              "' gives one class two rates; write them as prevalence:a=0.1,b=0.25");
    }
    require(predicate.states_rates(), "the invariant '", form, "' has no rate");
  } else {
    throw InputError(
        "'", form, "' is not an invariant; the forms are mean, moments:DEGREE, cross, ",
        "group:COLUMN, box:COLUMN=LOW..HIGH, window:COLUMN=CENTRE~WIDTH ", "and prevalence:RATE");
  }
  return predicate;
}

}  // namespace lusi
