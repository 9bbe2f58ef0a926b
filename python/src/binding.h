// What the bind_*.cpp files share. Each adds its part of the module with
//
//     LUSI_BINDINGS(name, module) { module.def(...); }
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <functional>
#include <type_traits>

#include "lusi/execution.h"
#include "lusi/record.h"
#include "lusi/table.h"

namespace lusi::python {

namespace nb = nanobind;
using namespace nb::literals;

// Parts run in order of `rank`, so that base classes come first.
struct Bindings {
  Bindings(int rank, void (*bind)(nb::module_&));
};

#define LUSI_RANKED_BINDINGS(rank, name, module)            \
  static void bind_##name(nanobind::module_&);              \
  static const Bindings name##_bindings(rank, bind_##name); \
  static void bind_##name(nanobind::module_&(module))
#define LUSI_BINDINGS(name, module) LUSI_RANKED_BINDINGS(1, name, module)

// None, bool, int, float, str, NumPy arrays and scalars, sequences and dicts.
Record record_of(nb::handle value);
nb::object to_python(Record record);

// Any type that a Record can hold, such as options from a dict, or a Vector from an array.
template <typename T>
T read(nb::handle value, std::string_view name = "options") {
  return from_record<T>(record_of(value), name);
}

// The reverse: a summary becomes a dict.
template <typename T>
nb::object write(const T& value) {
  return to_python(to_record(value));
}

// Large arrays without a copy. NumPy converts the argument where its layout differs.
using VectorArgument = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using RowsArgument = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using ColumnsArgument = nb::ndarray<const double, nb::ndim<2>, nb::f_contig, nb::device::cpu>;

inline Eigen::Map<const Vector> view(const VectorArgument& array) {
  return {array.data(), static_cast<Index>(array.size())};
}
inline Eigen::Map<const RowMatrix> view(const RowsArgument& array) {
  return {array.data(), static_cast<Index>(array.shape(0)), static_cast<Index>(array.shape(1))};
}
inline Eigen::Map<const Matrix> view(const ColumnsArgument& array) {
  return {array.data(), static_cast<Index>(array.shape(0)), static_cast<Index>(array.shape(1))};
}

nb::object to_numpy(Matrix matrix);
nb::object to_numpy(Vector vector);

// Runs `work` without the GIL. Ctrl-C stops it, and progress(stage, fraction) is called unless it
// is None. threads <= 0 means all. Everything that uses BLAS must run inside one of these.
void run_released(int threads, nb::handle progress,
                  const std::function<void(const Execution&)>& work);

template <typename Work>
auto run(int threads, nb::handle progress, const Work& work) {
  std::optional<std::invoke_result_t<Work, const Execution&>> result;
  run_released(threads, progress, [&](const Execution& e) { result.emplace(work(e)); });
  return std::move(*result);
}

}  // namespace lusi::python
