#include <gtest/gtest.h>

#include <fstream>
#include <locale>

#include "../fuzz/exercise_model.h"

namespace lusi {
namespace {

std::vector<std::string> stored_models() {
  std::vector<std::string> contents;
  for (const auto& file : std::filesystem::directory_iterator(LUSI_TEST_DATA "/models_v1")) {
    std::ifstream stream(file.path(), std::ios::binary);
    contents.emplace_back(std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>());
  }
  return contents;
}

TEST(ModelFile, ChecksumIsTheStandardOne) { EXPECT_EQ(crc32("123456789"), 0xcbf43926); }

TEST(ModelFile, TheFirstVersionOpensAndIsStoredAgainWhole) {
  const auto files = stored_models();
  ASSERT_FALSE(files.empty());
  for (const std::string& bytes : files) {
    const std::string again = Model::from_bytes(bytes)->to_bytes();
    EXPECT_GE(again.size(), bytes.size());
    EXPECT_EQ(Model::from_bytes(again)->to_bytes(), again);
  }
}

TEST(ModelFile, TheLocaleChangesNothing) {
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const std::string bytes = stored_models().front();
  const std::string expected = Model::from_bytes(bytes)->to_bytes();
  const std::locale before = std::locale::global(std::locale(std::locale(), new Comma));
  EXPECT_EQ(Model::from_bytes(bytes)->to_bytes(), expected);
  std::locale::global(before);
}

TEST(ModelFile, ANewerVersionIsNamed) {
  std::string bytes = stored_models().front();
  bytes[8] = kFormatVersion + 1;
  try {
    Model::from_bytes(bytes);
    FAIL();
  } catch (const FormatError& error) {
    EXPECT_NE(std::string(error.what()).find("upgrade"), std::string::npos);
  }
}

// Values of the same kind that a careless reader would trust.
std::vector<Record> distortions(const Record& record) {
  std::vector<Record> others{Record{}};
  if (const auto* integer = std::get_if<std::int64_t>(&record.value)) {
    for (const std::int64_t other : {-1L, 0L, *integer + 1, 2'000'000'000L})
      others.push_back({other});
  } else if (std::holds_alternative<double>(record.value)) {
    for (const double other : {0.0, -1e300, kMissing}) others.push_back({other});
  } else if (const auto* list = std::get_if<Record::List>(&record.value); list && !list->empty()) {
    for (const std::size_t size : {std::size_t{0}, list->size() - 1, list->size() + 1}) {
      Record::List other = *list;
      other.resize(size, list->back());
      others.push_back({other});
    }
  } else if (const auto* array = std::get_if<Record::Array>(&record.value)) {
    const Index width = array->columns.value_or(1);
    const Index narrower = array->columns ? std::max<Index>(width - 1, 0) : 1;
    const Index shorter = std::max<Index>(array->rows - 1, 0);
    for (const auto& [rows, columns] : {std::pair{Index{0}, width},
                                        {shorter, width},
                                        {array->rows + 1, width},
                                        {array->rows, narrower}}) {
      Record::Array other = *array;
      other.rows = rows;
      if (other.columns) other.columns = columns;
      other.bytes.resize(rows * columns * Record::Array::item_size(other.type));
      others.push_back({other});
    }
    for (const char byte : {'\x00', '\x7f', '\xff'}) {
      Record::Array other = *array;
      other.bytes.assign(other.bytes.size(), byte);
      others.push_back({other});
    }
  }
  return others;
}

// Calls `check` with each part of the record distorted in turn; of a list, only the first item.
void distort_each(Record& part, const std::function<void()>& check) {
  for (Record& other : distortions(part)) {
    std::swap(part, other);
    check();
    std::swap(part, other);
  }
  if (auto* list = std::get_if<Record::List>(&part.value); list && !list->empty()) {
    distort_each(list->front(), check);
  } else if (auto* fields = std::get_if<Record::Fields>(&part.value)) {
    for (auto& [name, item] : *fields) distort_each(item, check);
  }
}

// A changed number may give another sound model. Anything else must be refused, not crash.
TEST(ModelFile, DistortedModelsWorkOrAreRefused) {
  for (const std::string& bytes : stored_models()) {
    Record record = decode(bytes);
    int refused = 0;
    distort_each(record, [&] { refused += !exercise_model(encode(record)); });
    EXPECT_TRUE(exercise_model(encode(record)));
    EXPECT_GT(refused, 10);
  }
}

}  // namespace
}  // namespace lusi
