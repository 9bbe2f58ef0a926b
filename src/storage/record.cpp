#include "lusi/record.h"

#include <cmath>

namespace lusi {
namespace {

using Type = Record::Array::Type;

std::string describe(const Record& record) {
  if (const auto* words = std::get_if<std::string>(&record.value)) return text("'", *words, "'");
  if (const auto* number = std::get_if<double>(&record.value)) return text(*number);
  if (const auto* integer = std::get_if<std::int64_t>(&record.value)) return text(*integer);
  if (const auto* flag = std::get_if<bool>(&record.value)) return *flag ? "true" : "false";
  if (std::holds_alternative<Record::Fields>(record.value)) return "a table of settings";
  return record.is_null() ? "empty" : "a list";
}

template <typename T>
const T& expect(const Record& record, std::string_view name, const char* kind) {
  if (const T* value = std::get_if<T>(&record.value)) return *value;
  throw InputError(name, " is ", describe(record), " but must be ", kind);
}

template <typename Names>
std::string joined(const Names& names) {
  std::string list;
  for (const auto& name : names) list.append(list.empty() ? "" : ", ").append(name);
  return list;
}

template <typename Visitor>
void with_item_type(Type type, const Visitor& visit) {
  if (type == Type::float64) visit(double{});
  if (type == Type::float32) visit(float{});
  if (type == Type::int64) visit(std::int64_t{});
  if (type == Type::int32) visit(std::int32_t{});
  if (type == Type::uint8) visit(std::uint8_t{});
}

void append(Record::Array& array, const Record& number, std::string_view name) {
  with_item_type(array.type, [&]<typename Item>(Item item) {
    read_record(number, name, item);
    array.bytes.append(reinterpret_cast<const char*>(&item), sizeof item);
  });
}

// Appends the numbers of an array of another type.
void append_all(Record::Array& array, const Record::Array& source, std::string_view name) {
  with_item_type(source.type, [&]<typename Item>(Item item) {
    for (std::size_t at = 0; at < source.bytes.size(); at += sizeof item) {
      std::memcpy(&item, &source.bytes[at], sizeof item);
      append(array, to_record(item), name);
    }
  });
}

}  // namespace

std::size_t Record::Array::item_size(Type type) {
  std::size_t size = 0;
  with_item_type(type, [&](auto item) { size = sizeof item; });
  return size;
}

bool Record::as_bool(std::string_view name) const {
  return expect<bool>(*this, name, "true or false");
}

std::int64_t Record::as_integer(std::string_view name, std::int64_t lowest,
                                std::int64_t highest) const {
  const double* number = std::get_if<double>(&value);
  const std::int64_t integer = number && *number == std::trunc(*number) && std::abs(*number) < 1e18
                                   ? static_cast<std::int64_t>(*number)
                                   : expect<std::int64_t>(*this, name, "a whole number");
  require(lowest <= integer && integer <= highest, name, " is ", integer, ", far out of range");
  return integer;
}

double Record::as_number(std::string_view name) const {
  const auto* integer = std::get_if<std::int64_t>(&value);
  return integer ? static_cast<double>(*integer) : expect<double>(*this, name, "a number");
}

const std::string& Record::as_text(std::string_view name) const {
  return expect<std::string>(*this, name, "text");
}

const Record::List& Record::as_list(std::string_view name) const {
  return expect<List>(*this, name, "a list");
}

const Record::Fields& Record::as_fields(std::string_view name) const {
  return expect<Fields>(*this, name, "a table of settings");
}

int Record::as_choice(std::string_view name, const std::vector<std::string>& choices) const {
  const auto* words = std::get_if<std::string>(&value);
  const auto found = words ? std::find(choices.begin(), choices.end(), *words) : choices.end();
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  throw InputError(name, " is ", describe(*this), " but must be one of ", joined(choices));
}

Record::Array Record::as_array(std::string_view name, Type type, bool matrix) const {
  if (const Array* stored = std::get_if<Array>(&value)) {
    require(stored->columns.has_value() == matrix, name, " must have ",
            matrix ? "two dimensions" : "one dimension");
    if (stored->type == type) return *stored;
    Array converted{type, stored->rows, stored->columns, {}};
    append_all(converted, *stored, name);
    return converted;
  }
  const List& items = as_list(name);
  Array array{
      type, static_cast<Index>(items.size()), matrix ? std::optional<Index>(0) : std::nullopt, {}};
  for (const Record& item : items) {
    if (!matrix) {
      append(array, item, name);
      continue;
    }
    const Array row = item.as_array(name, type, false);
    require(&item == items.data() || row.rows == array.columns, name,
            " has rows of unequal length");
    array.columns = row.rows;
    array.bytes += row.bytes;
  }
  return array;
}

bool Record::is_auto() const {
  const auto* words = std::get_if<std::string>(&value);
  return words && *words == "auto";
}

const Record* Record::find(std::string_view field) const {
  if (const Fields* fields = std::get_if<Fields>(&value)) {
    for (const auto& [name, item] : *fields) {
      if (name == field) return &item;
    }
  }
  return nullptr;
}

void Record::refuse_unknown(std::string_view name,
                            const std::vector<std::string_view>& known) const {
  for (const auto& field : as_fields(name)) {
    if (std::find(known.begin(), known.end(), field.first) != known.end()) continue;
    throw InputError("unknown key '", field.first, "' in ", name, "; the keys are ", joined(known));
  }
}

void record_detail::transpose(const void* from, void* to, Index rows, Index columns,
                              std::size_t size) {
  if (rows == 0 || columns == 0) return;
  if (rows == 1 || columns == 1) {
    std::memcpy(to, from, rows * columns * size);
    return;
  }
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) {
      std::memcpy(static_cast<char*>(to) + (j * rows + i) * size,
                  static_cast<const char*>(from) + (i * columns + j) * size, size);
    }
  }
}

}  // namespace lusi
