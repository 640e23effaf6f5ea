#include "client/output/spool.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include <gmock/gmock.h>

#include "client/output/console.h"
#include "client/output/table.h"
#include "common/system/host.h"
#include "common/text/strings.h"

namespace allot {
namespace {

// Adds rows of many sizes whose keys repeat, and gives their texts as they should come out.
std::vector<std::string> fill_spool(Spool& spool) {
  std::vector<std::pair<int, std::string>> rows;
  for (int row = 0; row < 5000; ++row) {
    const auto& [key, text] = rows.emplace_back(
        (row * 37 % 101) - 50, std::to_string(row) + std::string(row % 999 == 0 ? 20'000 : row % 7, '\0'));
    spool.add(text, key_of_number(key));
  }
  std::ranges::stable_sort(rows, {}, [](const auto& row) { return row.first; });
  std::vector<std::string> texts(rows.size());
  std::ranges::transform(rows, texts.begin(), [](const auto& row) { return row.second; });
  return texts;
}

std::vector<std::string> texts_in(const Spool& spool) {
  std::vector<std::string> texts;
  spool.for_each([&](const std::string& text) { texts.push_back(text); });
  return texts;
}

TEST(Spool, SortsMoreThanItKeepsInMemory) {
  Spool spool{30'000};
  const std::vector<std::string> expected = fill_spool(spool);
  EXPECT_LE(spool.bytes_in_memory(), 30'000);
  EXPECT_EQ(texts_in(spool), expected);
  EXPECT_EQ(texts_in(spool), expected);
}

TEST(Spool, LosesNothingWhereNoFileCanBeMade) {
  const std::optional<std::string> before = environment_variable("TMPDIR");
  ::setenv("TMPDIR", "/nonexistent", 1);
  Spool spool{30'000};
  const std::vector<std::string> expected = fill_spool(spool);
  before ? ::setenv("TMPDIR", before->c_str(), 1) : ::unsetenv("TMPDIR");
  EXPECT_GT(spool.bytes_in_memory(), 30'000);
  EXPECT_EQ(texts_in(spool), expected);
}

TEST(Spool, KeysOfNumbersSortAsTheyDo) {
  using Limits = std::numeric_limits<std::int64_t>;
  EXPECT_TRUE(std::ranges::is_sorted(std::vector<std::int64_t>{Limits::min(), -16, -1, 0, 9, 16, Limits::max()}, {},
                                     key_of_number));
}

TEST(Spool, OneLongCellDoesNotPadEveryRowOfATable) {
  Table table{{Column{}, Column{}}};
  table.add({std::string(100'000, 'x'), "long"});
  table.add({"x", "short"});
  const std::vector<std::string> lines = words(table.text(), "\n");
  EXPECT_THAT(lines.at(0), testing::EndsWith("x  long"));
  EXPECT_LT(lines.at(1).size(), 300);
}

}  // namespace
}  // namespace allot
