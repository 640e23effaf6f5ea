#include "master/backup/archive.h"

#include "tests/common/results.h"
#include "tests/master/core/rig.h"

namespace allot {
namespace {

using Rows = std::map<std::pair<Table, std::string>, std::string>;

class ArchiveTest : public testing::Test {
 protected:
  void commit(const Rows& rows) {
    for (const auto& [place, value] : rows) {
      store->put(place.first, place.second, value);
    }
    store->commit();
  }

  static std::string rest_of(ArchiveWriter& writer) {
    std::string bytes;
    while (!writer.done()) {
      bytes += writer.next_piece();
    }
    return bytes;
  }

  static Result<Rows> rows_in(std::string_view file) {
    Rows rows;
    const auto take = [&](std::size_t count) {
      const std::string bytes{file.substr(0, count)};
      file.remove_prefix(bytes.size());
      return Result<std::string>{bytes};
    };
    const auto read = read_archive(take, [&](const ArchiveBlock& block) {
      for (const ArchivedRow& row : block.rows) {
        EXPECT_TRUE(rows.emplace(std::pair{Table{row.table}, row.key}, row.value).second);
      }
      return Result<>{};
    });
    return read ? Result<Rows>{rows} : fail(read.error());
  }

  TemporaryDirectory directory;
  std::unique_ptr<Store> store = Store::open(directory.path()).value();
};

TEST_F(ArchiveTest, HoldsOneCommitWhateverIsWrittenMeanwhile) {
  Rows rows{{{Table::settings, ""}, ""}, {{Table::payloads, "large"}, std::string(3U << 20U, 'x')}};
  for (std::size_t length = 1; length < 1000; ++length) {
    rows[{Table::events, std::string(length, '\0')}] = std::to_string(length);
  }
  commit(rows);
  store->put(Table::jobs, "staged", "");
  ArchiveWriter writer{store->snapshot(), Time{}};
  const std::string first = writer.next_piece();
  EXPECT_LT(first.size(), 1U << 20U);
  store->erase(Table::events, std::string(999, '\0'));
  commit({{{Table::events, "later"}, ""}});
  EXPECT_TRUE(must(rows_in(first + rest_of(writer))) == rows);
}

TEST_F(ArchiveTest, IsRefusedIfCutOrChangedAnywhere) {
  commit({{{Table::jobs, "key"}, "value"}});
  ArchiveWriter writer{store->snapshot(), Time{}};
  const std::string whole = rest_of(writer);
  ASSERT_THAT(rows_in(whole), IsAccepted());
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] = static_cast<char>(~changed[at]);
    EXPECT_FALSE(rows_in(changed)) << at;
    EXPECT_FALSE(rows_in(whole.substr(0, at))) << at;
  }
}

}  // namespace
}  // namespace allot
