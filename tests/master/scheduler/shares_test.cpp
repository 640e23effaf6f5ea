#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

const std::string two_levels = nodes("compute[1-5]", 8) + R"(
[fairshare]
half_life = "28d"
[fairshare.shares]
physics = 50
"physics/amy" = 4
"physics/bob" = 1
biology = 50
"biology/john" = 1
"biology/karen" = 4
)";

std::string without_bob(const std::string& zero_shares) {
  return nodes("compute[1-5]", 8) + "[fairshare]\nhalf_life = '28d'\nzero_shares = '" + zero_shares +
         "'\nshares = { amy = 4500, bob = 0, john = 1000, karen = 4500 }\n";
}

struct Habit {
  const char* user;
  std::int64_t cpus;
  Duration length;
  int arrays = 1;
};

// What each user gets of the cpu time that is used in 28 days, with everyone always waiting.
std::map<std::string, double> month_of(const std::string& site, const std::vector<Habit>& habits) {
  TestCluster cluster{site};
  cluster.checking = false;
  const Time end = cluster.now() + days{28};
  std::map<std::string, double> used;
  double all = 0;
  cluster.on_start = [&](const allot::Run& run) {
    const double seconds = in_seconds(std::min(*run.time_limit, end - run.started));
    used[cluster.job_of(run.job).owner.name] += seconds * static_cast<double>(run.total().cpus.value);
    all += seconds * static_cast<double>(run.total().cpus.value);
  };
  cluster.at_once([&] {
    for (const Habit& habit : habits) {
      for (int i = 0; i < habit.arrays; ++i) {
        cluster.submit(job(habit.user).cpus(habit.cpus).time(habit.length).array("1-100000"));
      }
    }
  });
  cluster.advance(days{28});
  EXPECT_GT(all, 0.9 * 40 * in_seconds(days{28})) << "shares are no excuse for idle nodes";
  for (auto& entry : used) {
    entry.second /= all;
  }
  return used;
}

void expect_40_10_10_40(const std::string& site, const std::vector<Habit>& habits) {
  auto got = month_of(site, habits);
  EXPECT_NEAR(got["amy"], 0.4, 0.01);
  EXPECT_NEAR(got["bob"], 0.1, 0.01);
  EXPECT_NEAR(got["john"], 0.1, 0.01);
  EXPECT_NEAR(got["karen"], 0.4, 0.01);
}

TEST(SharesOverAMonth, HoldWhenOneSubmitsTenTimesAsMany) {
  expect_40_10_10_40(site_file("sharetree"), {{"amy", 1, 5h}, {"bob", 1, 5h, 10}, {"john", 1, 5h}, {"karen", 1, 5h}});
}

TEST(SharesOverAMonth, HoldWhenJobsDifferAHundredfoldInLengthAndEightfoldInWidth) {
  const std::string site = site_file("sharetree");
  expect_40_10_10_40(site, {{"amy", 8, 15min}, {"bob", 8, 25h}, {"john", 1, 25h}, {"karen", 1, 25h}});
  expect_40_10_10_40(site, {{"amy", 8, 25h}, {"bob", 1, 15min}, {"john", 8, 15min}, {"karen", 1, 25h}});
}

TEST(SharesOverAMonth, HoldInATreeOfTwoLevels) {
  expect_40_10_10_40(two_levels, {{"amy", 1, 8h}, {"bob", 8, 8h}, {"john", 1, 20min}, {"karen", 4, 8h}});
  expect_40_10_10_40(two_levels, {{"amy", 4, 3h}, {"bob", 1, 20h}, {"john", 8, 1h}, {"karen", 2, 7h}});
}

TEST(SharesOverAMonth, WhatAnIdleUserLeavesGoesToTheOthersInProportion) {
  const std::vector<Habit> habits{{"amy", 2, 6h}, {"bob", 2, 6h}, {"john", 2, 6h}};
  EXPECT_NEAR(month_of(site_file("sharetree"), habits)["amy"], 4.0 / 6, 0.01);
  EXPECT_NEAR(month_of(two_levels, habits)["john"], 0.5, 0.01);
}

TEST(Shares, OneBurstIsSplitAlthoughNobodyHasUsageAndNoTimePasses) {
  TestCluster cluster{site_file("pheno")};
  JobId amys{};
  JobId bobs{};
  cluster.at_once([&] {
    amys = cluster.submit(job("amy").array("1-100"));
    bobs = cluster.submit(job("bob").array("1-100"));
  });
  EXPECT_EQ(cluster.running(amys), 16);
  EXPECT_EQ(cluster.running(bobs), 16);
}

TEST(Shares, ANewcomerGoesFirstUntilTheTwoAreLevel) {
  TestCluster cluster{site_file("pheno")};
  cluster.checking = false;
  cluster.run_time = [](const allot::Run& /*run*/) { return 10s; };
  const auto amys = cluster.submit(job("amy").array("1-10000"));
  cluster.advance(55s);
  const auto bobs = cluster.submit(job("bob").array("1-10000"));
  cluster.advance(50s);
  EXPECT_EQ(cluster.running(bobs), 32);
  cluster.advance(40s);
  EXPECT_NEAR(cluster.running(amys), 16, 1);
}

