#include "worker/core/binding.h"

#include <random>

#include <gmock/gmock.h>

#include "worker/hardware/topology.h"

namespace allot::worker {
namespace {

using testing::ElementsAre;

// Two sockets of four cores. As on most servers, a core's threads are n and n + 8.
std::vector<Cpu> server() {
  return synthetic_topology("pack:2 [numa] core:4 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)").value().cpus;
}

std::vector<std::uint32_t> chosen(std::size_t count, const char* taken, const char* nearby = "") {
  return choose_cpus(server(), parse_cpu_list(taken), count, parse_cpu_list(nearby)).members();
}

TEST(Binding, AJobGetsWholeCores) {
  EXPECT_THAT(chosen(4, ""), ElementsAre(0, 1, 8, 9));
  EXPECT_THAT(chosen(2, "0,1"), ElementsAre(2, 10));
}

TEST(Binding, ASingleThreadFillsACoreThatIsInUse) { EXPECT_THAT(chosen(1, "6"), ElementsAre(14)); }

TEST(Binding, AJobStaysInOneSocketAndLeavesTheEmptierOne) {
  EXPECT_THAT(chosen(4, "4,12"), ElementsAre(5, 6, 13, 14));
  EXPECT_THAT(chosen(4, "0-2,8-10"), ElementsAre(4, 5, 12, 13));
}

TEST(Binding, AJobSitsNearItsGpus) {
  EXPECT_THAT(chosen(2, "0,8", "4-7,12-15"), ElementsAre(4, 12));
  EXPECT_THAT(chosen(4, "4-6,12-14", "4-7,12-15"), testing::SizeIs(4));
}

TEST(Binding, AnyRequestThatFitsGetsExactlyThatManyFreeCpus) {
  const auto cpus = server();
  std::mt19937 random{7};
  for (int round = 0; round < 500; ++round) {
    const CpuSet taken{{random() & 0x7fffU}};
    const auto count = 1 + random() % (cpus.size() - taken.members().size());
    const auto given = choose_cpus(cpus, taken, count, CpuSet{{random() & 0xffffU}});
    ASSERT_EQ(given.members().size(), count);
    ASSERT_EQ(given.words[0] & taken.words[0], 0U);
  }
}

}  // namespace
}  // namespace allot::worker
