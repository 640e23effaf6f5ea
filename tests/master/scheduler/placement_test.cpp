#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

std::vector<std::uint32_t> tasks_by_node(const Run& run) {
  std::vector<std::uint32_t> tasks;
  tasks.reserve(run.placement.size());
  for (const Allotment& allotment : run.placement) {
    tasks.push_back(allotment.tasks);
  }
  return tasks;
}

TEST(Chunks, EachResourceIsRoundedUpByItself) {
  TestCluster cluster{site_file("pheno")};
  const auto small = cluster.submit(job("amy").memory("100M"));
  const auto odd = cluster.submit(job("amy").cpus(9).memory("3000M"));
  const auto unsaid = cluster.submit(job("amy"));

  EXPECT_EQ(cluster.run(small).total(), (Resources{Cpus{8}, Megabytes{2048}}));
  EXPECT_EQ(cluster.run(odd).total(), (Resources{Cpus{16}, Megabytes{4096}}));
  EXPECT_EQ(cluster.run(unsaid).total(), (Resources{Cpus{8}, Megabytes{2048}}));
  EXPECT_TRUE(cluster.run(small).placement.front().memory_limited);
  EXPECT_FALSE(cluster.run(unsaid).placement.front().memory_limited);
  EXPECT_EQ(cluster.run(small).time_limit, std::nullopt);
}

TEST(Chunks, ThirtyTwoSmallJobsFillPhenoAndAnEndedOneMakesRoom) {
  TestCluster cluster{site_file("pheno")};
  const auto array = cluster.submit(job("amy").array("1-40"));
  EXPECT_EQ(cluster.running(array), 32);
  EXPECT_THAT(cluster[array + 32], WaitsFor(Obstacle::resources));

  cluster.finish(array);
  EXPECT_THAT(cluster[array + 32], Runs());
}

TEST(Placement, SixtyNodesSpanTwoSubclustersAndSpareTheGpuNodes) {
  TestCluster cluster{site_file("sciclone")};
  const auto names = cluster.run(cluster.submit(job("amy").nodes(60).cpus(8).on("x5672"))).node_names();
  EXPECT_EQ(names.size(), 60);
  EXPECT_EQ(std::ranges::count_if(names, [](auto& name) { return name.starts_with("wh"); }), 52);
}

TEST(Placement, AnInclusiveRequestPassesANarrowOneWhoseNodesAreBusy) {
  TestCluster cluster{site_file("sciclone")};
  cluster.submit(job("amy").nodes(2).cpus(32).on("hima"));
  EXPECT_THAT(cluster[cluster.submit(job("amy").cpus(20).on("hima"))], WaitsFor(Obstacle::resources));
  EXPECT_THAT(cluster[cluster.submit(job("amy").cpus(20).on("broadwell"))], RunsOn("bo01"));
}

TEST(Placement, LooseTasksFillAsFewNodesAsPossible) {
  TestCluster cluster{nodes("n[1-4]", 8)};
  cluster.submit(job("amy").cpus(4));
  const auto loose = cluster.submit(job("amy").tasks(12));
  EXPECT_THAT(cluster[loose], RunsOn("n2", "n1"));
  EXPECT_THAT(tasks_by_node(cluster.run(loose)), ElementsAre(8, 4));
}

TEST(Placement, TasksSpreadEvenlyOverANamedNumberOfNodesOrInBlocks) {
  TestCluster cluster{nodes("n[1-6]", 8)};
  EXPECT_THAT(tasks_by_node(cluster.run(cluster.submit(job("amy").nodes(3).tasks(8)))), ElementsAre(3, 3, 2));
  EXPECT_THAT(tasks_by_node(cluster.run(cluster.submit(job("amy").tasks(16).per_node(7)))), ElementsAre(7, 7, 2));
}

TEST(Placement, SmallJobsPackPlainNodesBeforeLargeMemoryAndGpus) {
  TestCluster cluster{nodes("a-gpu", 2, "memory = '32G', gpus = 1") + nodes("b-fat", 2, "memory = '512G'") +
                      nodes("c[1-2]", 2)};
  const auto array = cluster.submit(job("amy").array("0-7"));
  EXPECT_THAT(cluster[array + 1], RunsOn("c1"));
  EXPECT_THAT(cluster[array + 3], RunsOn("c2"));
  EXPECT_THAT(cluster[array + 4], RunsOn("b-fat"));
  EXPECT_THAT(cluster[array + 6], RunsOn("a-gpu"));
}

