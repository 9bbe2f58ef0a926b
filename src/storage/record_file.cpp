#include "lusi/record_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <fstream>
#include <random>

#include "lusi/limits.h"

namespace lusi {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr std::string_view kMagic = "LUSI\r\n\x1a\n";
constexpr std::size_t kHeaderBytes = 24;  // magic, version, checksum, length
constexpr int kMaxDepth = 32;

// In the order of Record::value's alternatives.
enum Tag : std::uint8_t { kNull, kBool, kInteger, kNumber, kText, kArray, kList, kFields };

class Writer {
 public:
  template <typename T>
  void put(T number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void put_text(std::string_view words) {
    put(static_cast<std::uint32_t>(words.size()));
    bytes += words;
  }
  void put_record(const Record& record) {
    put(static_cast<std::uint8_t>(record.value.index()));
    std::visit([&](const auto& value) { put_value(value); }, record.value);
  }

  std::string bytes;

 private:
  void put_value(std::monostate /*null*/) {}
  void put_value(bool flag) { put<std::uint8_t>(flag); }
  void put_value(std::int64_t integer) { put(integer); }
  void put_value(double number) { put(number); }
  void put_value(const std::string& words) { put_text(words); }
  void put_value(const Record::Array& array) {
    put(array.type);
    put<std::int64_t>(array.rows);
    put<std::int64_t>(array.columns.value_or(-1));
    bytes += array.bytes;
  }
  void put_value(const Record::List& list) {
    put(static_cast<std::uint32_t>(list.size()));
    for (const Record& item : list) put_record(item);
  }
  void put_value(const Record::Fields& fields) {
    put(static_cast<std::uint32_t>(fields.size()));
    for (const auto& [name, item] : fields) {
      put_text(name);
      put_record(item);
    }
  }
};

// Nothing is allocated on the word of a length: only for bytes that are really there.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool finished() const { return rest_.empty(); }

  std::string_view take(std::size_t count) {
    check(count <= rest_.size());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  template <typename T>
  T get() {
    T number;
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }

  Record get_record(int depth) {
    const auto tag = get<std::uint8_t>();
    check(depth < kMaxDepth && tag <= kFields);
    if (tag == kNull) return {};
    if (tag == kBool) return {get<std::uint8_t>() != 0};
    if (tag == kInteger) return {get<std::int64_t>()};
    if (tag == kNumber) return {get<double>()};
    if (tag == kText) return {get_text()};
    if (tag == kArray) return {get_array()};
    auto count = get<std::uint32_t>();
    if (tag == kList) {
      Record::List list;
      while (count-- > 0) list.push_back(get_record(depth + 1));
      return {std::move(list)};
    }
    Record::Fields fields;
    while (count-- > 0) {
      std::string name = get_text();
      fields.emplace_back(std::move(name), get_record(depth + 1));
    }
    return {std::move(fields)};
  }

  static void check(bool holds) {
    require<FormatError>(holds, "the file's contents are malformed");
  }

 private:
  std::string get_text() { return std::string(take(get<std::uint32_t>())); }

  Record::Array get_array() {
    Record::Array array;
    array.type = get<Record::Array::Type>();
    array.rows = get<std::int64_t>();
    const auto columns = get<std::int64_t>();
    check(array.type <= Record::Array::Type::uint8 && array.rows >= 0 && array.rows <= kMaxRows &&
          columns >= -1 && columns <= kMaxRows);
    if (columns >= 0) array.columns = columns;
    const std::size_t count = array.rows * array.columns.value_or(1);
    check(count <= rest_.size());
    array.bytes = take(count * Record::Array::item_size(array.type));
    return array;
  }

  std::string_view rest_;
};

struct Header {
  std::uint32_t checksum;
  std::uint64_t length;
};

Header read_header(std::string_view start, std::uint64_t total_bytes) {
  require<FormatError>(!start.empty() && kMagic.starts_with(start.substr(0, kMagic.size())),
                       "this is not a lusi model file");
  require<FormatError>(start.size() >= kHeaderBytes, "the file is truncated");
  Reader reader(start.substr(kMagic.size()));
  const auto version = reader.get<std::uint32_t>();
  require<FormatError>(version <= kFormatVersion, "the file has format version ", version,
                       " and this release reads up to ", kFormatVersion, "; upgrade lusi");
  const Header header{reader.get<std::uint32_t>(), reader.get<std::uint64_t>()};
  const std::uint64_t present = total_bytes - kHeaderBytes;
  require<FormatError>(present >= header.length, "the file is truncated: ", header.length - present,
                       " bytes are missing");
  require<FormatError>(version > 0 && present == header.length, "the file is damaged");
  return header;
}

void require_size(std::uint64_t bytes) {
  require<LimitError>(bytes <= kMaxModelBytes, "a model of ", format_bytes(bytes),
                      " is past the limit of ", format_bytes(kMaxModelBytes));
}

[[noreturn]] void fail(const char* action, const std::filesystem::path& path, int code) {
  throw FileError("cannot ", action, " ", path.string(), ": ",
                  std::generic_category().message(code));
}

}  // namespace

std::uint32_t crc32(std::string_view bytes) {
  // tables[k][b] is the remainder of byte b followed by k zeros, so eight bytes go at once.
  static constexpr auto kTables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> tables{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t remainder = byte;
      for (auto& table : tables) {
        for (int bit = 0; bit < 8; ++bit)
          remainder = (remainder >> 1) ^ (remainder & 1) * 0xedb88320;
        table[byte] = remainder;
      }
    }
    return tables;
  }();
  std::uint32_t crc = 0xffffffff;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (int k = 7; k >= 0; --k, word >>= 8) crc ^= kTables[k][word & 0xff];
  }
  for (const char byte : bytes) crc = (crc >> 8) ^ kTables[0][(crc ^ byte) & 0xff];
  return ~crc;
}

