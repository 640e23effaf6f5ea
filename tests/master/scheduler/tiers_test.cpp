#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

using testing::Key;

const std::string four_cards = "memory = '32G', gpus = 4";

TEST(Tiers, HigherRanksGoFirst) {
  TestCluster cluster{nodes("n1", 1)};
  const auto first = cluster.submit(job("amy"));
  const auto spare = cluster.submit(job("ben").spare());
  const auto normal = cluster.submit(job("ben"));
  const auto urgent = cluster.submit(job("amy").tier("urgent"));
  EXPECT_THAT(cluster.yielding(), IsEmpty());
  EXPECT_THAT(cluster.why(normal).details, Contains(HasSubstr("its tier is urgent")));
  for (const auto& [ends, starts] : {std::pair{first, urgent}, {urgent, normal}, {normal, spare}}) {
    cluster.finish(ends);
    EXPECT_THAT(cluster[starts], Runs());
  }
  EXPECT_THAT(cluster.refusal(job("amy").tier("spar")), HasSubstr("did you mean 'spare'"));
}

TEST(Preemption, TakesWhatIsFreeAndThenTheRunThatLosesLeast) {
  TestCluster cluster{nodes("g1", 8, four_cards)};
  cluster.submit(job("amy").spare().gpus("1").array("1-2"));
  cluster.advance(1h);
  const auto young = cluster.submit(job("amy").spare().gpus("1"));
  cluster.advance(1min);
  const auto wanted = cluster.submit(job("ben").gpus("2"));
  EXPECT_THAT(cluster.yielding(), ElementsAre(Key(young)));
  EXPECT_THAT(cluster[wanted], Because(fmt::format("waiting for job {} to yield", young)));
  EXPECT_EQ(cluster.why(wanted).expected_start, cluster.now() + 30s);

  const auto late = cluster.submit(job("cat").spare().gpus("1"));
  EXPECT_THAT(cluster[late], Is(State::pending)) << "the free card is kept";
  cluster.restart();
  EXPECT_THAT(cluster.yielding(), ElementsAre(Key(young)));
  cluster.let_yield();
  EXPECT_THAT(cluster[wanted], Runs());
  EXPECT_THAT(cluster[young], Is(State::pending));
}

TEST(Preemption, NothingYieldsUnlessThatStartsTheJob) {
  TestCluster cluster{nodes("n1", 4)};
  const auto normal = cluster.submit(job("amy"));
  cluster.submit(job("amy").spare().array("1-9"));
  const auto wide = cluster.submit(job("ben").cpus(4));
  EXPECT_THAT(cluster.yielding(), IsEmpty());
  cluster.finish(normal);
  EXPECT_EQ(cluster.yielding().size(), 3);
  cluster.let_yield();
  EXPECT_THAT(cluster[wide], Runs());
}

TEST(Preemption, ALicenceIsTakenFromAnotherNode) {
  TestCluster cluster{"[resources]\nmatlab = 1\n" + nodes("n[1-2]", 4)};
  const auto holder = cluster.submit(job("amy").spare().on("n[1]").counted("matlab", 1));
  cluster.submit(job("amy").spare().on("n[2]"));
  const auto wanted = cluster.submit(job("ben").on("name!=n[1]").counted("matlab", 1));
  EXPECT_THAT(cluster.yielding(), ElementsAre(Key(holder)));
  cluster.let_yield();
  EXPECT_THAT(cluster[wanted], RunsOn("n2"));
}

TEST(Preemption, WhatWasKeptForACancelledJobIsFreeAgain) {
  TestCluster cluster{nodes("n1", 4)};
  cluster.submit(job("amy").spare().cpus(2));
  const auto wide = cluster.submit(job("ben").cpus(4));
  const auto small = cluster.submit(job("ben").cpus(2));
  EXPECT_THAT(cluster[small], Is(State::pending));
  cluster.cancel(wide);
  EXPECT_THAT(cluster[small], Runs());
}

TEST(Preemption, NormalJobsYieldOnlyWhereTheSiteSaysSo) {
  TestCluster cluster{nodes("n1", 1)};
  const auto normal = cluster.submit(job("amy"));
  cluster.submit(job("amy"));
  const auto urgent = cluster.submit(job("ben").tier("urgent"));
  EXPECT_THAT(cluster.yielding(), IsEmpty());
  cluster.configure(nodes("n1", 1) + "[[tiers]]\nname = 'normal'\nyields_by = 'requeue'\ngrace = '5s'\n");
  EXPECT_EQ(cluster.yielding().at(normal).grace, 5s);
  cluster.let_yield();
  EXPECT_THAT(cluster[urgent], Runs());
}

