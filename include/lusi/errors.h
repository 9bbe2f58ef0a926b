#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace lusi {

// Base of everything the library throws. what() is one line that names the cause.
class Error : public std::runtime_error {
 public:
  template <typename... Parts>
  explicit Error(const Parts&... parts);
};

// Malformed data or a bad option.
class InputError : public Error {
  using Error::Error;
};

// The input is past a stated limit, or would not fit in the memory budget.
class LimitError : public InputError {
  using InputError::InputError;
};

// No function of the chosen class satisfies the invariants.
class InfeasibleError : public InputError {
  using InputError::InputError;
};

// A stored file is damaged, foreign or from a newer release.
class FormatError : public InputError {
  using InputError::InputError;
};

// The operating system could not read or write a file.
class FileError : public Error {
  using Error::Error;
};

// The progress callback asked to stop.
class Cancelled : public Error {
  using Error::Error;
};

// Joins words and numbers, the same way in every locale.
template <typename... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  (stream << ... << parts);
  return stream.str();
}

template <typename... Parts>
Error::Error(const Parts&... parts) : std::runtime_error(text(parts...)) {}

// Throws Failure with the joined parts unless the rule holds.
template <typename Failure = InputError, typename... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) [[unlikely]] {
    throw Failure(text(parts...));
  }
}

}  // namespace lusi
