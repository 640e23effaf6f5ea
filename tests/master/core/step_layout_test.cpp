#include "master/core/steps/step_layout.h"

#include <random>

#include <gmock/gmock.h>

#include "common/steps/ranks.h"
#include "common/text/lists.h"

namespace allot {
namespace {

// Each node has two tasks, four cpus, 1000 MB and the cards 2 and 5.
Run run_on_three_nodes() {
  Run run;
  for (const char* node : {"a", "b", "c"}) {
    run.placement.push_back({.node = node,
                             .tasks = 2,
                             .resources = {Cpus{4}, Megabytes{1000}, one_gpu * 2},
                             .memory_limited = true,
                             .cards = {{2, one_gpu}, {5, one_gpu}}});
  }
  return run;
}

std::string numbers_text(const std::vector<std::uint32_t>& numbers) {
  return join(numbers, "", [](std::uint32_t number) { return std::to_string(number); });
}

class StepsSideBySide : public testing::Test {
 protected:
  // NODE:RANKS:CPU PLACES:CARDS, for each node.
  std::string open(const StepRequest& request) {
    const auto shares = lay_out_step(run_, request, loads_);
    if (!shares) {
      return lay_out_step(run_, request, {}) ? "waits" : shares.error().cause;
    }
    const StepLayout layout{.exclusive = request.exclusive, .nodes = *shares};
    add_step(loads_, layout);
    std::size_t node = 0;
    return join(layout.nodes, " ", [&](const StepShare& share) {
      return fmt::format("{}:{}:{}:{}", share.node, numbers_text(steps::ranks_on(layout, node++)),
                         numbers_text(share.cpu_places),
                         numbers_text(transformed(share.cards.value_or(std::vector<GpuShare>{}), &GpuShare::card)));
    });
  }

