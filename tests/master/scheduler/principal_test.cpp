#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

const std::string one_run_each = nodes("n1", 8) + "[[queues]]\nname = 'main'\nmax_running_per_user = 1\n";

JobBuilder job_of_amy_named(const std::string& name) {
  JobBuilder builder = job("amy");
  builder.owner.name = name;
  return builder;
}

std::vector<std::string> users_with_usage(const TestCluster& cluster) {
  std::vector<std::string> names;
  for (const ShareView& share : cluster.scheduler().shares(cluster.now())) {
    if (share.is_user && share.cpu_seconds > 0) {
      names.push_back(share.name);
    }
  }
  return names;
}

TEST(Principal, ANewNameKeepsTheLimitsAndTheUsage) {
  TestCluster cluster{one_run_each};
  cluster.submit(job("amy").time(1h));
  cluster.advance(2h);
  const auto before = cluster.submit(job("amy"));
  cluster.advance(1min);
  const double used = cluster.share("amy").cpu_seconds;

  const auto after = cluster.submit(job_of_amy_named("asmith"));
  for (int restarts = 0; restarts < 2; ++restarts, cluster.restart()) {
    EXPECT_THAT(cluster[after], WaitsFor(Obstacle::queue_limit));
    EXPECT_THAT(users_with_usage(cluster), ElementsAre("asmith"));
    EXPECT_NEAR(cluster.share("asmith").cpu_seconds, used, 1);
  }
  cluster.finish(before);
  EXPECT_THAT(cluster[after], Runs());
}

TEST(Principal, AnAccountDatabaseThatGivesNoAnswerChangesNothing) {
  TestCluster cluster{one_run_each};
  cluster.submit(job("amy"));
  const auto nameless = cluster.submit(job_of_amy_named(fmt::format("{}", job("amy").owner.uid)));
  cluster.advance(1h);
  EXPECT_THAT(cluster[nameless], WaitsFor(Obstacle::queue_limit));
  EXPECT_THAT(users_with_usage(cluster), ElementsAre("amy"));
}

TEST(Principal, ALoginThatIsMadeAgainKeepsItsUsage) {
  TestCluster cluster{one_run_each};
  cluster.submit(job("amy").time(1h));
  cluster.advance(2h);
  const double used = cluster.share("amy").cpu_seconds;
  JobBuilder again = job("amy");
  again.owner.uid = Uid{7};
  cluster.submit(again);
  EXPECT_NEAR(cluster.share("amy").cpu_seconds, used, 1);
}

TEST(Principal, TwoUidsWithJobsAreTwoUsersWhateverTheirNames) {
  TestCluster cluster{one_run_each};
  cluster.submit(job("amy"));
  cluster.advance(1min);
  JobBuilder other = job("amy");
  other.owner.uid = Uid{7};
  EXPECT_THAT(cluster[cluster.submit(other)], Runs());
  cluster.advance(1h);
  for (int restarts = 0; restarts < 2; ++restarts, cluster.restart()) {
    EXPECT_THAT(users_with_usage(cluster), testing::UnorderedElementsAre("amy", "amy (former)"));
    EXPECT_GT(cluster.share("amy (former)").cpu_seconds, cluster.share("amy").cpu_seconds);
  }
}

}  // namespace
}  // namespace allot::test
