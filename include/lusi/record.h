// A tree of plain values: the form in which options, summaries and models cross into Python and
// into the model file. A struct takes part by naming its fields once,
//
//     void fields(auto&& visit) { visit("degree", degree); visit("kind", kind); }
//
// and an enum by a function beside it that lists its names in order:
//
//     inline std::vector<std::string> names(Kind) { return {"rbf", "ink"}; }
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "lusi/errors.h"
#include "lusi/matrix.h"

namespace lusi {

struct Record {
  // Numbers stored row by row. A vector has no `columns`.
  struct Array {
    enum class Type : std::uint8_t { float64, float32, int64, int32, uint8 };
    Type type = Type::float64;
    Index rows = 0;
    std::optional<Index> columns;
    std::string bytes;

    static std::size_t item_size(Type type);
  };
  using List = std::vector<Record>;
  using Fields = std::vector<std::pair<std::string, Record>>;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, List, Fields> value;

  // Each throws an InputError that gives `name` if the value is of another kind.
  bool as_bool(std::string_view name) const;
  std::int64_t as_integer(std::string_view name, std::int64_t lowest, std::int64_t highest) const;
  double as_number(std::string_view name) const;
  const std::string& as_text(std::string_view name) const;
  const List& as_list(std::string_view name) const;
  const Fields& as_fields(std::string_view name) const;
  int as_choice(std::string_view name, const std::vector<std::string>& choices) const;
  // A list of numbers, or of equally long lists, also serves as an array.
  Array as_array(std::string_view name, Array::Type type, bool matrix) const;

  bool is_null() const { return std::holds_alternative<std::monostate>(value); }
  bool is_auto() const;
  const Record* find(std::string_view field) const;
  // Throws for a field that is not among `known`.
  void refuse_unknown(std::string_view name, const std::vector<std::string_view>& known) const;
};

namespace record_detail {

template <typename T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <typename T>
concept Sequence = std::is_same_v<T, std::vector<typename T::value_type>>;
template <typename T>
concept Dictionary = std::is_same_v<T, std::map<std::string, typename T::mapped_type>>;
template <typename T>
concept Dense = requires {
  T::ColsAtCompileTime;
};
template <typename T>
concept Numbers = Sequence<T> && std::is_arithmetic_v<typename T::value_type>;

template <typename T>
constexpr Record::Array::Type array_type() {
  using enum Record::Array::Type;
  static_assert(sizeof(T) != 2 && !std::is_same_v<T, bool>);
  if (std::is_floating_point_v<T>) return sizeof(T) == 8 ? float64 : float32;
  return sizeof(T) == 8 ? int64 : sizeof(T) == 4 ? int32 : uint8;
}

// Copies items of `size` bytes, transposing a table of rows x columns.
void transpose(const void* from, void* to, Index rows, Index columns, std::size_t size);

}  // namespace record_detail

template <typename T>
Record to_record(const T& source) {
  using namespace record_detail;
  if constexpr (std::is_same_v<T, Record>) {
    return source;
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
    return {source};
  } else if constexpr (std::is_integral_v<T>) {
    return {static_cast<std::int64_t>(source)};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {static_cast<double>(source)};
  } else if constexpr (std::is_enum_v<T>) {
    return {std::string(names(source)[static_cast<int>(source)])};
  } else if constexpr (Optional<T>) {
    return source ? to_record(*source) : Record{};
  } else if constexpr (Dense<T> || Numbers<T>) {
    using Item = typename T::value_type;
    Record::Array array{array_type<Item>(), static_cast<Index>(source.size()), std::nullopt,
                        std::string(source.size() * sizeof(Item), '\0')};
    Index stored_rows = 1;
    if constexpr (Dense<T>) {
      array.rows = source.rows();
      if (T::ColsAtCompileTime != 1) array.columns = source.cols();
      if (!T::IsRowMajor) stored_rows = std::max<Index>(source.cols(), 1);
    }
    transpose(source.data(), array.bytes.data(), stored_rows, source.size() / stored_rows,
              sizeof(Item));
    return {std::move(array)};
  } else if constexpr (Sequence<T>) {
    Record::List list;
    list.reserve(source.size());
    for (const auto& item : source) list.push_back(to_record(item));
    return {std::move(list)};
  } else {
    Record::Fields fields;
    const auto add = [&](std::string_view name, const auto& field) {
      fields.emplace_back(name, to_record(field));
    };
    if constexpr (Dictionary<T>) {
      for (const auto& [name, item] : source) add(name, item);
    } else {
      const_cast<T&>(source).fields(add);  // `add` only reads
    }
    return {std::move(fields)};
  }
}

// A field that the record lacks keeps its value, so older files open with later defaults.
// An optional number is left empty by null and by "auto".
template <typename T>
void read_record(const Record& record, std::string_view name, T& target) {
  using namespace record_detail;
  if constexpr (std::is_same_v<T, Record>) {
    target = record;
  } else if constexpr (std::is_same_v<T, bool>) {
    target = record.as_bool(name);
  } else if constexpr (std::is_same_v<T, std::string>) {
    target = record.as_text(name);
  } else if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<std::conditional_t<sizeof(T) == 8, std::int64_t, T>>;
    target = static_cast<T>(record.as_integer(name, Limits::min(), Limits::max()));
  } else if constexpr (std::is_floating_point_v<T>) {
    target = static_cast<T>(record.as_number(name));
  } else if constexpr (std::is_enum_v<T>) {
    const auto choices = names(target);
    target = static_cast<T>(record.as_choice(name, {choices.begin(), choices.end()}));
  } else if constexpr (Optional<T>) {
    target.reset();
    if (record.is_null() || (std::is_arithmetic_v<typename T::value_type> && record.is_auto())) {
      return;
    }
    read_record(record, name, target.emplace());
  } else if constexpr (Dense<T>) {
    using Item = typename T::value_type;
    const auto array = record.as_array(name, array_type<Item>(), T::ColsAtCompileTime != 1);
    target.resize(array.rows, array.columns.value_or(1));
    const Index rows = T::IsRowMajor ? 1 : std::max<Index>(target.rows(), 1);
    transpose(array.bytes.data(), target.data(), rows, target.size() / rows, sizeof(Item));
  } else if constexpr (Numbers<T>) {
    const auto array = record.as_array(name, array_type<typename T::value_type>(), false);
    target.resize(array.rows);
    transpose(array.bytes.data(), target.data(), 1, array.rows, sizeof(typename T::value_type));
  } else if constexpr (Sequence<T>) {
    target.clear();
    for (const Record& item : record.as_list(name)) read_record(item, name, target.emplace_back());
  } else if constexpr (Dictionary<T>) {
    for (const auto& [key, item] : record.as_fields(name)) read_record(item, key, target[key]);
  } else {
    std::vector<std::string_view> known;
    target.fields([&](std::string_view field, auto& member) {
      known.push_back(field);
      if (const Record* item = record.find(field)) read_record(*item, field, member);
    });
    record.refuse_unknown(name, known);
  }
}

template <typename T>
T from_record(const Record& record, std::string_view name = "options") {
  T target{};
  read_record(record, name, target);
  return target;
}

}  // namespace lusi
