#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

const Outcome out_of_memory{.ending = Ending::out_of_memory, .signal = 9};
const Outcome out_of_time{.ending = Ending::time_limit, .signal = 15};

std::int64_t gigabytes_of(const Run& run) { return run.total().memory.value / 1024; }

void fail_and_await_retry(TestCluster& cluster, JobId task, const Outcome& outcome) {
  cluster.finish(task, outcome);
  cluster.restart();
  cluster.advance(1min);
}

TEST(Retries, MemoryDoublesUntilNoNodeHasMore) {
  TestCluster cluster{nodes("n1", 8)};
  const auto id = cluster.submit(job("amy").memory("5G").retries(9));
  for (const std::int64_t expected : {10, 20, 30, 30}) {
    fail_and_await_retry(cluster, id, out_of_memory);
    EXPECT_EQ(gigabytes_of(cluster.run(id)), expected);
  }
}

TEST(Retries, TheSitesDefaultMemoryDoublesToo) {
  TestCluster cluster{"default_memory_per_cpu = '1G'\n" + nodes("n1", 8)};
  const auto id = cluster.submit(job("amy").cpus(2).retries(1));
  fail_and_await_retry(cluster, id, out_of_memory);
  EXPECT_EQ(gigabytes_of(cluster.run(id)), 4);
}

TEST(Retries, TimeDoublesUpToTheQueuesLimitAndOtherFailuresKeepIt) {
  TestCluster cluster{nodes("n1", 8) + "[[queues]]\nname = 'q'\ndefault_time = '1h'\nmax_time = '3h'\n"};
  const auto id = cluster.submit(job("amy").retries(9));
  fail_and_await_retry(cluster, id, out_of_time);
  EXPECT_EQ(cluster.run(id).time_limit, 2h);
  fail_and_await_retry(cluster, id, failure);
  EXPECT_EQ(cluster.run(id).time_limit, 2h);
  fail_and_await_retry(cluster, id, out_of_time);
  EXPECT_EQ(cluster.run(id).time_limit, 3h);
}

TEST(Retries, OnlyTheTaskThatRanOutGetsMore) {
  TestCluster cluster{nodes("n1", 2)};
  const auto array = cluster.submit(job("amy").memory("2G").retries(1).array("0-5"));
  cluster.finish(array, out_of_memory);
  EXPECT_EQ(gigabytes_of(cluster.run(array + 2)), 2);
  cluster.advance(1min);
  cluster.at_once([&] {
    cluster.finish(array + 1);
    cluster.finish(array + 2);
  });
  EXPECT_EQ(gigabytes_of(cluster.run(array)), 4);
  EXPECT_EQ(gigabytes_of(cluster.run(array + 3)), 2);
}

}  // namespace
}  // namespace allot::test
