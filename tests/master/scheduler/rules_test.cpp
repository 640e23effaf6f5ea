#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

const std::string with_queues = nodes("n1", 8) + nodes("g1", 8, "memory = '32G', gpus = 4") + R"(
[[queues]]
name = "short"
nodes = "gpus==0"
default_time = "10m"
max_time = "1h"
max_running_per_user = 2
[[queues]]
name = "gpu"
nodes = "gpus>0"
users = ["@vision"]
max_gpus_per_user = 2
max_cpus_per_user = 6
)";

std::string euler_with(const std::string& rollout) {
  std::string text = site_file("euler");
  const std::size_t start = text.find("rollout =");
  return text.replace(start, text.find('\n', start) - start, rollout.empty() ? "" : "rollout = { " + rollout + " }");
}

TEST(Queues, NoOtherIsSuggestedAsAWayRoundACap) {
  TestCluster cluster{nodes("g1", 8, "memory = '32G', gpus = 4") +
                      "[[queues]]\nname = 'capped'\nmax_gpus_per_user = 1\n[[queues]]\nname = 'open'\n"};
  cluster.submit(job("amy").queue("capped").gpus("1"));
  const auto second = cluster.submit(job("amy").queue("capped").gpus("1"));

  EXPECT_THAT(cluster[second], WaitsFor(Obstacle::queue_limit));
  EXPECT_FALSE(cluster.why(second).suggestion);
  EXPECT_THAT(cluster.refusal(job("amy").queue("capped").gpus("2")), testing::EndsWith("ask for less"));
}

TEST(Queues, GiveNodesTimesAndUsers) {
  TestCluster cluster{with_queues};
  const auto id = cluster.submit(job("amy"));
  EXPECT_THAT(cluster[id], RunsOn("n1"));
  EXPECT_EQ(cluster.run(id).time_limit, 10min);
  EXPECT_EQ(cluster.run(id).queue, "short");
  EXPECT_THAT(cluster.refusal(job("amy").time(2h)), HasSubstr("queue short allows 1h"));
  EXPECT_THAT(cluster.refusal(job("amy").queue("shrot")), HasSubstr("did you mean 'short'?"));
  EXPECT_THAT(cluster.refusal(job("amy").queue("gpu")), HasSubstr("only for @vision"));
  EXPECT_THAT(cluster.refusal(job("amy").gpus("1")), HasSubstr("no node in queue short has a GPU"));
  EXPECT_THAT(cluster.refusal(job("bob").group("vision").queue("gpu").gpus("3")), HasSubstr("at most 2 GPUs"));
}

TEST(Queues, ALimitHoldsOneUserAndNobodyElse) {
  TestCluster cluster{with_queues};
  const auto amys = cluster.submit(job("amy").array("0-2"));
  EXPECT_THAT(cluster[amys + 2], AllOf(WaitsFor(Obstacle::queue_limit), Because("at most 2 running jobs")));
  EXPECT_THAT(cluster[cluster.submit(job("bob"))], Runs());
  cluster.restart();
  cluster.finish(amys);
  EXPECT_THAT(cluster[amys + 2], Runs());

  EXPECT_EQ(cluster.running(cluster.submit(job("john").group("vision").queue("gpu").gpus("1").array("1-4"))), 2);
  EXPECT_EQ(cluster.running(cluster.submit(job("john").group("vision").queue("gpu").cpus(3).array("1-2"))), 1);
}

TEST(Queues, AJobTakesTheFirstOfItsQueuesThatIsOpen) {
  TestCluster cluster{with_queues};
  const auto array = cluster.submit(job("amy").group("vision").queue("short").queue("gpu").array("0-2"));
  EXPECT_EQ(cluster.run(array + 1).queue, "short");
  EXPECT_EQ(cluster.run(array + 2).queue, "gpu");
}

TEST(Queues, ASiteWithoutAnyTakesEveryNameWithAWarning) {
  const TestCluster cluster{nodes("n1", 8)};
  EXPECT_THAT(cluster.warnings(job("amy").queue("batch")), ElementsAre(HasSubstr("no queue 'batch'")));
  EXPECT_THAT(cluster.warnings(job("amy").queue("main").account("any")), IsEmpty());
}

TEST(Defaults, MemoryPerCpuAppliesWhereAJobNamesNone) {
  TestCluster cluster{"default_memory_per_cpu = '2G'\n" + nodes("n1", 8)};
  EXPECT_EQ(cluster.run(cluster.submit(job("amy").cpus(3))).total().memory, Megabytes{6144});
}

TEST(Rollouts, ClosedBetaIsForTestersWhoAsk) {
  TestCluster cluster{euler_with("phase = 'closed-beta', testers = ['amy']")};
  EXPECT_THAT(cluster[cluster.submit(job("amy").on("beta"))], RunsOn("new1"));
  EXPECT_THAT(cluster.refusal(job("bob").on("beta")), HasSubstr("testers only"));
  EXPECT_EQ(cluster.running(cluster.submit(job("amy").cpus(36).array("1-9"))), 4);
}

TEST(Rollouts, OpenBetaIsForAnyoneWhoAsks) {
  TestCluster cluster{site_file("euler")};
  cluster.submit(job("bob").nodes(4).cpus(36));
  EXPECT_THAT(cluster[cluster.submit(job("bob"))], WaitsFor(Obstacle::resources));
  for (const char* asking : {"beta", "model==EPYC_7742", "!stable", "beta | stable", "name==new1"}) {
    EXPECT_THAT(cluster[cluster.submit(job("bob").on(asking))], RunsOn("new1")) << asking;
  }
  EXPECT_THAT(cluster[cluster.submit(job("bob").on("cpus>=4"))], WaitsFor(Obstacle::resources));
  EXPECT_THAT(cluster.refusal(job("bob").cpus(128)), HasSubstr("add --on beta"));
}