TEST(Preemption, SpareJobsAreNotCharged) {
  TestCluster cluster{nodes("n1", 2)};
  cluster.submit(job("amy").spare());
  cluster.submit(job("ben"));
  cluster.advance(1h);
  cluster.restart();
  EXPECT_EQ(cluster.share("amy").cpu_seconds, 0);
  EXPECT_GT(cluster.share("ben").cpu_seconds, 3000);
}

TEST(SiteLimits, HoldOverAllQueuesButNotForSpareJobs) {
  TestCluster cluster{nodes("g[1-2]", 8, four_cards) +
                      "[[queues]]\nname = 'a'\n[[queues]]\nname = 'b'\n[[limits]]\ngpus = 3\n"};
  const auto first = cluster.submit(job("amy").gpus("2").queue("a"));
  const auto second = cluster.submit(job("amy").gpus("2").queue("b"));
  EXPECT_THAT(cluster[second],
              AllOf(WaitsFor(Obstacle::queue_limit), Because("the site allows at most 3 GPUs per user")));
  EXPECT_EQ(cluster.why(second).suggestion->demand.parts.front().gpus, one_gpu);
  EXPECT_THAT(cluster[cluster.submit(job("amy"))], Runs());
  EXPECT_THAT(cluster[cluster.submit(job("amy").gpus("4").spare())], Runs());
  EXPECT_THAT(cluster.refusal(job("amy").gpus("4")), HasSubstr("--tier spare"));
  cluster.finish(first);
  EXPECT_THAT(cluster[second], Runs());
}

TEST(SiteLimits, MayHoldForAGroupAsOne) {
  TestCluster cluster{nodes("n1", 8) + "[[limits]]\nusers = ['@students']\njobs = 1\ntogether = true\n"};
  const auto first = cluster.submit(job("amy").group("students"));
  const auto second = cluster.submit(job("ben").group("students"));
  EXPECT_THAT(cluster[second], Because("1 running job for all of @students"));
  EXPECT_EQ(cluster.why(second).suggestion->demand.tier, "spare");
  EXPECT_THAT(cluster[cluster.submit(job("cat"))], Runs());
  cluster.finish(first);
  EXPECT_THAT(cluster[second], Runs());
}

TEST(Owners, OthersRunThereOnlyAsSpare) {
  TestCluster cluster{nodes("n1", 2) + nodes("n2", 4) + "owners = ['karen']\n"};
  EXPECT_THAT(cluster.refusal(job("amy").cpus(4)), AllOf(HasSubstr("n2, owned by karen"), HasSubstr("--tier spare")));
  const auto lent = cluster.submit(job("amy").cpus(4).spare());
  const auto hers = cluster.submit(job("karen").cpus(3));
  EXPECT_THAT(cluster.yielding(), ElementsAre(Key(lent)));
  cluster.let_yield();
  EXPECT_THAT(cluster[hers], RunsOn("n2"));
}

Window booking_of_n1(const char* user, Duration from_now, Duration length) {
  return {.id = 7,
          .start = day_one + from_now,
          .end = day_one + from_now + length,
          .nodes = {"n1"},
          .name = "class",
          .users = {user}};
}

TEST(Bookings, AreOpenToTheirUsersAndToSpareJobs) {
  TestCluster cluster{nodes("n1", 8)};
  cluster.set_windows({booking_of_n1("@students", 2h, 3h)});
  const auto outsider = cluster.submit(job("amy").time(3h));
  EXPECT_THAT(cluster[outsider], Because("would run into the booking class"));
  EXPECT_THAT(cluster[cluster.submit(job("amy").time(2h))], Runs());
  EXPECT_THAT(cluster[cluster.submit(job("amy").time(3h).spare())], Runs());
  EXPECT_THAT(cluster[cluster.submit(job("ben").group("students").time(3h))], Runs());
  cluster.restart();
  cluster.advance(5h - 1s);
  EXPECT_THAT(cluster[outsider], Because("waiting out the booking class"));
  cluster.advance(1s);
  EXPECT_THAT(cluster[outsider], Runs());
}

TEST(Bookings, AJobThatInsistsWaitsForItsBooking) {
  TestCluster cluster{nodes("n[1-2]", 8)};
  cluster.set_windows({booking_of_n1("ben", 2h, 3h)});
  const auto insisting = [](const char* user) {
    return job(user).with([](JobBuilder& it) { it.request.demand.booking = "class"; });
  };
  EXPECT_THAT(cluster.refusal(insisting("amy")), HasSubstr("only for ben"));
  const auto his = cluster.submit(insisting("ben"));
  EXPECT_THAT(cluster[his], Because("waiting for the booking class"));
  cluster.advance(2h);
  EXPECT_THAT(cluster[his], RunsOn("n1"));
}