TEST(Usage, DecaysAndIsNeitherLostNorDoubledByARestartOrANewTree) {
  TestCluster cluster{site_file("sharetree")};
  const auto ended = cluster.submit(job("amy").cpus(2));
  cluster.submit(job("bob").cpus(4));
  cluster.advance(100s);
  cluster.finish(ended);
  cluster.restart();
  cluster.configure(without_bob("wait"));
  EXPECT_NEAR(cluster.share("amy").cpu_seconds, 200, 0.1);
  EXPECT_NEAR(cluster.share("bob").cpu_seconds, 400, 0.1);
  EXPECT_DOUBLE_EQ(cluster.share("amy").target, 0.45);

  cluster.advance(days{28});
  EXPECT_NEAR(cluster.share("amy").cpu_seconds, 100, 0.1);
  const double bobs = cluster.share("bob").cpu_seconds;
  cluster.restart();
  EXPECT_NEAR(cluster.share("bob").cpu_seconds, bobs, 0.1);
}

TEST(Usage, IsThatOfTheDominantResource) {
  TestCluster cluster{nodes("g", 16, "memory = '64G', gpus = 4")};
  cluster.submit(job("amy").gpus("4"));
  cluster.submit(job("bob").cpus(2).memory("32G"));
  cluster.advance(10s);
  EXPECT_NEAR(cluster.share("amy").cpu_seconds, 160, 0.1);
  EXPECT_NEAR(cluster.share("bob").cpu_seconds, 80, 0.1);
}

TEST(ZeroShares, WaitEvenOnAnIdleClusterUntilThereAreSomeAgain) {
  TestCluster cluster{without_bob("wait")};
  const auto bobs = cluster.submit(job("bob").account("amy"));
  cluster.advance(days{30});
  EXPECT_THAT(cluster[bobs], WaitsFor(Obstacle::no_shares));
  cluster.configure(site_file("sharetree"));
  EXPECT_THAT(cluster[bobs], Runs());
}

TEST(ZeroShares, MayUseWhatIsIdle) {
  TestCluster cluster{without_bob("idle")};
  const auto bobs = cluster.submit(job("bob").cpus(8).time(1h).array("1-100"));
  EXPECT_EQ(cluster.running(bobs), 5);
  cluster.submit(job("amy").cpus(8).time(1h).array("1-150"));
  cluster.advance(20h);
  EXPECT_EQ(cluster.running(bobs), 0);
}

TEST(Tree, GroupsAccountsAndUnlistedUsersFindTheirLeaves) {
  TestCluster cluster{nodes("n1", 8) + R"(
[fairshare.shares]
physics = 60
"physics/amy" = 2
"physics/@students" = 1
teaching = 20
"teaching/*" = 1
)"};
  cluster.submit(job("bob").group("students"));
  cluster.submit(job("amy").account("teaching"));
  cluster.submit(job("john"));
  cluster.advance(10s);
  EXPECT_DOUBLE_EQ(cluster.share("physics/bob").target, 0.2);
  EXPECT_DOUBLE_EQ(cluster.share("john").target, 0.2);
  EXPECT_EQ(cluster.share("teaching/amy").running, 1);
  EXPECT_EQ(cluster.share("physics/amy").usage, 0);
  EXPECT_THAT(cluster.refusal(job("john").account("physics")), HasSubstr("john is not in project physics"));
  EXPECT_THAT(cluster.warnings(job("amy").account("phisics")), ElementsAre(HasSubstr("did you mean 'physics'?")));

  cluster.finish(JobId{1});
  cluster.restart();
  EXPECT_NEAR(cluster.share("physics/bob").cpu_seconds, 10, 0.1);
}

TEST(Forecast, OnAnEmptyClusterGivesEveryoneListedTheirTargetAndAPasserByNone) {
  TestCluster cluster{site_file("sharetree")};
  cluster.submit(job("root").time(10s));
  cluster.advance(1min);
  EXPECT_EQ(cluster.share("root").target, 0);
  const ShareView amy = cluster.scheduler().forecast(parse_site(without_bob("wait")).value(), cluster.now()).front();
  EXPECT_DOUBLE_EQ(amy.target, 0.45);
  EXPECT_NEAR(amy.would_get.value(), 0.45, 1e-9);
  EXPECT_LT(amy.reaches_target_in.value(), 1min);
}

TEST(Forecast, SaysWhatEachWouldGetAndWhenAsTheSchedulerThenDoes) {
  TestCluster cluster{site_file("sharetree")};
  cluster.checking = false;
  cluster.submit(job("bob").cpus(4).time(2h).array("1-100000"));
  cluster.advance(days{2});
  for (const char* user : {"amy", "john", "karen"}) {
    cluster.submit(job(user).cpus(4).time(2h).array("1-100000"));
  }
  const Site next = parse_site(without_bob("wait")).value();
  const auto forecast = cluster.scheduler().forecast(next, cluster.now());
  ASSERT_EQ(forecast.size(), 4);
  EXPECT_NEAR(forecast[0].would_get.value(), 0.45, 1e-9);
  EXPECT_EQ(forecast[1].would_get, 0);
  EXPECT_THAT(cluster.scheduler().stranded_under(next).first, ElementsAre(testing::Field(&Stranded::user, "bob")));

  cluster.configure(without_bob("wait"));
  const Duration promised = forecast[0].reaches_target_in.value();
  cluster.advance(promised / 2);
  EXPECT_LT(cluster.share("amy").usage, 0.435);
  cluster.advance(promised / 2);
  EXPECT_NEAR(cluster.share("amy").usage, 0.44, 0.003);
}

}  // namespace
}  // namespace allot::test