TEST(Rollouts, RaisingTheGradualPortionOnlyAddsJobs) {
  TestCluster cluster{euler_with("phase = 'gradual', portion = 0.1")};
  cluster.checking = false;
  cluster.submit(job("bob").nodes(4).cpus(36).on("stable"));
  const auto stable = cluster.submit(job("bob").on("stable"));
  for (int i = 0; i < 200; ++i) {
    cluster.submit(job("amy"));
  }
  EXPECT_NEAR(cluster.runs().size() - 1, 20, 2);
  cluster.configure(euler_with("phase = 'gradual', portion = 0.5"));
  EXPECT_NEAR(cluster.runs().size() - 1, 100, 2);
  EXPECT_THAT(cluster[stable], Is(State::pending));

  cluster.configure(euler_with("phase = 'production'"));
  EXPECT_THAT(cluster.active(), testing::SizeIs(cluster.runs().size()));
}

TEST(Rollouts, OnceOverBetaJobsAreToldWhy) {
  TestCluster cluster{site_file("euler")};
  const auto beta = cluster.submit(job("amy").on("beta").held());
  cluster.submit(job("amy").held());
  const auto stranded = cluster.scheduler().stranded_under(parse_site(euler_with("")).value()).first;
  ASSERT_EQ(stranded.size(), 1);
  EXPECT_EQ(stranded.front().job, beta);

  cluster.configure(euler_with(""));
  cluster.release(beta);
  EXPECT_THAT(cluster[beta], AllOf(WaitsFor(Obstacle::impossible), Because("no rollout is under way")));
  cluster.configure(site_file("euler"));
  EXPECT_THAT(cluster[beta], Runs());
}

TEST(SingleNode, AJobThatFitsOnOneWaitsRatherThanSpreads) {
  TestCluster cluster{site_file("euler")};
  const auto spread = cluster.submit(job("amy").on("beta").tasks(192).per_node(64));
  EXPECT_THAT(cluster[spread], RunsOn("new1", "new2", "new3"));
  const auto compact = cluster.submit(job("amy").on("beta").tasks(100));
  EXPECT_THAT(cluster[compact], WaitsFor(Obstacle::resources));
  cluster.finish(spread);
  EXPECT_THAT(cluster[compact], RunsOn("new1"));
  EXPECT_THAT(cluster[cluster.submit(job("amy").on("beta").tasks(256))], RunsOn("new2", "new3"));
}

TEST(Incompatible, AnOldMpiMayHaveOneOfTheNodesButNotSpanThem) {
  TestCluster cluster{site_file("euler")};
  EXPECT_THAT(cluster.refusal(job("amy").on("beta").tasks(256).module("openmpi/3.1.4")), HasSubstr("lacks UCX"));
  EXPECT_THAT(cluster.refusal(job("amy").on("beta").nodes(2).module("openmpi/3.1.4")), HasSubstr("lacks UCX"));
  EXPECT_THAT(cluster[cluster.submit(job("amy").on("beta").tasks(128).module("openmpi/3.1.4"))], RunsOn("new1"));
  EXPECT_THAT(cluster[cluster.submit(job("amy").on("beta").tasks(256).module("openmpi/4.0.2"))], Runs());
}

TEST(Incompatible, SoftwareThatFailsIsRefusedOrKeptElsewhere) {
  TestCluster cluster{euler_with("phase = 'production'")};
  EXPECT_EQ(cluster.refusal(job("amy").on("beta").module("abaqus/6.14-1")),
            "abaqus/6.14-1 fails on these nodes. Load abaqus/2018, or submit with -R stable.");
  EXPECT_EQ(cluster.running(cluster.submit(job("amy").cpus(36).module("abaqus/6.14-1").array("1-9"))), 4);
}

TEST(Why, CountsNodesNamesWhoIsAheadAndSuggestsAChange) {
  TestCluster cluster{nodes("n[1-2]", 8) + "features = ['fast']\n" + nodes("slow", 8) + nodes("tiny", 1) +
                      "features = ['fast']\n"};
  cluster.submit(job("amy").on("fast").cpus(8).time(150min));
  const auto wide = cluster.submit(job("bob").on("fast").nodes(2).cpus(8).time(1h));
  const auto mine = cluster.submit(job("amy").on("fast").cpus(8).time(5h));

  const Explanation why = cluster.why(mine);
  EXPECT_EQ(why.summary, "waiting behind job 2, which it would delay");
  EXPECT_THAT(why.details,
              ElementsAre("1 of 4 nodes: not matching fast (slow)", "1 of 4 nodes: too small for 8 cpus (tiny)",
                          "1 of 4 nodes: busy, without 8 cpus free (n1)", "1 of 4 nodes: room now (n2)",
                          HasSubstr("job 2 of bob is ahead"), HasSubstr("job 2 has reserved n[1-2] from")));
  EXPECT_EQ(why.suggestion.value().text, "with --time 2h it would start now on n2");
  EXPECT_EQ(cluster.why(wide).expected_start, day_one + 150min);
  EXPECT_EQ(cluster.why(wide).suggestion.value().text, "with --nodes 1 it would start now on n2");
}

}  // namespace
}  // namespace allot::test
