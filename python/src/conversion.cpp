// Python values to and from Records and Eigen matrices.
#include <nanobind/stl/string.h>

#include "binding.h"

namespace lusi::python {
namespace {

using Type = Record::Array::Type;

Record array_record(nb::handle array) {
  const bool whole =
      nb::cast<std::string>(array.attr("dtype").attr("kind")).find_first_of("iub") == 0;
  const auto shape = nb::cast<nb::tuple>(array.attr("shape"));
  const auto bytes = nb::cast<nb::bytes>(
      array.attr("astype")(whole ? "int64" : "float64", "copy"_a = false).attr("tobytes")());
  Record::Array numbers{whole ? Type::int64 : Type::float64, nb::cast<Index>(shape[0]),
                        std::nullopt, std::string(bytes.c_str(), bytes.size())};
  if (shape.size() == 2) numbers.columns = nb::cast<Index>(shape[1]);
  return {std::move(numbers)};
}

bool is_numeric_array(nb::handle value) {
  if (!nb::hasattr(value, "__array_interface__")) return false;
  const int dimensions = nb::cast<int>(value.attr("ndim"));
  return (dimensions == 1 || dimensions == 2) &&
         nb::cast<std::string>(value.attr("dtype").attr("kind")).find_first_of("iubf") == 0;
}

template <typename Owned>
nb::capsule keeper(Owned* owned) {
  return {owned, [](void* pointer) noexcept { delete static_cast<Owned*>(pointer); }};
}

struct ToPython {
  nb::object operator()(std::monostate /*null*/) const { return nb::none(); }
  template <typename Scalar>
  nb::object operator()(const Scalar& value) const {
    return nb::cast(value);
  }
  nb::object operator()(Record::Array& array) const {
    const nb::dlpack::dtype types[] = {nb::dtype<double>(), nb::dtype<float>(),
                                       nb::dtype<std::int64_t>(), nb::dtype<std::int32_t>(),
                                       nb::dtype<std::uint8_t>()};
    const std::size_t shape[] = {static_cast<std::size_t>(array.rows),
                                 static_cast<std::size_t>(array.columns.value_or(1))};
    auto* bytes = new std::string(std::move(array.bytes));
    return nb::cast(nb::ndarray<nb::numpy>(bytes->data(), array.columns ? 2 : 1, shape,
                                           keeper(bytes), nullptr,
                                           types[static_cast<int>(array.type)]));
  }
  nb::object operator()(Record::List& items) const {
    nb::list list;
    for (Record& item : items) list.append(to_python(std::move(item)));
    return list;
  }
  nb::object operator()(Record::Fields& fields) const {
    nb::dict dict;
    for (auto& [name, item] : fields) dict[nb::cast(name)] = to_python(std::move(item));
    return dict;
  }
};

}  // namespace

Record record_of(nb::handle value) {
  if (value.is_none()) return {};
  if (nb::isinstance<nb::bool_>(value)) return {nb::cast<bool>(value)};
  if (nb::isinstance<nb::int_>(value)) {
    std::int64_t integer = 0;
    return nb::try_cast(value, integer) ? Record{integer}
                                        : Record{nb::cast<double>(nb::float_(value))};
  }
  if (nb::isinstance<nb::float_>(value)) return {nb::cast<double>(value)};
  if (nb::isinstance<nb::str>(value)) {
    std::string words;
    require(nb::try_cast(value, words), nb::repr(value).c_str(), " is not valid Unicode");
    return {std::move(words)};
  }
  if (nb::isinstance<nb::dict>(value)) {
    Record::Fields fields;
    for (const auto [key, item] : nb::borrow<nb::dict>(value)) {
      fields.emplace_back(nb::cast<std::string>(nb::str(key)), record_of(item));
    }
    return {std::move(fields)};
  }
  if (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) {
    Record::List items;
    for (const nb::handle item : value) items.push_back(record_of(item));
    return {std::move(items)};
  }
  if (is_numeric_array(value)) return array_record(value);
  if (nb::hasattr(value, "tolist")) return record_of(value.attr("tolist")());
  // Whatever reads the record will then name the option that was given this.
  return {std::string(nb::repr(value).c_str())};
}

nb::object to_python(Record record) { return std::visit(ToPython(), record.value); }

nb::object to_numpy(Matrix matrix) {
  auto* owned = new Matrix(std::move(matrix));
  const auto rows = static_cast<std::size_t>(owned->rows());
  const auto columns = static_cast<std::size_t>(owned->cols());
  return nb::cast(nb::ndarray<nb::numpy, double>(owned->data(), {rows, columns}, keeper(owned),
                                                 {1, owned->rows()}));
}

nb::object to_numpy(Vector vector) {
  auto* owned = new Vector(std::move(vector));
  return nb::cast(nb::ndarray<nb::numpy, double>(
      owned->data(), {static_cast<std::size_t>(owned->size())}, keeper(owned)));
}

}  // namespace lusi::python