TEST(Placement, NamedExcludedAndWholeNodes) {
  TestCluster cluster{nodes("n[1-4]", 8)};
  const auto named = cluster.submit(job("amy").nodes(2).with([](auto& j) {
    j.part().required_nodes = {"n4"};
    j.part().excluded_nodes = {"n1"};
  }));
  EXPECT_THAT(cluster[named], RunsOn("n2", "n4"));
  const auto whole = cluster.submit(job("amy").nodes(2).whole_nodes());
  EXPECT_THAT(cluster[whole], RunsOn("n1", "n3"));
  EXPECT_EQ(cluster.run(whole).total().cpus, Cpus{16});
}

TEST(Placement, AJobStaysOnOneSwitch) {
  TestCluster cluster{nodes("a[1-2]", 8) + "features = ['sw1']\n" + nodes("b[1-3]", 8) + "features = ['sw2']\n"};
  const auto on_one_switch = [](std::uint32_t count) {
    return job("amy").nodes(count).cpus(8).with([](auto& j) { j.part().one_feature_of = {"sw1", "sw2"}; });
  };
  EXPECT_THAT(cluster[cluster.submit(on_one_switch(3))], RunsOn("b1", "b2", "b3"));
  EXPECT_THAT(cluster.refusal(on_one_switch(4)), HasSubstr("share one of sw1, sw2"));
}

TEST(Placement, PartsStartTogetherAndALoosePartLeavesAParticularOneItsNode) {
  TestCluster cluster{nodes("n1", 8) + "features = ['special']\n" + nodes("n2", 8)};
  const auto blocker = cluster.submit(job("amy").cpus(8).on("special"));
  const auto both = cluster.submit(job("amy").cpus(4).and_part().cpus(2).on("special"));
  EXPECT_THAT(cluster[both], WaitsFor(Obstacle::resources));
  cluster.finish(blocker);
  EXPECT_THAT(cluster[both], RunsOn("n2", "n1"));
}

TEST(Placement, PartsThatMayShareANodeGetOneAllotment) {
  TestCluster cluster{nodes("n1", 8)};
  auto two_parts = job("amy").cpus(4).and_part().tasks(2);
  EXPECT_THAT(cluster.refusal(two_parts), HasSubstr("not all at once"));
  two_parts.request.demand.parts_share_nodes = true;
  EXPECT_THAT(tasks_by_node(cluster.run(cluster.submit(two_parts))), ElementsAre(3));
}

TEST(Gpus, ANinthWaitsAndLargeMemoryPicksItsNodes) {
  TestCluster cluster{site_file("ada")};
  const auto array = cluster.submit(job("amy").gpus("1").on("name==g01").array("0-8"));
  EXPECT_EQ(cluster.running(array), 8);
  EXPECT_THAT(cluster[cluster.submit(job("bob").memory("500G"))], RunsOn("g12"));
  EXPECT_THAT(cluster[cluster.submit(job("bob").gpus("2", "RTX_6000"))], RunsOn("g05"));
  EXPECT_THAT(cluster[cluster.submit(job("bob").gpus("1").on("gpu_memory>24G"))], RunsOn("g12"));
  EXPECT_EQ(cluster.run(array).time_limit, days{3});
}

TEST(Gpus, FractionsShareACardAndBusyCardsAreLeftAlone) {
  TestCluster cluster{nodes("g", 8, "memory = '32G', gpus = 3")};
  cluster.update("g", [](NodeOffer& node) { node.busy_cards = {0}; });
  const auto card_of = [&](JobId task) { return cluster.run(task).placement.front().cards.at(0).card; };
  const auto half = cluster.submit(job("amy").gpus("0.5"));
  const auto whole = cluster.submit(job("amy").gpus("1"));
  const auto other_half = cluster.submit(job("bob").gpus("0.5"));
  const auto third_half = cluster.submit(job("bob").gpus("0.5"));
  EXPECT_EQ(card_of(half), 1);
  EXPECT_EQ(card_of(other_half), 1);
  EXPECT_EQ(card_of(whole), 2);
  EXPECT_THAT(cluster[third_half], WaitsFor(Obstacle::resources));

  cluster.update("g", [](NodeOffer& node) { node.busy_cards = {}; });
  EXPECT_EQ(card_of(third_half), 0);
}