std::string encode(const Record& record) {
  Writer file{};
  file.bytes.resize(kHeaderBytes);
  file.put_record(record);
  require_size(file.bytes.size());
  const std::string_view contents = std::string_view(file.bytes).substr(kHeaderBytes);
  Writer header{};
  header.bytes = kMagic;
  header.put(kFormatVersion);
  header.put(crc32(contents));
  header.put<std::uint64_t>(contents.size());
  file.bytes.replace(0, kHeaderBytes, header.bytes);
  return std::move(file.bytes);
}

Record decode(std::string_view bytes) {
  const Header header = read_header(bytes, bytes.size());
  bytes.remove_prefix(kHeaderBytes);
  require<FormatError>(crc32(bytes) == header.checksum,
                       "the file is damaged: its checksum does not match");
  Reader reader(bytes);
  Record record = reader.get_record(0);
  Reader::check(reader.finished());
  return record;
}

Record read_record_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);
  if (error) fail("read", path, error.value());
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  const auto read_up_to = [&](std::uint64_t end) {
    const std::size_t start = bytes.size();
    bytes.resize(end);
    if (!file.read(&bytes[start], static_cast<std::streamsize>(end - start)))
      fail("read", path, errno);
  };
  read_up_to(std::min<std::uint64_t>(size, kHeaderBytes));
  read_header(bytes, size);
  require_size(size);
  read_up_to(size);
  return decode(bytes);
}

void write_atomically(const std::filesystem::path& path, std::string_view bytes) {
  // Write through a symbolic link, and keep the permissions: a model is as private as its data.
  std::error_code error;
  const std::filesystem::path target = std::filesystem::weakly_canonical(path, error);
  if (error) fail("write", path, error.value());
  struct stat old {};
  const bool replaces = stat(target.c_str(), &old) == 0;
  require<FileError>(!replaces || S_ISREG(old.st_mode), "cannot write ", path.string(),
                     ": it is not an ordinary file");
  const auto draft = target.parent_path() / text(".lusi-", std::random_device()(), ".tmp");
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) fail("write", path, errno);

  bool sound = !replaces || fchmod(file, old.st_mode & 0777) == 0;
  while (sound && !bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    sound = written >= 0 || errno == EINTR;
    if (written > 0) bytes.remove_prefix(written);
  }
  sound = sound && fsync(file) == 0;
  sound = close(file) == 0 && sound;
  if (sound && rename(draft.c_str(), target.c_str()) == 0) return;
  const int code = errno;
  unlink(draft.c_str());
  fail("write", path, code);
}

}  // namespace lusi
