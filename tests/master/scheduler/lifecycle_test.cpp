#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

const Outcome lost{.ending = Ending::node_lost};

TEST(Dependencies, EachKindWaitsForItsEventAndAnImpossibleOneCancels) {
  for (const bool succeeds : {true, false}) {
    TestCluster cluster{nodes("n1", 8)};
    const auto first = cluster.submit(job("amy").held());
    const auto on_start = cluster.submit(job("amy").after(After::start, first));
    const auto on_success = cluster.submit(job("amy").after(After::success, first));
    const auto on_failure = cluster.submit(job("amy").after(After::failure, first));
    const auto on_end = cluster.submit(job("amy").after(After::end, first));
    EXPECT_THAT(cluster[on_start], AllOf(WaitsFor(Obstacle::dependency), Because("job 1 to start")));

    cluster.release(first);
    EXPECT_THAT(cluster[on_start], Runs());
    cluster.restart();
    EXPECT_THAT(cluster[on_end], WaitsFor(Obstacle::dependency));

    cluster.finish(first, succeeds ? success : failure);
    EXPECT_THAT(cluster[on_end], Runs());
    EXPECT_THAT(cluster[succeeds ? on_success : on_failure], Runs());
    EXPECT_THAT(cluster[succeeds ? on_failure : on_success], AllOf(Is(State::cancelled), Because("can never be met")));
  }
}

TEST(Dependencies, ADelayCountsFromWhenItIsMetAndOutlastsARestart) {
  TestCluster cluster{nodes("n1", 8)};
  const auto first = cluster.submit(job("amy").held());
  JobBuilder delayed = job("amy").after(After::start, first);
  delayed.request.dependencies.front().any_of.front().delay = 30min;
  const auto second = cluster.submit(delayed);
  cluster.advance(1h);
  cluster.restart();
  cluster.release(first);
  cluster.advance(29min);
  cluster.restart();
  EXPECT_THAT(cluster[second], WaitsFor(Obstacle::begin_time));
  EXPECT_EQ(cluster.why(second).expected_start, day_one + 90min);
  cluster.advance(1min);
  EXPECT_THAT(cluster[second], Runs());
}

TEST(Dependencies, OnAJobThatHasEndedAreDecidedAtOnce) {
  TestCluster cluster{nodes("n1", 8)};
  const auto first = cluster.submit(job("amy"));
  cluster.finish(first, failure);
  EXPECT_THAT(cluster[cluster.submit(job("amy").after(After::failure, first))], Runs());
  EXPECT_THAT(cluster[cluster.submit(job("amy").after(After::success, first))], Is(State::cancelled));
}

TEST(Dependencies, AllMustBeMetAndAnyAlternativeWillDo) {
  TestCluster cluster{nodes("n1", 8)};
  const auto a = cluster.submit(job("amy"));
  const auto b = cluster.submit(job("amy"));
  const auto c = cluster.submit(job("amy"));
  const auto last =
      cluster.submit(job("amy").after(After::success, a).or_after(After::success, b).after(After::end, c));
  cluster.finish(a, failure);
  cluster.finish(c);
  cluster.restart();
  EXPECT_THAT(cluster[last], Because("waiting for job 2 to succeed"));
  cluster.finish(b);
  EXPECT_THAT(cluster[last], Runs());
}

TEST(Dependencies, OneFailedTaskOfAnArrayIsRememberedAcrossARestart) {
  TestCluster cluster{nodes("n1", 8)};
  const auto array = cluster.submit(job("amy").array("1-2"));
  const auto cleanup = cluster.submit(job("amy").after(After::failure, array));
  const auto on_second = cluster.submit(job("amy").after(After::success, array + 1));
  cluster.finish(array, failure);
  cluster.restart();
  EXPECT_THAT(cluster[cleanup], WaitsFor(Obstacle::dependency));
  cluster.finish(array + 1);
  EXPECT_THAT(cluster[cleanup], Runs());
  EXPECT_THAT(cluster[on_second], Runs());
}