TEST(Gpus, AJobThatNeedsAFailedCardWaitsAndHoldsNobodyUp) {
  TestCluster cluster{nodes("g", 8, "memory = '32G', gpus = 2")};
  cluster.update("g", [](NodeOffer& node) {
    node.busy_cards = {0};
    node.gpu_fault = {"GPU 0 is hot", {0}};
  });
  const auto both = cluster.submit(job("amy").gpus("2"));
  EXPECT_THAT(cluster[both], AllOf(WaitsFor(Obstacle::nodes_unavailable), Because("on g: GPU 0 is hot")));
  EXPECT_THAT(cluster.why(both).details, testing::Contains(HasSubstr("short of working GPUs: GPU 0 is hot")));
  EXPECT_THAT(cluster[cluster.submit(job("bob").gpus("1"))], Runs());
  EXPECT_THAT(cluster[cluster.submit(job("bob").gpus("1"))], WaitsFor(Obstacle::resources));
}

TEST(Gpus, OnlyJobsThatUnknownCardsMightServeWaitForThem) {
  TestCluster cluster{nodes("g", 8)};
  cluster.update("g", [](NodeOffer& node) {
    node.hardware.has_unknown_gpus = true;
    node.gpu_fault.reason = "the driver fails";
  });
  EXPECT_THAT(cluster[cluster.submit(job("amy").gpus("2", "a100").on("gpu_memory>24G"))], Because("the driver fails"));
  EXPECT_THAT(cluster.refusal(job("amy").gpus("1").on("name==other")), HasSubstr("no node matches"));
  EXPECT_THAT(cluster.refusal(job("amy").on("gpu_memory>24G")), HasSubstr("no node has"));
  const auto whole = cluster.submit(job("bob").with([](auto& j) { j.part().whole_nodes = true; }));
  EXPECT_EQ(cluster.run(whole).total().gpus, Gpus{});
}

TEST(Gpus, ATotalIsDividedAmongTheNodesExactly) {
  TestCluster cluster{nodes("g[1-2]", 8, "memory = '32G', gpus = 2")};
  const auto id = cluster.submit(job("amy").nodes(2).gpus("3").with([](auto& j) { j.part().gpus_per = Per::part; }));
  EXPECT_EQ(cluster.run(id).total().gpus, one_gpu * 3);
}

TEST(Counted, LicencesAreTakenOnceAndNodeResourcesOnEachNode) {
  TestCluster cluster{"[resources]\nmatlab = 2\n" + nodes("n[1-2]", 8) + "resources = { fpga = 1 }\n"};
  const auto first = cluster.submit(job("amy").nodes(2).counted("matlab", 1).counted("fpga", 1));
  EXPECT_THAT(cluster[cluster.submit(job("amy").counted("matlab", 1))], Runs());
  const auto third = cluster.submit(job("amy").counted("matlab", 1));
  const auto fpga = cluster.submit(job("amy").counted("fpga", 1));
  EXPECT_THAT(cluster[third], Because("1 matlab"));
  EXPECT_THAT(cluster[fpga], WaitsFor(Obstacle::resources));

  cluster.restart();
  cluster.finish(first);
  EXPECT_THAT(cluster[third], Runs());
  EXPECT_THAT(cluster[fpga], Runs());
}

TEST(Nodes, JobsWaitForNodesThatAreDownOrDrained) {
  TestCluster cluster{nodes("n[1-2]", 8)};
  cluster.update("n1", [](NodeOffer& node) { node.connected = false; });
  cluster.update("n2", [](NodeOffer& node) { node.drained = "bad fan"; });
  const auto id = cluster.submit(job("amy"));
  EXPECT_THAT(cluster[id], AllOf(WaitsFor(Obstacle::nodes_unavailable), Because("n[1-2]")));
  cluster.update("n2", [](NodeOffer& node) { node.drained = ""; });
  EXPECT_THAT(cluster[id], RunsOn("n2"));
}

