#include <nanobind/stl/string.h>

#include "binding.h"
#include "lusi/predicates.h"

namespace lusi::python {

LUSI_BINDINGS(predicates, module) {
  module.def("parse_predicate",
             [](const std::string& form) { return write(Predicate::parse(form)); });
}

}  // namespace lusi::python