TEST(Bookings, AJobWithoutALimitRunsIntoADistantOneOnlyIfNothingElseWouldTakeIt) {
  TestCluster cluster{nodes("n1", 8) + nodes("n2", 2)};
  cluster.set_windows({booking_of_n1("ben", days{3}, 3h)});
  EXPECT_THAT(cluster[cluster.submit(job("amy").cpus(2))], RunsOn("n2"));
  EXPECT_THAT(cluster.warnings(job("cat").cpus(4)), ElementsAre(HasSubstr("must then yield")));
  EXPECT_THAT(cluster[cluster.submit(job("cat").cpus(4))], RunsOn("n1"));
  cluster.advance(days{2} + 1h);
  EXPECT_THAT(cluster[cluster.submit(job("cat").cpus(4))], Because("would run into the booking"));
}

TEST(Bookings, NoJobWaitsForAGapThatWeeklyOnesNeverLeave) {
  TestCluster cluster{nodes("n1", 8)};
  std::vector<Window> daily;
  for (std::uint32_t day = 0; day < 7; ++day) {
    Window& booking = daily.emplace_back(booking_of_n1("ben", days{day} + 12h, 2h));
    booking.id = day + 1;
    booking.weekly = true;
  }
  cluster.set_windows(daily);
  EXPECT_THAT(cluster[cluster.submit(job("amy").time(21h))], Because("would run into the booking"));
  EXPECT_THAT(cluster[cluster.submit(job("amy").priority(1).time(23h))], Runs());
}

TEST(Bookings, WhatOthersReserveForAfterwardsDoesNotKeepItsUsersOut) {
  TestCluster cluster{nodes("n1", 8)};
  cluster.set_windows({booking_of_n1("ben", 0h, 3h)});
  cluster.submit(job("amy").tier("urgent").cpus(8).time(1h));
  EXPECT_THAT(cluster[cluster.submit(job("ben"))], Runs());
}

TEST(Tiers, AQueueLendsItsTierToNoOther) {
  TestCluster cluster{nodes("n1", 8) +
                      "[[queues]]\nname = 'all'\n[[queues]]\nname = 'vip'\ntier = 'urgent'\nusers = ['karen']\n"};
  EXPECT_EQ(cluster.run(cluster.submit(job("ben").queue("vip").queue("all"))).tier, "");
}

TEST(Tiers, SpareCapacityIsSplitAndSoIsWhatItYields) {
  TestCluster cluster{nodes("n1", 8)};
  std::vector<JobId> arrays;
  const auto submit_both = [&](const char* tier) {
    cluster.at_once([&] {
      arrays = {cluster.submit(job("amy").tier(tier).array("1-99")),
                cluster.submit(job("ben").tier(tier).array("1-99"))};
    });
    cluster.let_yield();
    EXPECT_EQ(cluster.running(arrays.front()), 4) << tier;
    EXPECT_EQ(cluster.running(arrays.back()), 4) << tier;
  };
  submit_both("spare");
  submit_both("normal");
}

TEST(Preemption, AHigherRankTakesWhatIsBeingFreedAndTheLowestYieldsFirst) {
  TestCluster cluster{nodes("n1", 2) + "[[tiers]]\nname = 'normal'\nyields_by = 'requeue'\n"};
  const auto spare = cluster.submit(job("amy").spare());
  cluster.advance(1h);
  cluster.submit(job("amy"));
  const auto waiting = cluster.submit(job("ben"));
  const auto urgent = cluster.submit(job("cat").tier("urgent"));
  EXPECT_THAT(cluster.yielding(), ElementsAre(Key(spare)));
  cluster.let_yield();
  EXPECT_THAT(cluster[urgent], Runs());
  EXPECT_THAT(cluster[waiting], Is(State::pending));
}

TEST(Queues, AJobThatNamesNoneGoesToOneThatCanRunIt) {
  TestCluster cluster{nodes("c1", 4) + nodes("g1", 4, four_cards) +
                      "[[queues]]\nname = 'cpu'\nnodes = 'c[1]'\n[[queues]]\nname = 'idle'\ntier = 'spare'\n"
                      "[[queues]]\nname = 'gpu'\nnodes = 'g[1-9]'\n"};
  EXPECT_EQ(cluster.run(cluster.submit(job("amy").gpus("1"))).queue, "gpu");
  EXPECT_EQ(cluster.run(cluster.submit(job("amy").cpus(4))).queue, "cpu");
  EXPECT_THAT(cluster[cluster.submit(job("amy"))], Is(State::pending));
  EXPECT_EQ(cluster.run(cluster.submit(job("amy").queue("idle"))).tier, "spare");
}

}  // namespace
}  // namespace allot::test