TEST(Dependencies, ArraysPairUpByIndex) {
  TestCluster cluster{nodes("n1", 8)};
  const auto first = cluster.submit(job("amy").array("1-3"));
  const auto second = cluster.submit(job("amy").array("2-4").after(After::same_task, first));
  cluster.finish(first + 2);
  EXPECT_THAT(cluster[second + 1], Runs());
  cluster.restart();
  EXPECT_THAT(cluster[second], WaitsFor(Obstacle::dependency));
  EXPECT_THAT(cluster[second + 2], WaitsFor(Obstacle::dependency));
  cluster.finish(first + 1, failure);
  EXPECT_THAT(cluster[second], Is(State::cancelled));
  EXPECT_THAT(cluster[second + 2], Is(State::cancelled));
}

TEST(Dependencies, ALongChainIsCancelledWhole) {
  TestCluster cluster{nodes("n1", 8)};
  cluster.checking = false;
  const auto first = cluster.submit(job("amy"));
  auto last = first;
  for (int link = 0; link < 5000; ++link) {
    last = cluster.submit(job("amy").after(After::success, last));
  }
  cluster.finish(first, failure);
  EXPECT_THAT(cluster.active(), IsEmpty());
}

TEST(Singleton, WaitsForItsOwnersEarlierJobsOfThatName) {
  TestCluster cluster{nodes("n1", 8)};
  const auto plain = cluster.submit(job("amy").name("sync"));
  const auto second = cluster.submit(job("amy").name("sync").singleton());
  const auto third = cluster.submit(job("amy").name("sync").singleton());
  EXPECT_THAT(cluster[cluster.submit(job("bob").name("sync").singleton())], Runs());
  EXPECT_THAT(cluster[second], WaitsFor(Obstacle::dependency));
  cluster.restart();
  cluster.finish(plain);
  EXPECT_THAT(cluster[second], Runs());
  EXPECT_THAT(cluster[third], Because("job 2, which has the same name"));
}

TEST(Singleton, FollowsTheRenamingOfARunningJob) {
  TestCluster cluster{nodes("n1", 8)};
  const auto first = cluster.submit(job("amy").name("sync"));
  const auto second = cluster.submit(job("amy").name("sync").singleton());
  const auto third = cluster.submit(job("amy").name("other").singleton().held());
  cluster.rename(first, "other");
  cluster.release(third);
  EXPECT_THAT(cluster[second], Runs());
  EXPECT_THAT(cluster[third], Because("job 1, which has the same name"));
}

TEST(BeginTime, WakesTheScheduler) {
  TestCluster cluster{nodes("n1", 8)};
  const auto id = cluster.submit(job("amy").begin(day_one + 1h));
  EXPECT_THAT(cluster[id], WaitsFor(Obstacle::begin_time));
  cluster.advance(2h);
  EXPECT_EQ(cluster.run(id).started, day_one + 1h);
}

TEST(Arrays, TenMillionTasksAreOneRangeAndKeepTheirLimit) {
  TestCluster cluster{nodes("n1", 8)};
  const auto array = cluster.submit(job("amy").array("1-10000000%3"));
  cluster.finish(array + 1);
  EXPECT_EQ(cluster.running(array), 3);
  EXPECT_THAT(cluster[array + 4], WaitsFor(Obstacle::array_limit));
  EXPECT_EQ(cluster.active().at(array).waiting, TaskSet({array + 4, 9'999'996}));
  cluster.cancel(array);
  EXPECT_EQ(cluster.scheduler().tally(array)->cancelled, 9'999'996);
}

TEST(Priority, OrdersAUsersOwnJobsOnly) {
  TestCluster cluster{nodes("n1", 1)};
  cluster.submit(job("amy").time(1h));
  const auto plain = cluster.submit(job("amy").time(1h));
  const auto urgent = cluster.submit(job("amy").time(1h).priority(1000));
  const auto bobs = cluster.submit(job("bob").time(1h).priority(-5));
  for (const JobId next : {bobs, urgent, plain}) {
    cluster.advance(1h);
    EXPECT_THAT(cluster[next], Runs());
  }
}

TEST(Retries, CountOwnFailuresOnlyAndSurviveARestart) {
  TestCluster cluster{nodes("n1", 1)};
  const auto id = cluster.submit(job("amy").retries(1));
  cluster.finish(id, lost);
  cluster.finish(id, failure);
  cluster.advance(1s);
  EXPECT_EQ(cluster.run(id).id.attempt, Attempt{3});
  cluster.restart();
  cluster.finish(id, failure);
  EXPECT_THAT(cluster[id], Is(State::failed));
}