TEST(Nodes, WithNoneKnownOrOneUnseenAJobWaitsWithAWarning) {
  for (const char* site : {"", "[[nodes]]\nnames = 'n1'\n"}) {
    TestCluster cluster{site};
    cluster.update("login", [](NodeOffer& /*no cpus*/) {});
    const auto wants = job("amy").cpus(64).on("avx2");
    EXPECT_THAT(cluster.warnings(wants), ElementsAre(HasSubstr("waits")));
    const auto id = cluster.submit(wants);
    EXPECT_THAT(cluster[id], WaitsFor(Obstacle::nodes_unavailable));
    cluster.update("n1", [](NodeOffer& node) { node.hardware = {.cpus = {64}, .features = {"avx2"}}; });
    EXPECT_THAT(cluster[id], RunsOn("n1"));
  }
}

TEST(Nodes, AJoinedNodesOwnHardwareWins) {
  TestCluster cluster{nodes("n1", 8)};
  cluster.update("n1", [](NodeOffer& node) { node.hardware.cpus = {4}; });
  EXPECT_THAT(cluster.refusal(job("amy").cpus(8)), HasSubstr("the largest, n1, has 4"));
}

TEST(Nodes, APersonalWorkerServesItsOwnUserOnly) {
  TestCluster cluster{nodes("n1", 1)};
  cluster.submit(job("bob"));
  const auto bobs = cluster.submit(job("bob"));
  const auto amys = cluster.submit(job("amy"));
  cluster.update("laptop", [](NodeOffer& node) {
    node.hardware.cpus = {4};
    node.only_user = job("amy").owner.uid;
  });
  EXPECT_THAT(cluster[amys], RunsOn("laptop"));
  EXPECT_THAT(cluster[bobs], WaitsFor(Obstacle::resources));
  EXPECT_THAT(cluster.refusal(job("bob").cpus(2)), HasSubstr("only another user's jobs may run on laptop"));
}

TEST(Refusals, NameThePartThatFails) {
  const TestCluster cluster{site_file("sciclone")};
  const auto refused = [&](const JobBuilder& builder, const char* words) {
    EXPECT_THAT(cluster.refusal(builder), HasSubstr(words));
  };
  refused(job("amy").on("el7 & broadwel"), "no node has feature 'broadwel' (did you mean 'broadwell'?)");
  refused(job("amy").nodes(70).on("x5672"), "70 nodes with x5672 asked for; there are 64");
  refused(job("amy").nodes(80).on("x5672"), "80 nodes with x5672 asked for; there are 64");
  refused(job("amy").cpus(33), "no node has 33 cpus; the largest, hi01, has 32");
  refused(job("amy").memory("1T"), "of memory; the largest, hi01, has 256G");
  refused(job("amy").gpus("3"), "no node has 3 GPUs; the largest, hu01, has 2");
  refused(job("amy").gpus("1").on("el7"), "no node with el7 has a GPU");
  refused(job("amy").gpus("1").cpus(20), "no node has 20 cpus and 1 GPU together");
  refused(job("amy").nodes(7).cpus(20), "7 nodes, each with 20 cpus, asked for; there are 6");
  refused(job("amy").tasks(1000), "1000 tasks of 1 cpu asked for; the 72 nodes can hold 664");
  refused(job("amy").on("el6 & el7"), "there is no node with el6 & el7");
  refused(job("amy").on("memroy>4G"), "no node has attribute 'memroy' (did you mean 'memory'?)");
  refused(job("amy").scratch("1G"), "1G of scratch");
  refused(job("amy").counted("matlab", 1), "no resource 'matlab'");
  refused(job("amy").and_part().cpus(99), "part 2: no node has 99 cpus");
  refused(job("amy").with([](auto& j) { j.part().required_nodes = {"wh99"}; }), "there is no node 'wh99'");
}

}  // namespace
}  // namespace allot::test
