#include "common/model/demand.h"

#include <gtest/gtest.h>

namespace allot {
namespace {

TEST(Totals, CountAnAmountPerNodeForTheFewestNodes) {
  const Totals totals = totals_of(
      {.parts = {{.tasks = 8, .cpus_per_task = {2}, .min_nodes = 2, .memory = Megabytes{100}, .gpus = one_gpu}}});
  EXPECT_EQ(totals.nodes, std::nullopt);
  EXPECT_EQ(totals.cpus, Cpus{16});
  EXPECT_EQ(totals.memory, Megabytes{200});
  EXPECT_EQ(totals.gpus, one_gpu * 2);
}

TEST(Totals, ARangeOfNodesLeavesThemOpen) {
  EXPECT_EQ(totals_of({.parts = {{.tasks = 2, .min_nodes = 2, .max_nodes = 4}}}).nodes, std::nullopt);
}

TEST(Totals, AddUpParts) {
  const Part spread{.tasks = 9, .tasks_per_node = 4, .memory = Megabytes{10}, .memory_per = Per::cpu};
  const Part half_card{.max_nodes = 1, .memory = Megabytes{101}, .memory_per = Per::gpu, .gpus = {500}};
  const Totals totals = totals_of({.parts = {spread, half_card}});
  EXPECT_EQ(totals.nodes, 4U);
  EXPECT_EQ(totals.memory, Megabytes{90 + 51});
  EXPECT_EQ(totals_of({.parts = {spread, half_card}, .parts_share_nodes = true}).fewest_nodes, 3U);
}

}  // namespace
}  // namespace allot
