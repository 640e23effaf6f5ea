#include <bit>

#include "tests/master/scheduler/properties/seeds.h"
#include "tests/master/scheduler/sleepers.h"

namespace allot::test {
namespace {

// Five nodes of all sizes, of which some are up and partly busy, and one job or array that waits.
class SleepyCluster {
 public:
  explicit SleepyCluster(std::uint64_t seed) : random_(seed), cluster_(site()) {
    cluster_.checking = false;
    put_all_to_sleep(cluster_);
    for (const auto& [name, offer] : std::map{cluster_.offers()}) {
      if (random_.one_in(4)) {
        set_presence(cluster_, name, Presence::joined);
        cluster_.submit(job("bob").cpus(random_.roll(1, 2)).on(("name=" + name).c_str()));
      } else {
        sleepers.push_back(name);
      }
    }
    JobBuilder asked = job("amy");
    do {
      asked = random_job();
    } while (!cluster_.refusal(asked).empty());
    job_ = cluster_.submit(asked);
  }

  [[nodiscard]] std::vector<std::string> wanted() const { return nodes_to_wake(cluster_); }

  // How many of its tasks then run.
  std::uint32_t wake(const std::vector<std::string>& names) {
    cluster_.at_once([&] {
      for (const std::string& name : names) {
        set_presence(cluster_, name, Presence::joined);
      }
    });
    return cluster_.running(job_);
  }

  std::vector<std::string> sleepers;

 private:
  std::string site() {
    std::string text;
    for (int number = 1; number <= 5; ++number) {
      text +=
          nodes(fmt::format("n{}", number), 2 << random_.roll(0, 3),
                fmt::format("memory = '{}G', gpus = {}", 8 << random_.roll(0, 2), with_gpus_ ? random_.roll(0, 4) : 0));
    }
    return text;
  }

  JobBuilder random_job() {
    JobBuilder asked = job("amy").cpus(random_.roll(1, 4));
    if (with_gpus_ && random_.roll(0, 9) > 0) {
      asked.gpus(random_.among({"0.5", "1", "2"}));
    }
    switch (random_.roll(0, 2)) {
      case 0:
        return asked.memory(random_.among({"1G", "6G"})).array(fmt::format("1-{}", random_.roll(1, 12)));
      case 1:
        return asked.nodes(random_.roll(2, 3));
      default:
        return asked.tasks(random_.roll(2, 8));
    }
  }

  SeededRandom random_;
  bool with_gpus_ = random_.one_in(3);
  TestCluster cluster_;
  JobId job_{};
};

// The real scheduler is tried on every smaller set of nodes.
TEST(WakingProperties, TheNodesThatAreWokenWillDoAndNoFewerWould) {
  std::size_t most_woken = 0;
  for_each_seed([&](std::uint64_t round) {
    for (std::uint64_t seed = round * 5; seed < (round + 1) * 5; ++seed) {
      SleepyCluster cluster{seed};
      const std::vector<std::string> sleepers = cluster.sleepers;
      const std::vector<std::string> wanted = cluster.wanted();
      const std::uint32_t with_all = SleepyCluster{seed}.wake(sleepers);
      EXPECT_EQ(cluster.wake(wanted), with_all) << seed;
      most_woken = std::max(most_woken, wanted.size());
      // A job that must wait for running ones too gathers its nodes meanwhile.
      for (unsigned subset = 0; with_all > 0 && subset < 1U << sleepers.size(); ++subset) {
        if (static_cast<std::size_t>(std::popcount(subset)) + 1 != wanted.size()) {
          continue;
        }
        std::vector<std::string> fewer;
        for (std::size_t at = 0; at < sleepers.size(); ++at) {
          if ((subset >> at & 1U) != 0) {
            fewer.push_back(sleepers[at]);
          }
        }
        EXPECT_LT(SleepyCluster{seed}.wake(fewer), with_all) << seed << ": " << testing::PrintToString(fewer);
      }
    }
  });
  EXPECT_GE(most_woken, 3);
}

}  // namespace
}  // namespace allot::test
