#include <map>
#include <random>

#include "master/scheduler/nodes/flat_map.h"
#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

constexpr std::uint32_t scattered_tasks = 600;

TaskSet every_nth_task(JobId array, std::uint32_t step) {
  TaskSet tasks;
  for (std::uint32_t offset = 1; offset < scattered_tasks; offset += step) {
    tasks.insert(array + offset);
  }
  return tasks;
}

// Ends runs in any order, a fifth of them as failures, and now and then restarts the scheduler.
void run_out_at_random(TestCluster& cluster, std::mt19937& random) {
  while (!cluster.runs().empty() && !testing::Test::HasFailure()) {
    const JobId task = std::next(cluster.runs().begin(), static_cast<int>(random() % cluster.runs().size()))->first;
    cluster.finish(task, random() % 5 == 0 ? failure : success);
    if (random() % 60 == 0) {
      cluster.restart();
    }
    if (cluster.runs().empty()) {
      cluster.advance(1s);  // for the retries
    }
  }
}

TEST(ScatteredArray, IsSavedInSmallSlicesThatGoWithIt) {
  TestCluster cluster{nodes("n1", 8)};
  cluster.on_save = [](const Progress& slice) {
    EXPECT_LE(slice.waiting.range_count() + slice.held.range_count() + slice.reruns.size(), 64);
  };
  const JobId array = cluster.submit(job("amy").array("1-600").held().retries(1));
  cluster.release(array, every_nth_task(array, 2));
  cluster.cancel(array, every_nth_task(array, 7));
  EXPECT_GT(cluster.slices_saved(), 4);

  std::mt19937 random(scattered_tasks);
  run_out_at_random(cluster, random);
  cluster.release(array);
  run_out_at_random(cluster, random);
  EXPECT_EQ(cluster.slices_saved(), 0);
}

TEST(ScatteredArray, EachTaskFollowsItsCounterpartAcrossRestarts) {
  TestCluster cluster{nodes("n1", 8)};
  const JobId gate = cluster.submit(job("bob").held());
  const JobId first = cluster.submit(job("amy").array("1-600").held());
  cluster.release(first, every_nth_task(first, 2));
  const JobId second = cluster.submit(job("bob").array("1-600").after(After::same_task, first).after(After::end, gate));
  const JobId last = cluster.submit(job("john").after(After::end, first).after(After::failure, second));
  cluster.on_start = [&](const allot::Run& run) {
    if (run.job == second) {
      EXPECT_THAT(cluster[first + (run.id.task - second)], Is(State::completed));
      EXPECT_FALSE(cluster.scheduler().tally(gate));
    } else if (run.job == last) {
      EXPECT_FALSE(cluster.scheduler().tally(second));
    }
  };
  std::mt19937 random(scattered_tasks);
  run_out_at_random(cluster, random);
  EXPECT_GT(cluster.slices_saved(), 10);
  cluster.cancel(gate);
  run_out_at_random(cluster, random);
  cluster.release(first);
  run_out_at_random(cluster, random);

  EXPECT_EQ(cluster.slices_saved(), 0);
  EXPECT_FALSE(cluster[last].state == State::cancelled);
  for (std::uint32_t offset = 0; offset < scattered_tasks; ++offset) {
    EXPECT_EQ(cluster[first + offset].state == State::failed, cluster[second + offset].state == State::cancelled);
  }
}

TEST(ScatteredArray, ADependencyOnSomeTasksMindsOnlyThose) {
  TestCluster cluster{nodes("n1", 16)};
  const JobId array = cluster.submit(job("amy").array("1-8"));
  const auto after_tasks = [&](const char* indices) {
    JobBuilder builder = job("bob").after(After::success, array);
    builder.request.dependencies[0].any_of[0].job.indices = parse_array(indices)->indices;
    return cluster.submit(builder);
  };
  const JobId on_odd = after_tasks("1-7:2");
  const JobId on_even = after_tasks("2-8:2");

  cluster.finish(array + 1, failure);
  EXPECT_THAT(cluster[on_even], Is(State::cancelled));
  for (const int offset : {6, 0, 4}) {
    cluster.finish(array + offset);
    EXPECT_THAT(cluster[on_odd], WaitsFor(Obstacle::dependency));
  }
  cluster.finish(array + 2);
  EXPECT_THAT(cluster[on_odd], Runs());
}

TEST(FlatMap, BehavesAsAMap) {
  std::mt19937 random(scattered_tasks);
  scheduling::FlatMap<unsigned, int> flat;
  std::map<unsigned, int> model;
  for (int turn = 0; turn < 20'000; ++turn) {
    // It grows, and then shrinks to nothing.
    const unsigned key = random() % 1000;
    if (model.erase(key) > 0) {
      flat.erase(key);
    } else if (turn < 8000) {
      flat.insert(key, model[key] = turn);
    }
    const auto expected = model.lower_bound(key / 2);
    const auto found = flat.lower_bound(key / 2);
    ASSERT_EQ(found == flat.end() ? -1 : found->value, expected == model.end() ? -1 : expected->second);
    ASSERT_EQ(flat.size(), model.size());
    if (turn % 500 == 0) {
      ASSERT_TRUE(std::ranges::equal(flat, model, [](const auto& a, const auto& b) { return a.key == b.first; }));
    }
  }
}

}  // namespace
}  // namespace allot::test
