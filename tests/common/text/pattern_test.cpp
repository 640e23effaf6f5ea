#include "common/text/pattern.h"

#include "tests/common/results.h"

namespace allot {
namespace {

Result<std::string> expanded_on_n2(std::string_view pattern) {
  const Job job{.id = JobId{12}, .batch = JobId{12}, .request = {.name = "{job}", .array = must(parse_array("5-9"))}};
  const Run run{.id = {JobId{14}, first_attempt},
                .placement = {{.node = "n1", .tasks = 2, .resources = {.cpus = {4}}},
                              {.node = "n2", .tasks = 1, .resources = {.cpus = {4}}}}};
  return expand_pattern(pattern, pattern_values(job, run, "n2"));
}

TEST(Pattern, FillsInTheJobAndItsPlacement) {
  EXPECT_EQ(must(expanded_on_n2("{id} {task} {index:3} {name} {node} {node_rank}")), "12_7 14 007 {job} n2 1");
  EXPECT_EQ(must(expanded_on_n2("{restarts}/{restarts_if_any}")), "0/");
  EXPECT_EQ(must(expanded_on_n2("{node_list} {tasks_per_node} {cpus_per_node} {total_cpus}")), "n[1-2] 2,1 4(x2) 8");
  EXPECT_EQ(must(expanded_on_n2(R"({each task|\||{node}/{job}} {node})")), "n1/12|n1/12|n2/12 n2");
}

TEST(Pattern, ALiteralStaysAsItIs) {
  const std::string text = R"({job}|\{ \ }\)";
  EXPECT_EQ(must(expanded_on_n2(pattern_literal(text))), text);
}

TEST(Pattern, RefusesWhatItCannotExpand) {
  EXPECT_THAT(expanded_on_n2("{nope}"), IsRefusedWith("{nope}"));
  EXPECT_THAT(expanded_on_n2("{each nope||}"), IsRefusedWith("'nope'"));
  EXPECT_THAT(expanded_on_n2("{job"), IsRefusedWith("{name}"));
  EXPECT_THAT(expanded_on_n2("{each node|,|{node}"), IsRefusedWith("lacks a }"));
}

TEST(Pattern, StopsAtItsLimitsEvenIfItWritesNothing) {
  const PatternValues values{.lists = {{"many", {{.repeats = 1ULL << 40U}}}}};
  EXPECT_THAT(expand_pattern("{each many||" + std::string(1000, 'x') + '}', values), IsRefusedWith("16 MB"));
  EXPECT_THAT(expand_pattern("{each many||}", values), IsRefusedWith("16 MB"));
}

}  // namespace
}  // namespace allot
