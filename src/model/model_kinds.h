#pragma once

#include "lusi/model.h"

namespace lusi {

// An empty model of the subclass with this kind(), or null.
std::unique_ptr<Model> make_model(std::string_view kind);

}  // namespace lusi