TEST(Retries, ComeEverMoreRarelyAlsoAcrossARestart) {
  TestCluster cluster{nodes("n1", 1)};
  const auto id = cluster.submit(job("amy").retries(20));
  for (const int pause : {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 600, 600}) {
    const Time failed = cluster.now();
    cluster.finish(id, failure);
    cluster.restart();
    EXPECT_THAT(cluster[id], AllOf(WaitsFor(Obstacle::begin_time), Because("to be retried")));
    cluster.advance(1h);
    EXPECT_EQ(cluster.run(id).started, failed + std::chrono::seconds{pause});
  }
}

TEST(Retries, APauseHoldsUpNoOtherTaskAndEndsWithACancellation) {
  TestCluster cluster{nodes("n1", 1)};
  const auto array = cluster.submit(job("amy").array("1-2").retries(1));
  cluster.finish(array, failure);
  EXPECT_THAT(cluster[array + 1], Runs());
  cluster.finish(array + 1);
  cluster.cancel(array);
  cluster.advance(1h);
  EXPECT_THAT(cluster[array], Is(State::cancelled));
}

TEST(Requeue, ANoRequeueJobNeverStartsTwice) {
  TestCluster cluster{nodes("n1", 1)};
  const auto id = cluster.submit(job("amy").no_requeue());
  cluster.finish(id, lost);
  EXPECT_THAT(cluster[id], Is(State::failed));
}

TEST(Requeue, AFinishedTaskIsRevivedAsItsNextAttempt) {
  TestCluster cluster{nodes("n1", 2)};
  const auto array = cluster.submit(job("amy").array("1-2"));
  cluster.finish(array);
  cluster.finish(array + 1, failure);
  cluster.revive(array + 1);
  EXPECT_EQ(cluster.run(array + 1).id.attempt, Attempt{2});
  EXPECT_EQ(cluster.scheduler().tally(array)->failed, 0);
}

TEST(Adoption, ALostRunIsTakenBackAndChargedOnceUnlessItWasReplaced) {
  TestCluster cluster{"[fairshare]\nhalf_life = '0'\n" + nodes("n1", 1)};
  const auto id = cluster.submit(job("amy"));
  const allot::Run original = cluster.run(id);
  cluster.advance(100s);
  cluster.update("n1", [](NodeOffer& node) { node.connected = false; });
  cluster.finish(id, lost);
  cluster.advance(100s);
  cluster.restart();
  EXPECT_TRUE(cluster.adopt(original));
  EXPECT_NEAR(cluster.share("amy").cpu_seconds, 200, 1e-6);
  cluster.restart();
  EXPECT_NEAR(cluster.share("amy").cpu_seconds, 200, 1e-6);

  cluster.update("n1", [](NodeOffer& node) { node.connected = true; });
  cluster.finish(id, lost);
  EXPECT_FALSE(cluster.adopt(original));
}

TEST(Edit, ChangesWhatAWaitingJobNeedsAndWaitsFor) {
  TestCluster cluster{nodes("n1", 4)};
  const auto first = cluster.submit(job("amy").cpus(2));
  const auto id = cluster.submit(job("amy").cpus(4).after(After::end, first));
  cluster.edit(id, [](JobRequest& request) { request.dependencies.clear(); });
  EXPECT_THAT(cluster[id], WaitsFor(Obstacle::resources));
  cluster.edit(id, [](JobRequest& request) { request.demand.parts.front().cpus_per_task = {2}; });
  EXPECT_THAT(cluster[id], Runs());
}

TEST(Restore, ARunOnAShrunkenNodeIsKeptAndBlocksIt) {
  TestCluster cluster{nodes("n1", 8)};
  cluster.checking = false;
  const auto big = cluster.submit(job("amy").cpus(6));
  cluster.update("n1", [](NodeOffer& node) { node.hardware.cpus = {4}; });
  cluster.restart();
  const auto small = cluster.submit(job("amy"));
  EXPECT_THAT(cluster[small], WaitsFor(Obstacle::resources));
  cluster.checking = true;
  cluster.finish(big);
  EXPECT_THAT(cluster[small], Runs());
}

}  // namespace
}  // namespace allot::test
