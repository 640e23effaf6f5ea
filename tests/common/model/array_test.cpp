#include "common/model/array.h"

#include <set>

#include "common/model/job.h"
#include "common/model/validate.h"
#include "tests/common/results.h"
#include "tests/common/seeded_random.h"

namespace allot {
namespace {

std::string array_text(std::string_view text) { return must(parse_array(text)).indices.text(); }

std::vector<std::uint32_t> listed(const Indices& indices) {
  std::vector<std::uint32_t> all(indices.count());
  for (std::uint32_t position = 0; position < all.size(); ++position) {
    all[position] = indices.at(position);
  }
  return all;
}

Indices random_indices(SeededRandom& rng, std::set<std::uint32_t>& model) {
  std::vector<Stride> strides(1 + rng.below(5));
  for (Stride& stride : strides) {
    stride.first = rng.below(60);
    stride.last = stride.first + rng.below(25);
    stride.step = 1 + rng.below(5);
    for (std::uint32_t index = stride.first; index <= stride.last; index += stride.step) {
      model.insert(index);
    }
  }
  return must(Indices::from(strides));
}

TEST(Array, IsSortedAndMerged) {
  EXPECT_EQ(array_text("20, 1-10:2"), "1-9:2,20");
  EXPECT_EQ(array_text("1-5,3-8,9"), "1-9");
  EXPECT_EQ(array_text("1-9:2,2-10:2"), "1-10");
  EXPECT_EQ(array_text("1,5"), "1,5");
  EXPECT_EQ(array_text("7,7"), "7");
  EXPECT_EQ(array_text("4294967290-4294967295:4"), "4294967290-4294967294:4");
  EXPECT_EQ(array_text("1-10000000,1-10000000,5"), "1-10000000");
}

TEST(Array, TakesALimit) {
  EXPECT_EQ(must(parse_array("1-100%4")).limit, 4U);
  EXPECT_EQ(must(parse_array("1-100%0")).limit, std::nullopt);
  EXPECT_THAT(parse_array("1-100%"), IsRefusedWith("limit"));
}

TEST(Array, RefusesWhatIsMalformedOrTooLarge) {
  EXPECT_THAT(parse_array(""), IsRefusedWith("at least one"));
  EXPECT_THAT(parse_array("9-1"), IsRefusedWith("write 1-9"));
  EXPECT_THAT(parse_array("1-9:0"), IsRefusedWith("step"));
  EXPECT_THAT(parse_array("1,,2"), IsRefusedWith("not an index"));
  EXPECT_THAT(parse_array("-1"), IsRefusedWith("'-1'"));
  EXPECT_THAT(parse_array("0-10000000"), IsRefusedWith("10000000 tasks"));
  EXPECT_THAT(parse_array("0-4294967295"), IsRefusedWith("10000000 tasks"));
  EXPECT_THAT(parse_array("0-9000000:7,0-9000000:11"), IsRefusedWith("separate ranges"));
}

TEST(Indices, HoldExactlyWhatWasListed) {
  SeededRandom rng{2};
  for (int turn = 0; turn < 1000; ++turn) {
    std::set<std::uint32_t> model;
    const Indices indices = random_indices(rng, model);
    ASSERT_EQ(listed(indices), std::vector(model.begin(), model.end()));
    ASSERT_EQ(listed(must(parse_array(indices.text())).indices), listed(indices));
    const std::uint32_t probe = rng.below(90);
    const auto position = indices.position_of(probe);
    ASSERT_EQ(position.has_value(), model.contains(probe));
    ASSERT_TRUE(!position || indices.at(*position) == probe);
  }
}

TEST(Indices, MapToTasksAndBack) {
  SeededRandom rng{3};
  const JobId array{100};
  for (int turn = 0; turn < 1000; ++turn) {
    std::set<std::uint32_t> mine;
    std::set<std::uint32_t> wanted;
    const Indices indices = random_indices(rng, mine);
    const TaskSet tasks = indices.tasks_with(random_indices(rng, wanted), array);
    std::erase_if(wanted, [&](std::uint32_t index) { return !mine.contains(index); });
    const Indices both = indices.of_tasks(tasks, array);
    ASSERT_EQ(tasks.task_count(), wanted.size());
    ASSERT_EQ(listed(both), std::vector(wanted.begin(), wanted.end()));
    ASSERT_EQ(validate(both).has_value(), !wanted.empty());
  }
}

TEST(JobRef, ParsesWhatItPrints) {
  for (const std::string text : {"12", "12_3", "12_[1-5,9]"}) {
    EXPECT_EQ(must(parse_job_ref(text)).text(), text);
  }
  EXPECT_EQ(must(parse_job_ref("12_[4-9%2]")).text(), "12_[4-9]");
  for (const char* text : {"", "x", "-1", "12_", "12_[", "12_x", "99999999999999999999"}) {
    EXPECT_FALSE(parse_job_ref(text)) << text;
  }
}

TEST(Job, NamesItsTasks) {
  const Job job{.id = JobId{12}, .request = {.array = must(parse_array("10-50:10"))}};
  const auto named = [&](std::string_view text) { return job.tasks_named(must(parse_job_ref(text))); };
  EXPECT_EQ(job.task_name(JobId{14}), "12_30");
  EXPECT_EQ(named("12"), TaskSet({JobId{12}, 5}));
  EXPECT_EQ(named("14"), TaskSet({JobId{14}, 1}));
  EXPECT_EQ(named("12_[15-35]"), TaskSet({JobId{13}, 2}));
  EXPECT_TRUE(named("17").empty());
  EXPECT_TRUE(named("13_20").empty());
}

}  // namespace
}  // namespace allot
