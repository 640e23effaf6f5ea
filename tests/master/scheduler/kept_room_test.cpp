#include "tests/master/scheduler/test_cluster.h"

// What is kept from jobs on a node that is open to them: room for free cards, and amounts that are booked.
namespace allot::test {
namespace {

const std::string workstations = nodes("g[1-2]", 16, "memory = '128G', gpus = 4");
const std::string one_workstation = nodes("g1", 16, "memory = '128G', gpus = 4");

TEST(RoomForCards, JobsWithoutGpusLeaveCpusForEachFreeCard) {
  TestCluster cluster{one_workstation};
  const JobId flood = cluster.submit(job("amy").array("1-100"));
  EXPECT_EQ(cluster.running(flood), 8);
  EXPECT_THAT(cluster.why(flood + 8).details, Contains(HasSubstr("for jobs with GPUs (g1)")));

  EXPECT_EQ(cluster.running(cluster.submit(job("bob").cpus(2).memory("16G").gpus("1").array("1-3"))), 3);
  EXPECT_EQ(cluster.running(flood), 8);
  cluster.submit(job("bob").gpus("1"));
  EXPECT_EQ(cluster.running(flood), 9);
}

TEST(RoomForCards, WhatSpareJobsHoldCountsAsFree) {
  TestCluster cluster{one_workstation};
  cluster.submit(job("cat").cpus(8).spare());
  EXPECT_EQ(cluster.running(cluster.submit(job("amy").array("1-100"))), 8);
  EXPECT_THAT(cluster.yielding(), IsEmpty());

  TestCluster other{one_workstation};
  other.submit(job("cat").gpus("4").spare());
  EXPECT_EQ(other.running(other.submit(job("amy").array("1-100"))), 8);
  EXPECT_THAT(other.yielding(), IsEmpty());
}

TEST(RoomForCards, AJobThatWaitsForCpusDoesNotReserveIt) {
  TestCluster cluster{one_workstation};
  cluster.submit(job("amy").array("1-100"));
  EXPECT_EQ(cluster.running(cluster.submit(job("amy").cpus(2).gpus("1").array("1-4"))), 4);
}

TEST(RoomForCards, JobsWithGpusThatTakeMoreDoNotStarveOneWithout) {
  TestCluster cluster{one_workstation};
  cluster.submit(job("bob").cpus(8).gpus("1").time(1h));
  const JobId plain = cluster.submit(job("amy").cpus(8).time(1h));
  cluster.submit(job("bob").cpus(8).gpus("1").time(2h).array("1-9"));
  EXPECT_EQ(cluster.why(plain).expected_start, day_one + 1h);
  cluster.advance(1h);
  EXPECT_THAT(cluster[plain], Runs());
}

TEST(RoomForCards, AndMemory) {
  TestCluster cluster{one_workstation};
  EXPECT_EQ(cluster.running(cluster.submit(job("amy").memory("32G").array("1-4"))), 2);
}

TEST(RoomForCards, ALargeNodeWithOneCardKeepsLittle) {
  TestCluster cluster{nodes("g1", 64, "memory = '512G', gpus = 1")};
  EXPECT_EQ(cluster.running(cluster.submit(job("amy").memory("8G").array("1-100"))), 60);
}

TEST(RoomForCards, IsNotLeftBySpareJobsWholeNodesOrWhatWouldFitNowhereElse) {
  for (const JobBuilder& exempt : {job("amy").cpus(16).spare(), job("amy").whole_nodes(), job("amy").cpus(12)}) {
    TestCluster cluster{one_workstation};
    EXPECT_THAT(cluster[cluster.submit(exempt)], Runs());
  }
  TestCluster cluster{one_workstation + nodes("n1", 12)};
  EXPECT_THAT(cluster[cluster.submit(job("amy").cpus(12))], RunsOn("n1"));
  const JobId second = cluster.submit(job("amy").cpus(12));
  EXPECT_THAT(cluster[second], WaitsFor(Obstacle::resources));

  cluster.update("n1", [](NodeOffer& offer) { offer.connected = false; });
  cluster.restart();
  EXPECT_THAT(cluster[second], Is(State::pending));
  cluster.advance(1min);
  EXPECT_THAT(cluster[second], RunsOn("g1"));
}

Window for_amy(Resources amount, Duration from, std::uint32_t id = 1) {
  return {.id = id,
          .start = day_one + from,
          .end = day_one + from + 2h,
          .name = fmt::format("demo{}", id),
          .users = {"amy"},
          .amount = amount};
}

Window booked(TestCluster& cluster, const Window& wanted) {
  Window booking = cluster.scheduler().place_booking(wanted).value();
  cluster.set_windows({booking});
  return booking;
}

TEST(BookedAmount, OnTheFullestNodeKeepsNoJobFromTheOthers) {
  TestCluster cluster{nodes("n[1-2]", 8)};
  booked(cluster, for_amy({.cpus = Cpus{4}}, 0h));
  EXPECT_EQ(cluster.running(cluster.submit(job("bob").array("1-14"))), 12);
}

TEST(BookedAmount, IsKeptFromOtherPeoplesJobsThatWouldRunIntoIt) {
  TestCluster cluster{one_workstation};
  booked(cluster, for_amy({.gpus = one_gpu * 2}, 1h));
  const JobId brief = cluster.submit(job("cat").gpus("1").time(1h));
  const JobId lengthy = cluster.submit(job("bob").gpus("1").time(5h).array("1-4"));
  EXPECT_THAT(cluster[brief], Runs());
  EXPECT_EQ(cluster.running(lengthy), 2);
  EXPECT_THAT(cluster[lengthy + 2], Because("would run into the booking demo1"));

  cluster.advance(1h);
  cluster.restart();
  EXPECT_EQ(cluster.running(lengthy), 2);
  EXPECT_THAT(cluster[cluster.submit(job("amy").gpus("2").cpus(8).memory("64G").time(1h))], Runs());
  cluster.advance(2h);
  EXPECT_EQ(cluster.running(lengthy), 4);
}

TEST(BookedAmount, WhatItsUsersHoldIsNotKeptTwice) {
  TestCluster cluster{nodes("n1", 8)};
  booked(cluster, for_amy({.cpus = {4}}, 0h));
  cluster.submit(job("amy").cpus(3));
  EXPECT_EQ(cluster.running(cluster.submit(job("bob").time(1h).array("1-8"))), 4);
  const JobId spare = cluster.submit(job("cat").spare());
  EXPECT_THAT(cluster[spare], Runs());
  cluster.submit(job("amy"));
  EXPECT_THAT(cluster.yielding(), ElementsAre(testing::Key(spare)));
}

TEST(BookedAmount, GoesWhereNoRunIsInTheWayAndOtherwiseSendsTheYoungestAway) {
  TestCluster cluster{workstations};
  cluster.submit(job("bob").gpus("2").on("name = g1"));
  cluster.advance(1min);
  const JobId youngest = cluster.submit(job("bob").gpus("1").on("name = g1"));

  const Window small = booked(cluster, for_amy({.gpus = one_gpu * 2}, 1h));
  EXPECT_THAT(small.nodes, ElementsAre("g2"));
  EXPECT_THAT(cluster.scheduler().runs_in_the_way(small), IsEmpty());

  const Window large = booked(cluster, for_amy({.gpus = one_gpu * 6}, 1h));
  EXPECT_THAT(large.nodes, ElementsAre("g1", "g2"));
  EXPECT_THAT(cluster.scheduler().runs_in_the_way(large), ElementsAre(youngest));
}

TEST(BookedAmount, AUserOfOneBookingCountsOnceBesideAnother) {
  TestCluster cluster{one_workstation};
  Window his = for_amy({.gpus = one_gpu}, 0h);
  his.users = {"bob"};
  his = booked(cluster, his);
  cluster.submit(job("bob").gpus("1"));
  const Window hers = cluster.scheduler().place_booking(for_amy({.gpus = one_gpu}, 0h, 2)).value();
  cluster.set_windows({his, hers});

  EXPECT_THAT(cluster[cluster.submit(job("cat").gpus("2").time(1h))], Runs());
  EXPECT_THAT(cluster[cluster.submit(job("cat").gpus("1").time(1h))], Is(State::pending));
  EXPECT_THAT(cluster.scheduler().runs_in_the_way(hers), IsEmpty());
}

TEST(BookedAmount, AnotherWeeksBookingSendsNobodyAwayToday) {
  TestCluster cluster{one_workstation};
  cluster.submit(job("bob").gpus("2"));
  booked(cluster, for_amy({.gpus = one_gpu * 2}, days{7}));
  Window weekly = for_amy({.gpus = one_gpu * 2}, 0h, 2);
  weekly.weekly = true;
  EXPECT_THAT(cluster.scheduler().runs_in_the_way(cluster.scheduler().place_booking(weekly).value()), IsEmpty());
}

TEST(BookedAmount, APartOfACardIsInTheWayOfAllOfIt) {
  TestCluster cluster{one_workstation};
  const JobId parts = cluster.submit(job("bob").gpus("0.6").array("1-3"));
  EXPECT_THAT(cluster.scheduler().runs_in_the_way(booked(cluster, for_amy({.gpus = one_gpu * 2}, 0h))),
              ElementsAre(parts + 2));
}

TEST(RoomForCards, IsNotKeptFromOwnersOrFromThoseWhoBookedTheNode) {
  TestCluster owned{workstations + "[[nodes]]\nnames = 'g2'\nowners = ['karen']\n"};
  EXPECT_EQ(owned.running(owned.submit(job("karen").array("1-100"))), 8 + 16);

  TestCluster cluster{workstations};
  Window booking = for_amy({}, 1h);
  booking.nodes = {"g2"};
  cluster.set_windows({booking});
  const JobId flood = cluster.submit(job("amy").time(9h).array("1-100"));
  EXPECT_EQ(cluster.running(flood), 8 + 8);
  cluster.advance(1h);
  EXPECT_EQ(cluster.running(flood), 8 + 16);
}

TEST(BookedAmount, IsNeverBookedTwiceNorOnOwnedNodes) {
  TestCluster cluster{workstations + "[[nodes]]\nnames = 'g2'\nowners = ['karen']\n"};
  booked(cluster, for_amy({.gpus = one_gpu * 3}, 1h));
  EXPECT_THAT(cluster.scheduler().place_booking(for_amy({.gpus = one_gpu * 2}, 2h, 2)).error().cause,
              HasSubstr("only 1 of the 2 GPUs"));
  EXPECT_TRUE(cluster.scheduler().place_booking(for_amy({.gpus = one_gpu * 4}, 3h, 2)));
}

}  // namespace
}  // namespace allot::test
