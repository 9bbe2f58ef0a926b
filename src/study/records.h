// The few things that a study does with options while they are still Records.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "lusi/study/settings.h"

namespace lusi::study {

// "0.05", "[0 0.1]", "product": short, and different for different values.
std::string spelled(const Record& value);

// The fields of `base`, replaced or followed by those of `changes`, which may be null.
Record merged(const Record& base, const Record& changes, std::string_view name);

// NAME, if the value is "function:NAME".
std::optional<std::string> function_name(const Record& value);

template <typename Function>
const Function& find_function(const std::map<std::string, Function>& functions,
                              const std::string& name) {
  const auto found = functions.find(name);
  require(found != functions.end(), "this study needs the function ", name,
          ", which a file cannot hold; pass it to lusi.study.run");
  return found->second;
}

// Calls one of the user's functions, and checks that it gives finite numbers for each row.
Matrix call(const Inputs::Function& function, const std::string& name, const Table& rows);

// Runs `work`, and says where an InputError of its arose.
template <typename Work>
auto within(const std::string& place, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(place, ": ", error.what());
  }
}

}  // namespace lusi::study
