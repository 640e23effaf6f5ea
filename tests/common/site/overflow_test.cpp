#include "common/site/site.h"
#include "tests/common/results.h"

namespace allot {
namespace {

Result<Site> with_overflow(const std::string& keys) { return parse_site("[[overflow]]\nsubmit = 'sbatch'\n" + keys); }

TEST(OverflowEntry, NeedsOnlyACommandAndAMaximum) {
  EXPECT_THAT(must(with_overflow("max_workers = 2")).overflow,
              testing::ElementsAre(SiteOverflow{.submit = "sbatch", .max_workers = 2}));
}

TEST(OverflowEntry, MistakesAreNamed) {
  const std::string second = "\n[[overflow]]\nsubmit = 'qsub'\nmax_workers = 300\n";
  EXPECT_THAT(with_overflow(""), IsRefusedWith("max_workers"));
  EXPECT_THAT(with_overflow("max_worker = 1"), IsRefusedWith("'max_workers'"));
  EXPECT_THAT(with_overflow("max_workers = 1\nlifetime = '1s'"), IsRefusedWith("no time for a job"));
  EXPECT_THAT(with_overflow("max_workers = 1\nlisten = 'head:http'"), IsRefusedWith("port"));
  EXPECT_THAT(with_overflow("max_workers = 1\nname = '../up'"), IsRefusedWith("name"));
  EXPECT_THAT(with_overflow("max_workers = 1" + second), IsRefusedWith("already an entry"));
  EXPECT_THAT(with_overflow("max_workers = 201\nname = 'a'" + second), IsRefusedWith("500 workers"));
  EXPECT_THAT(with_overflow("max_workers = 1\nname = 'a'\nlisten = ':1'" + second + "listen = ':2'"),
              IsRefusedWith("one port"));
}

TEST(OverflowEntry, ItsChangesAreListed) {
  EXPECT_THAT(describe_changes(must(with_overflow("max_workers = 1\nhardware = { cpus = 1, memory = '1G' }")),
                               must(with_overflow("max_workers = 2\nhardware = { cpus = 4, memory = '1G' }"))),
              testing::ElementsAre("overflow.overflow.hardware.cpus: 1 -> 4", "overflow.overflow.max_workers: 1 -> 2"));
}

}  // namespace
}  // namespace allot
