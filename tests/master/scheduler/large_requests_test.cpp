#include <algorithm>
#include <random>

#include "master/scheduler/nodes/trait_index.h"
#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

std::vector<JobId> held_jobs(TestCluster& cluster, std::size_t count) {
  std::vector<JobId> jobs;
  while (jobs.size() < count) {
    jobs.push_back(cluster.submit(job("amy").held()));
  }
  return jobs;
}

JobBuilder after_all(After kind, const std::vector<JobId>& jobs) {
  JobBuilder builder = job("bob");
  for (const JobId other : jobs) {
    builder.after(kind, other);
  }
  return builder;
}

TEST(AfterManyJobs, IsKeptAsAFewDependenciesAndMetByTheLastInAnyOrder) {
  TestCluster cluster{nodes("n1", 8)};
  std::vector<JobId> jobs = held_jobs(cluster, 150);
  const JobId last = cluster.submit(after_all(After::success, jobs));
  EXPECT_LE(cluster.active().at(last).dependencies.size(), 5);

  std::mt19937 random(jobs.size());
  std::ranges::shuffle(jobs, random);
  for (const JobId other : jobs) {
    ASSERT_THAT(cluster[last], WaitsFor(Obstacle::dependency));
    cluster.release(other);
    cluster.finish(other);
    if (random() % 10 == 0) {
      cluster.restart();
    }
  }
  EXPECT_THAT(cluster[last], Runs());
}

TEST(AfterManyJobs, TheFailureOfAnyOneCancelsAtOnceAndThatOfANeighbourDoesNot) {
  for (const bool restarts : {false, true}) {
    TestCluster cluster{nodes("n1", 8)};
    std::vector<JobId> jobs = held_jobs(cluster, 150);
    const JobId neighbour = jobs[70];
    std::erase(jobs, neighbour);
    const JobId needs_success = cluster.submit(after_all(After::success, jobs));
    const JobId needs_end = cluster.submit(after_all(After::end, jobs));
    if (restarts) {
      cluster.restart();
    }

    cluster.cancel(neighbour);
    ASSERT_THAT(cluster[needs_success], WaitsFor(Obstacle::dependency));
    cluster.cancel(jobs[71]);
    EXPECT_THAT(cluster[needs_success], AllOf(Is(State::cancelled), Because(fmt::format("job {} did not", jobs[71]))));
    EXPECT_THAT(cluster[cluster.submit(after_all(After::success, jobs))], Is(State::cancelled));

    for (const JobId other : jobs) {
      ASSERT_THAT(cluster[needs_end], WaitsFor(Obstacle::dependency));
      cluster.cancel(other);
    }
    EXPECT_THAT(cluster[needs_end], Runs());
  }
}

TEST(AfterManyJobs, AFailureThatComesWithTheLastSuccessIsNotMissed) {
  TestCluster cluster{nodes("n1", 8)};
  std::vector<JobId> jobs = held_jobs(cluster, 6);
  const JobId gate = cluster.submit(job("amy"));
  jobs.push_back(cluster.submit(job("amy").after(After::failure, gate)));
  jobs.push_back(gate);
  const JobId last = cluster.submit(after_all(After::success, jobs));
  for (std::size_t i = 0; i < 6; ++i) {
    cluster.release(jobs[i]);
    cluster.finish(jobs[i]);
  }

  cluster.finish(gate);
  EXPECT_THAT(cluster[last], Is(State::cancelled));
}

TEST(TraitIndex, FindsTheNodesThatASelectorMatches) {
  const std::vector<Traits> all{
      {{"AVX2", "ib"}, {{"name", "n1"}, {"memory", "2048M"}, {"Model", "EPYC_7742"}, {"model", "other"}}},
      {{"avx2"}, {{"name", "n01"}, {"memory", "2G"}, {"os", "4.10"}}},
      {{}, {{"name", "N2"}, {"memory", "64322M"}, {"os", "4.9"}, {"model", "epyc_7302"}}},
      {{"ib"}, {{"name", "g1"}, {"os", ""}}},
  };
  scheduling::TraitIndex index;
  for (std::uint32_t node = 0; node < all.size(); ++node) {
    index.add(node, all[node]);
  }
  for (const char* text : {"",
                           "avx2",
                           "!IB",
                           "none",
                           "name==n1",
                           "name!=n2",
                           "name==n*",
                           "name>n1",
                           "memory==2g",
                           "memory>=4096",
                           "memory!=2G",
                           "os<4.10",
                           "os==\"\"",
                           "model==epyc_7742",
                           "model==other",
                           "model!=epyc*",
                           "lacking!=1",
                           "lacking==1",
                           "ib & !(name==g1 | memory>1T)",
                           "avx2 & ib | name==n2"}) {
    const Selector selector = Selector::parse(text).value();
    for (std::uint32_t node = 0; node < all.size(); ++node) {
      EXPECT_EQ(index.matching(selector).contains(node), selector.matches(all[node])) << text << " on " << node;
    }
  }
}

TEST(LongSelector, MayListManyNamesButNotCompareEachWithEveryNode) {
  TestCluster cluster{""};
  cluster.configure("[[nodes]]\nnames = 'n[1-1000]'\n");
  std::string names = "name==n1";
  std::string patterns = "name==n1*";
  for (int number = 2; number <= 1000; ++number) {
    names += fmt::format("|name==n{}", number);
    patterns += fmt::format("|name==n{}*", number);
  }

  EXPECT_EQ(cluster.refusal(job("amy").on(names.c_str())), "");
  EXPECT_THAT(cluster.refusal(job("amy").on(patterns.c_str())), HasSubstr("the limit is 400000"));
}

TEST(AccountNames, OnlySoManyAreKeptAndUsageUnderTheRestStillCounts) {
  const std::string site =
      nodes("n1", 1) + "[fairshare]\nhalf_life = '0s'\n[fairshare.shares]\n'art/amy' = 1\n'ml/amy' = 1\n";
  TestCluster cluster{site};
  const auto run_under = [&](const std::string& account) {
    cluster.submit(job("amy").account(account.c_str()).time(10s));
    cluster.advance(10s);
  };
  for (int number = 0; number < 150; ++number) {
    run_under(fmt::format("made-up-{}", number));
  }
  run_under("ML");
  run_under("mL");
  cluster.restart();

  EXPECT_LE(cluster.usage_records_saved(), 102);
  EXPECT_NEAR(cluster.share("art/amy").cpu_seconds, 1500, 1);
  EXPECT_NEAR(cluster.share("ml/amy").cpu_seconds, 20, 1);
}

TEST(StrandedJobs, AreAllCountedButNotAllNamed) {
  TestCluster cluster{nodes("n1", 8)};
  cluster.checking = false;
  cluster.at_once([&] {
    for (int i = 0; i < 3000; ++i) {
      cluster.submit(job("amy").cpus(8).held());
    }
  });
  const auto stranded = cluster.scheduler().stranded_under(
      parse_site(nodes("n1", 8) + "[[queues]]\nname = 'small'\nmax_cpus_per_user = 1\n").value());

  EXPECT_GT(stranded.more, 0);
  EXPECT_EQ(stranded.first.size() + stranded.more, 3000);
}

}  // namespace
}  // namespace allot::test
