#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

JobBuilder from_to(std::uint32_t least, std::uint32_t most, Widening widening) {
  JobBuilder builder = job("amy").nodes(least).time(1h);
  builder.part().max_nodes = most;
  builder.part().widening = widening;
  return builder;
}

std::vector<std::uint32_t> spread_of(const Run& run) {
  std::vector<std::uint32_t> tasks;
  std::ranges::transform(run.placement, std::back_inserter(tasks), &Allotment::tasks);
  return tasks;
}

TEST(Widening, TakesAsManyNodesAsAreFreeAndAllowed) {
  for (std::uint32_t busy = 0; busy <= 7; ++busy) {
    TestCluster cluster{nodes("n[1-9]", 4)};
    for (std::uint32_t node = 0; node < busy; ++node) {
      cluster.submit(job("ben").cpus(4));
    }
    const auto id = cluster.submit(from_to(2, 7, Widening::more_tasks).tasks(6).per_node(3));
    EXPECT_EQ(spread_of(cluster.run(id)), std::vector<std::uint32_t>(std::min(9 - busy, 7U), 3)) << busy;
  }
}

TEST(Widening, AFixedNumberOfTasksIsSpread) {
  TestCluster cluster{nodes("n[1-3]", 8)};
  EXPECT_THAT(spread_of(cluster.run(cluster.submit(from_to(1, 64, Widening::same_tasks).tasks(7)))),
              ElementsAre(3, 2, 2));
  EXPECT_THAT(spread_of(cluster.run(cluster.submit(from_to(1, 64, Widening::same_tasks).tasks(2)))), ElementsAre(1, 1));
}

TEST(Widening, StopsAtItsOwnersLimit) {
  TestCluster cluster{nodes("n[1-8]", 4) + "[[queues]]\nname = 'q'\nmax_cpus_per_user = 10\n"};
  EXPECT_EQ(cluster.run(cluster.submit(from_to(1, 8, Widening::more_tasks).cpus(3))).placement.size(), 3);
}

TEST(Widening, LeavesWhatIsReservedForAJobAhead) {
  TestCluster cluster{nodes("n[1-4]", 4)};
  cluster.submit(job("amy").nodes(2).cpus(4).time(10min));
  const auto ahead = cluster.submit(job("amy").nodes(3).cpus(4).time(1h));
  EXPECT_EQ(cluster.run(cluster.submit(from_to(1, 4, Widening::more_tasks).cpus(4))).placement.size(), 1);
  cluster.advance(10min);
  EXPECT_THAT(cluster[ahead], Runs());
}

}  // namespace
}  // namespace allot::test
