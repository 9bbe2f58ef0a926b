// A Record as bytes, with a format version and a checksum. docs/model-format.md has the layout.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "lusi/record.h"

namespace lusi {

inline constexpr std::uint32_t kFormatVersion = 1;

std::string encode(const Record& record);

// Throws FormatError if the bytes are foreign, cut short, altered or from a newer release.
Record decode(std::string_view bytes);

// The same for a file, whose header is checked before the rest is read.
Record read_record_file(const std::filesystem::path& path);

// Replaces the file in one step, or throws FileError and leaves it as it was.
void write_atomically(const std::filesystem::path& path, std::string_view bytes);

// The checksum of zlib, gzip and PNG.
std::uint32_t crc32(std::string_view bytes);

}  // namespace lusi
