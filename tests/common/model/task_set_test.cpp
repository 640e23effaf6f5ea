#include "common/model/task_set.h"

#include <bitset>

#include <gtest/gtest.h>

#include "tests/common/seeded_random.h"

namespace allot {
namespace {

using TaskBits = std::bitset<64>;

// Also checks that the ranges are sorted, not empty, and apart.
TaskBits bits_of(const TaskSet& tasks) {
  TaskBits bits;
  std::uint64_t earliest = 0;
  for (const TaskRange& range : tasks) {
    EXPECT_GT(range.count, 0U);
    EXPECT_GE(range.first, JobId{earliest});
    earliest = std::to_underlying(range.end()) + 1;
    for (std::uint64_t i = 0; i < range.count; ++i) {
      bits.set(std::to_underlying(range.first + i));
    }
  }
  return bits;
}

void change_at_random(SeededRandom& rng, TaskSet& tasks, TaskBits& model) {
  const std::uint32_t first = rng.below(52);
  const std::uint32_t count = rng.below(12);
  const TaskBits range = ((1ULL << count) - 1) << first;
  if (rng.below(2) == 0) {
    tasks.insert({JobId{first}, count});
    model |= range;
  } else {
    tasks.erase({JobId{first}, count});
    model &= ~range;
  }
}

TEST(TaskSet, BehavesAsASetOfNumbers) {
  SeededRandom rng{1};
  TaskSet a;
  TaskSet b;
  TaskBits in_a;
  TaskBits in_b;
  for (int turn = 0; turn < 3000; ++turn) {
    change_at_random(rng, a, in_a);
    change_at_random(rng, b, in_b);
    ASSERT_EQ(bits_of(a), in_a);
    ASSERT_EQ(a.task_count(), in_a.count());
    ASSERT_EQ(bits_of(a | b), in_a | in_b);
    ASSERT_EQ(bits_of(a & b), in_a & in_b);
    ASSERT_EQ(bits_of(a - b), in_a & ~in_b);
    ASSERT_EQ(a.intersects(b), (in_a & in_b).any());
    ASSERT_EQ(bits_of(TaskSet{a} |= b), in_a | in_b);
    ASSERT_EQ(bits_of(TaskSet{a} -= b), in_a & ~in_b);
    ASSERT_EQ((a | b).task_count(), (in_a | in_b).count());
    ASSERT_EQ(a == b, in_a == in_b);
    const std::uint32_t probe = rng.below(64);
    ASSERT_EQ(a.contains(JobId{probe}), in_a[probe]);
  }
}

TEST(TaskSet, ManyRangesComeAndGoInTheMiddle) {
  TaskSet evens;
  TaskSet some_odds;
  for (std::uint64_t half = 1; half <= 200; ++half) {
    evens.insert(JobId{2 * half});
    some_odds.insert(JobId{(2 * half) + 1});
  }
  for (const std::uint64_t from : {0, 20, 300}) {
    const TaskSet odds = some_odds.between(JobId{from}, JobId{from + 60});
    TaskSet changed = evens;
    EXPECT_EQ(changed |= odds, evens | odds);
    EXPECT_EQ(changed.task_count(), evens.task_count() + odds.task_count());
    EXPECT_EQ(changed -= odds, evens);
    EXPECT_EQ(changed.task_count(), evens.task_count());
  }
}

TEST(TaskSet, IsCutAfterSoManyRanges) {
  const TaskSet tasks = TaskSet{{JobId{2}, 3}} | TaskSet{{JobId{10}, 1}} | TaskSet{{JobId{20}, 5}};
  EXPECT_EQ(tasks.cut_after(JobId{3}, 2), JobId{20});
  EXPECT_EQ(tasks.cut_after(JobId{5}, 2), past_every_task);
  EXPECT_EQ(tasks.first_from(JobId{3}), JobId{3});
  EXPECT_EQ(tasks.first_from(JobId{5}), JobId{10});
  EXPECT_EQ(tasks.first_from(JobId{25}), past_every_task);
  EXPECT_EQ(tasks.between(JobId{4}, JobId{21}).task_count(), 3);
}

TEST(TaskSet, ManyRangesComeAndGoAtEitherEnd) {
  constexpr std::uint64_t count = 1000;
  TaskSet evens;
  TaskSet odds;
  for (std::uint64_t left = count; left > 0; --left) {
    evens.insert(JobId{2 * left});
    odds.insert(JobId{(2 * (count - left)) + 1});
  }
  EXPECT_EQ(evens.range_count(), count);
  const TaskSet all{{JobId{1}, 2 * count}};
  EXPECT_EQ(TaskSet{evens} |= odds, all);
  EXPECT_EQ(TaskSet{all} -= odds, evens);
  for (std::uint64_t gone = 0; gone < count; ++gone) {
    ASSERT_EQ(evens.task_count(), count - gone);
    ASSERT_EQ(evens.front(), JobId{2 * (gone + 1)});
    evens.erase(evens.front());
  }
  EXPECT_TRUE(evens.empty());
}

}  // namespace
}  // namespace allot
