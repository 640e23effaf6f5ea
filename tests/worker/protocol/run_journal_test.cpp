#include "worker/protocol/run_journal.h"

#include <fcntl.h>
#include <unistd.h>

#include <gmock/gmock.h>

#include "tests/support/temporary_directory.h"
#include "worker/host/process_tree.h"

namespace allot::worker {
namespace {

using testing::SizeIs;

TEST(RunJournal, KeepsItsRecordsAndItsIdentity) {
  const TemporaryDirectory root;
  const auto first = RunJournal::open_or_create(root / "ledger").value();
  ASSERT_TRUE(first.write({.page = 0}));
  ASSERT_TRUE(first.write({.page = 5, .end = link::RunEnded{.outcome = {.exit_code = 3}}}));
  const auto identity = first.identity();
  first.erase(0);

  const auto second = RunJournal::open_or_create(root / "ledger").value();
  EXPECT_EQ(second.identity(), identity);
  ASSERT_THAT(second.records(), SizeIs(1));
  EXPECT_EQ(second.read(5)->end->outcome.exit_code, 3);
}

TEST(RunJournal, ADamagedRecordChangesItsIdentity) {
  const TemporaryDirectory root;
  const auto first = RunJournal::open_or_create(root / "ledger").value();
  ASSERT_TRUE(first.write({.page = 0}));
  ASSERT_TRUE(first.write({.page = 1}));
  const auto identity = first.identity();
  ASSERT_EQ(::pwrite(open_file(root / "ledger", O_WRONLY)->get(), "nonsense nonsense", 17, 4096), 17);

  const auto second = RunJournal::open_or_create(root / "ledger").value();
  EXPECT_NE(second.identity(), identity);
  EXPECT_THAT(second.records(), SizeIs(1));
}

TEST(RunJournal, TheLargestRunStillFitsWithItsEnd) {
  const TemporaryDirectory root;
  const std::string long_text(1 << 20, 'x');
  RunRecord record{.cards = std::vector<GpuShare>(16),
                   .cgroup = std::string(300, 'c'),
                   .boot = boot_identity(),
                   .end = link::RunEnded{.outcome = {.detail = long_text}},
                   .fault = NodeFault{long_text}};
  record.cpus.add(4095);
  EXPECT_TRUE(RunJournal::open_or_create(root / "ledger")->write(record));
}

}  // namespace
}  // namespace allot::worker
