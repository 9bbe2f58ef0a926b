#include "exercise_model.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  lusi::exercise_model({reinterpret_cast<const char*>(data), size});
  return 0;
}
