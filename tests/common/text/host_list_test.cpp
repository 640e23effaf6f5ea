#include "common/text/host_list.h"

#include <array>

#include "tests/common/results.h"
#include "tests/common/seeded_random.h"

namespace allot {
namespace {

using testing::ElementsAre;

TEST(HostList, ExpandsInOrderWithPadding) {
  EXPECT_THAT(must(expand_hosts("g[09-10,07], login")), ElementsAre("g09", "g10", "g07", "login"));
  EXPECT_THAT(must(expand_hosts("r[1-2]n[9-10].ib")), ElementsAre("r1n9.ib", "r1n10.ib", "r2n9.ib", "r2n10.ib"));
}

TEST(HostList, RefusesWhatIsMalformedOrHuge) {
  EXPECT_THAT(expand_hosts("g[1-4"), IsRefusedWith("not closed"));
  EXPECT_THAT(expand_hosts("g[4-1]"), IsRefusedWith("backwards"));
  EXPECT_THAT(expand_hosts("g[a-c]"), IsRefusedWith("numbers"));
  EXPECT_THAT(expand_hosts("../g"), IsRefusedWith("cannot name a node"));
  EXPECT_THAT(expand_hosts("g[0-4294967295]"), IsRefusedWith("100000"));
  EXPECT_THAT(expand_hosts("a[1-999]b[1-999]c[1-999]"), IsRefusedWith("100000"));
}

TEST(HostList, CompressesNeighboursOnly) {
  for (const std::string list : {"g[01-04,07],login", "n[8-11]", "n[3,1-2],m1,n4", "r1n[1-2].ib"}) {
    EXPECT_EQ(compress_hosts(must(expand_hosts(list))), list);
  }
}

TEST(HostList, CompressedNamesExpandToThemselves) {
  SeededRandom rng{5};
  for (int turn = 0; turn < 1000; ++turn) {
    std::vector<std::string> names(rng.below(12));
    for (std::string& name : names) {
      name = rng.one_of(std::array{"n", "n", "n0", "n00", "", "r2n", "n99999999"});
      name += std::to_string(7 + rng.below(5));
      name += rng.one_of(std::array{"", "", "", "-ib"});
    }
    ASSERT_EQ(must(expand_hosts(compress_hosts(names))), names);
  }
}

TEST(HostList, OrdersNumbersByValue) {
  std::vector<std::string> names{"n10", "n2", "m", "n02", "n"};
  std::ranges::sort(names, host_order);
  EXPECT_THAT(names, ElementsAre("m", "n", "n02", "n2", "n10"));
}

}  // namespace
}  // namespace allot
