#include "common/swf/legend.h"

#include <gmock/gmock.h>

#include "master/simulate/replay.h"

namespace allot {
namespace {

SwfLegend legend_from(const std::string& line) {
  return parse_trace(line + "1 0 0 1 1 -1 -1 1 9 -1 1 1\n").value().legend;
}

TEST(Legend, AllOfARequestSurvives) {
  const Part part{.tasks = 6,
                  .cpus_per_task = Cpus{2},
                  .min_nodes = 2,
                  .max_nodes = 3,
                  .tasks_per_node = 2,
                  .memory = Megabytes{1500},
                  .memory_per = Per::cpu,
                  .all_memory = true,
                  .gpus = Gpus{250},
                  .gpus_per = Per::task,
                  .gpu_model = "rtx 8000",
                  .scratch = Megabytes{2048},
                  .whole_nodes = true,
                  .selector = "model==EPYC_7742 & (ib | !old)",
                  .required_nodes = {"n1", "n2"},
                  .excluded_nodes = {"n3"},
                  .one_feature_of = {"rack1", "rack2"}};
  const SwfRequest request{.account = "part 100%; a,b #\n\xff",
                           .demand = {.parts = {part, Part{}},
                                      .parts_share_nodes = true,
                                      .queues = {"short", "long"},
                                      .counted = {{"matlab:2", 3}},
                                      .modules = {"openmpi/4.0.2"}}};

  EXPECT_EQ(legend_from(SwfLegend::line_for(4, request)).requests.at(4), request);
}

TEST(Legend, AMistakeIsNamedWithItsLine) {
  EXPECT_EQ(parse_trace("\n; allot-request: 1 part cpu=2\n").error().cause, "line 2: 'cpu': it is not known");
  EXPECT_THAT(parse_trace("; allot-user: 1 name=50%\n").error().cause, testing::HasSubstr("hexadecimal"));
}

TEST(Legend, AStandardTraceIsReadAsItAlwaysWas) {
  const Trace trace =
      parse_trace("; Queue: 1 batch\n1 0 0 5 1 -1 -1 1 9 -1 1 7 1 1 1\n2 0 0 5 1 -1 -1 1 -1 -1 1 7 1 1 1\n").value();
  ASSERT_EQ(trace.jobs.size(), 1);
  EXPECT_EQ(trace.jobs[0].user, "7");
}

TEST(Legend, GroupsQueuesAndMemoryDecideTheReplay) {
  const Site site = parse_site(R"(
    nodes = [{ names = "n1", hardware = { cpus = 8, memory = "8G" } }]
    queues = [{ name = "all", default_time = "1m" }, { name = "staff", users = ["@staff"] }])")
                        .value();
  const Trace trace = parse_trace(R"(
    ; allot-user: 1 name=amy groups=staff
    ; allot-user: 2 name=bob
    ; allot-request: 1 queues=staff part memory=6G
    ; allot-request: 2 queues=abolished part memory=6G
    1 0 0 100 1 -1 -1 1 -1 -1 1 1 -1 1
    2 1 0 100 1 -1 -1 1 -1 -1 1 2 -1 1
    3 2 0 100 1 -1 -1 1 -1 -1 1 2 -1 2)")
                          .value();
  const Schedule schedule = replay(site, trace).value();

  EXPECT_EQ(schedule.refused, 1);
  ASSERT_EQ(schedule.jobs.size(), 2);
  EXPECT_EQ(schedule.jobs[0].job.user, "amy");
  EXPECT_EQ(schedule.jobs[1].start, 100);
  EXPECT_EQ(schedule.jobs[1].end(), 160);
}

}  // namespace
}  // namespace allot
