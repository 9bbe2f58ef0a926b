#include "study/records.h"

#include <array>
#include <charconv>

namespace lusi::study {
namespace {

struct Speller {
  std::string operator()(std::monostate /*null*/) const { return "none"; }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(std::int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const {
    std::array<char, 32> digits{};
    return {digits.data(),
            std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general).ptr};
  }
  std::string operator()(const std::string& value) const { return value; }
  std::string operator()(const Record::Array& array) const {
    Record::Array flat = array;
    flat.rows *= flat.columns.value_or(1);
    flat.columns.reset();
    Record::List items;
    for (const double item : from_record<std::vector<double>>({flat})) items.push_back({item});
    return (*this)(items);
  }
  std::string operator()(const Record::List& items) const {
    std::string words;
    for (const Record& item : items) words += (words.empty() ? "" : " ") + spelled(item);
    return "[" + words + "]";
  }
  std::string operator()(const Record::Fields& fields) const {
    Record::List items;
    for (const auto& [name, item] : fields) items.push_back({name + "=" + spelled(item)});
    return (*this)(items);
  }
};

}  // namespace

std::string spelled(const Record& value) { return std::visit(Speller(), value.value); }

Record merged(const Record& base, const Record& changes, std::string_view name) {
  if (changes.is_null()) return base;
  Record::Fields fields = base.as_fields(name);
  for (const auto& change : changes.as_fields(name)) {
    const auto same = std::find_if(fields.begin(), fields.end(),
                                   [&](const auto& field) { return field.first == change.first; });
    (same == fields.end() ? fields.emplace_back() : *same) = change;
  }
  return {std::move(fields)};
}

std::optional<std::string> function_name(const Record& value) {
  const auto* words = std::get_if<std::string>(&value.value);
  if (words == nullptr || !words->starts_with(kFunctionPrefix)) return std::nullopt;
  return words->substr(kFunctionPrefix.size());
}

Matrix call(const Inputs::Function& function, const std::string& name, const Table& rows) {
  Matrix values = function(rows);
  require(values.rows() == rows.rows() && values.cols() > 0, "the function ", name, " gave ",
          values.rows(), " results for ", rows.rows(), " rows");
  require(values.allFinite(), "the function ", name, " gave a number that is not finite");
  return values;
}

}  // namespace lusi::study
