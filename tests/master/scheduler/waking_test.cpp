#include "tests/master/scheduler/sleepers.h"

namespace allot::test {
namespace {

using testing::SizeIs;

TEST(Waking, OnlyJobsThatWaitForRoomWakeANode) {
  TestCluster cluster{"[resources]\nlicence = 1\n" + nodes("n[1-4]", 4)};
  put_all_to_sleep(cluster);
  set_presence(cluster, "n1", Presence::joined);
  const JobId first = cluster.submit(job("amy").cpus(4).counted("licence", 1));
  cluster.submit(job("amy").held());
  cluster.submit(job("amy").after(After::success, first));
  cluster.submit(job("amy").begin(cluster.now() + 1h));
  cluster.submit(job("amy").counted("licence", 1));
  const JobId spare = cluster.submit(job("amy").spare());
  EXPECT_THAT(nodes_to_wake(cluster), IsEmpty());
  EXPECT_THAT(cluster[spare], Because("no node is woken for a spare job"));

  cluster.submit(job("amy").cpus(2).array("1-100%3"));
  EXPECT_THAT(nodes_to_wake(cluster), SizeIs(2));
}

TEST(Waking, LimitsOfTheSiteAndOfQueuesCount) {
  for (const char* limit : {"[[limits]]\ncpus = 4\n", "[[limits]]\njobs = 2\ntogether = true\n",
                            "[[queues]]\nname = 'q'\nmax_running_per_user = 1\n"}) {
    TestCluster cluster{limit + nodes("n[1-4]", 4)};
    put_all_to_sleep(cluster);
    cluster.submit(job("amy").cpus(4).array("1-9"));
    cluster.submit(job("bob").cpus(4).array("1-9"));
    EXPECT_THAT(nodes_to_wake(cluster), SizeIs(2)) << limit;
  }
}

TEST(Waking, OneLargeNodeBeatsTwoSmallOnesAndGpusAreSpared) {
  TestCluster cluster{nodes("small[1-2]", 4) + nodes("large", 8) + nodes("gpu", 8, "memory = '32G', gpus = 2")};
  put_all_to_sleep(cluster);
  cluster.submit(job("amy").cpus(4));
  EXPECT_THAT(nodes_to_wake(cluster), ElementsAre("small1"));
  cluster.submit(job("bob").cpus(4));
  EXPECT_THAT(nodes_to_wake(cluster), ElementsAre("large"));
  cluster.submit(job("bob").gpus("1").array("1-2"));
  EXPECT_THAT(nodes_to_wake(cluster), testing::UnorderedElementsAre("gpu", "large"));
}

TEST(Waking, SpareJobsYieldBeforeANodeIsWoken) {
  TestCluster cluster{nodes("n[1-3]", 4)};
  put_all_to_sleep(cluster);
  set_presence(cluster, "n1", Presence::joined);
  cluster.submit(job("bob").cpus(4).spare());
  const JobId wide = cluster.submit(job("amy").nodes(2).cpus(4));
  EXPECT_THAT(nodes_to_wake(cluster), ElementsAre("n2"));
  set_presence(cluster, "n2", Presence::joined);
  EXPECT_THAT(cluster.scheduler().wanted_nodes(cluster.now()), Contains("n2"));
  EXPECT_THAT(nodes_to_wake(cluster), IsEmpty());
  cluster.let_yield();
  EXPECT_THAT(cluster[wide], RunsOn("n1", "n2"));
}

TEST(Waking, ANodeThatIsReservedDoesNotCountAsRoom) {
  TestCluster cluster{nodes("n[1-2]", 8) + nodes("small", 4)};
  put_all_to_sleep(cluster);
  set_presence(cluster, "n1", Presence::joined);
  set_presence(cluster, "n2", Presence::joined);
  cluster.submit(job("amy").cpus(8).time(1h));
  cluster.submit(job("bob").nodes(2).cpus(8).time(1h));
  EXPECT_THAT(nodes_to_wake(cluster), IsEmpty());
  ASSERT_THAT(cluster[cluster.submit(job("bob").cpus(4).time(5h))], Is(State::pending));
  EXPECT_THAT(nodes_to_wake(cluster), ElementsAre("small"));
}

TEST(Waking, NoNodeIsWokenForALicenceThatIsReserved) {
  TestCluster cluster{"[resources]\nlicence = 2\n" + nodes("n[1-3]", 4)};
  put_all_to_sleep(cluster);
  set_presence(cluster, "n1", Presence::joined);
  cluster.submit(job("amy").counted("licence", 1).time(1h));
  cluster.submit(job("bob").counted("licence", 2).time(1h));
  ASSERT_THAT(cluster[cluster.submit(job("bob").counted("licence", 1).time(5h))], Is(State::pending));
  EXPECT_THAT(nodes_to_wake(cluster), IsEmpty());
}

TEST(Waking, NoNodeIsWokenForAJobThatCouldNotRunAnyway) {
  TestCluster cluster{nodes("n[1-3]", 4)};
  put_all_to_sleep(cluster);
  set_presence(cluster, "n3", Presence::failing);
  const JobId wide = cluster.submit(job("amy").nodes(3).cpus(4));
  EXPECT_THAT(nodes_to_wake(cluster), ElementsAre("n3"));
  cluster.cancel(wide);

  cluster.set_windows({{.id = 1, .start = cluster.now() + 1h, .end = cluster.now() + 2h}});
  EXPECT_THAT(cluster[cluster.submit(job("amy").time(3h))], WaitsFor(Obstacle::maintenance));
  EXPECT_THAT(nodes_to_wake(cluster), IsEmpty());
}

TEST(Waking, NodesThatAreAsleepCountInForecasts) {
  TestCluster cluster{nodes("n[1-2]", 4)};
  put_all_to_sleep(cluster);
  const JobBuilder wide = job("amy").nodes(2).cpus(4);
  EXPECT_EQ(cluster.refusal(wide), "");
  EXPECT_EQ(cluster.scheduler().earliest_start(wide.request, wide.owner, cluster.now()), cluster.now());
  EXPECT_EQ(cluster.why(cluster.submit(wide)).expected_start, std::nullopt);
}

}  // namespace
}  // namespace allot::test
