// What the fuzzer and model_file_test do with a model file that may be hostile.
#pragma once

#include <string>
#include <string_view>

#include "lusi/model.h"
#include "lusi/record_file.h"

namespace lusi {

// Mends the length and the checksum, so that a mutation gets past them to the reader.
inline std::string resealed(std::string bytes) {
  if (bytes.size() < 24) return bytes;
  const std::uint32_t checksum = crc32(std::string_view(bytes).substr(24));
  const std::uint64_t length = bytes.size() - 24;
  std::memcpy(&bytes[12], &checksum, sizeof checksum);
  std::memcpy(&bytes[16], &length, sizeof length);
  return bytes;
}

// Loads the bytes, then predicts with and stores the model. False if they are refused in good
// order.
inline bool exercise_model(std::string_view bytes) {
  try {
    const auto model = Model::from_bytes(resealed(std::string(bytes)));
    RowMatrix cells = RowMatrix::Zero(3, std::ssize(model->columns));
    for (Index j = 0; j < cells.cols(); ++j) {
      const auto& levels = model->columns[j].levels;
      cells(1, j) = levels ? static_cast<double>(levels->size()) - 1 : 0.7;
      cells(2, j) = model->kind() == "calibrator" ? 2 : kMissing;  // a score cannot be missing
    }
    for (const Index row : {0, 1, 2}) {
      decide(model->predict(Table(model->columns, cells.row(row)), Execution(1)));
    }
    return !model->to_bytes().empty();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace lusi