 private:
  allot::Run run_ = run_on_three_nodes();
  StepLoads loads_;
};

TEST_F(StepsSideBySide, OverlappingOnesGoToTheLeastBusyNodes) {
  for (const char* expected : {"a:0::", "b:0::", "c:0::", "a:0::"}) {
    EXPECT_EQ(open({.tasks = 1}), expected);
  }
}

TEST_F(StepsSideBySide, OneThatTakesAllCpusWaitsForANodeWithNoOtherStep) {
  EXPECT_EQ(open({.tasks = 2, .nodes = 2, .exclusive = true}), "a:0:0: b:1:0:");
  EXPECT_EQ(open({.tasks = 1, .exclusive = true, .all_cpus = true}), "c:0::");
  EXPECT_EQ(open({.tasks = 1, .exclusive = true, .all_cpus = true}), "waits");
  EXPECT_EQ(open({.tasks = 1, .required_nodes = {"c"}, .exclusive = true}), "waits");
  EXPECT_EQ(open({.tasks = 1, .required_nodes = {"c"}}), "c:0::");
}

TEST_F(StepsSideBySide, EachGetsCardsOfItsOwnAndFractionsShareOne) {
  const auto on_a = [&](Gpus gpus) {
    return open({.tasks = 1, .required_nodes = {"a"}, .exclusive = true, .gpus = gpus});
  };
  EXPECT_EQ(on_a(Gpus{500}), "a:0:0:2");
  EXPECT_EQ(on_a(one_gpu), "a:0:1:5");
  EXPECT_EQ(on_a(one_gpu), "waits");
  EXPECT_EQ(on_a(Gpus{500}), "a:0:2:2");
  EXPECT_EQ(open({.tasks = 2, .exclusive = true, .gpus = one_gpu * 3, .gpus_per = Per::part}), "b:0:0:25 c:1:0:2");
}

TEST_F(StepsSideBySide, MemoryIsWaitedFor) {
  const StepRequest most{.tasks = 1, .required_nodes = {"a"}, .exclusive = true, .memory = Megabytes{600}};
  EXPECT_EQ(open(most), "a:0:0:");
  EXPECT_EQ(open(most), "waits");
}

TEST_F(StepsSideBySide, WhatCanNeverRunIsRefusedForWhatItLacks) {
  EXPECT_THAT(open({.tasks = 13}), testing::HasSubstr("no room for 13 tasks"));
  EXPECT_THAT(open({.gpus = one_gpu * 3}), testing::HasSubstr("too few GPUs"));
  EXPECT_THAT(open({.tasks = 7, .gpus = one_gpu, .gpus_per = Per::task}), testing::HasSubstr("too few GPUs"));
  EXPECT_THAT(open({.gpus = one_gpu * 7, .gpus_per = Per::part}), testing::HasSubstr("too few GPUs"));
  EXPECT_THAT(open({.memory = Megabytes{1001}}), testing::HasSubstr("too little memory"));
  EXPECT_THAT(open({.rank_nodes = {"a", "z"}}), testing::HasSubstr("z is not one of"));
  EXPECT_THAT(open({.rank_nodes = {"a", "a", "a", "a", "a"}}), testing::HasSubstr("no room"));
}

TEST_F(StepsSideBySide, RanksAreDealtAsAsked) {
  EXPECT_EQ(open({}), "a:01:: b:23:: c:45::");
  EXPECT_EQ(open({.ranks_in_turn = 1}), "a:03:: b:14:: c:25::");
  EXPECT_EQ(open({.tasks = 9, .ranks_in_turn = 2}), "a:016:: b:237:: c:458::");
  EXPECT_EQ(open({.rank_nodes = {"c", "a", "c"}}), "a:1:: c:02::");
  EXPECT_EQ(open({.tasks = 6, .required_nodes = {"b"}, .overcommit = true}), "b:012345::");
}

StepRequest random_step(std::mt19937& random) {
  const auto up_to = [&](std::uint32_t most) { return static_cast<std::uint32_t>(1 + (random() % most)); };
  const auto perhaps = [&](auto value) { return up_to(2) == 1 ? std::optional{value} : std::nullopt; };
  constexpr std::array units{Per::node, Per::task, Per::part, Per::cpu};
  return {.tasks = up_to(5),
          .nodes = perhaps(1U),
          .cpus_per_task = perhaps(Cpus{up_to(2)}),
          .exclusive = true,
          .all_cpus = up_to(6) == 1,
          .overcommit = up_to(6) == 1,
          .gpus = perhaps(up_to(3) == 1 ? Gpus{400} : one_gpu * up_to(2)),
          .gpus_per = units.at(up_to(3) - 1),
          .all_gpus = up_to(6) == 1,
          .memory = perhaps(Megabytes{up_to(400)}),
          .memory_per = units.at(up_to(4) - 1),
          .ranks_in_turn = up_to(3) - 1};
}

TEST(StepLayouts, ExclusiveStepsNeverHoldMoreThanTheirJob) {
  const allot::Run run = run_on_three_nodes();
  int opened = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    StepLoads loads;
    std::set<std::pair<std::string, std::uint32_t>> places;
    for (int tries = 0; tries < 12; ++tries) {
      const StepRequest request = random_step(random);
      const StepLayout layout{.exclusive = true,
                              .nodes = lay_out_step(run, request, loads).value_or(std::vector<StepShare>{})};
      add_step(loads, layout);
      std::set<std::uint32_t> ranks;
      for (std::size_t node = 0; node < layout.nodes.size(); ++node) {
        const StepShare& share = layout.nodes[node];
        std::ranges::copy(steps::ranks_on(layout, node), std::inserter(ranks, ranks.end()));
        EXPECT_TRUE(share.tasks > 0 && share.cpus && (!request.gpus || !share.cards->empty()));
        for (const std::uint32_t place : share.cpu_places) {
          EXPECT_TRUE(place < 4 && places.emplace(share.node, place).second);
        }
      }
      opened += ranks.empty() ? 0 : 1;
      EXPECT_TRUE(ranks.empty() || (ranks.size() == request.tasks && *ranks.rbegin() + 1 == request.tasks));
    }
    for (const auto& [node, load] : loads) {
      EXPECT_TRUE(load.cpus <= Cpus{4} && load.memory <= Megabytes{1000});
      EXPECT_THAT(load.cards, testing::Each(testing::Pair(testing::AnyOf(2, 5), testing::Le(one_gpu))));
    }
  }
  EXPECT_GT(opened, 1500);
}

}  // namespace
}  // namespace allot
