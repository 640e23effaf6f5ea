#include "common/model/validate.h"

#include "common/model/limits.h"
#include "tests/common/results.h"

namespace allot {
namespace {

using namespace std::string_literals;

Result<> validate_part(const Part& part) { return validate(Demand{.parts = {part}}); }
Result<> validate_request(JobRequest request) {
  request.launch.directory = "/";
  return validate(request);
}
Result<> validate_payload(const Payload& payload) {
  return validate(Submission{.payload = payload, .jobs = {{.launch = {.directory = "/"}}}});
}

TEST(Validate, RefusesCountsOutOfRange) {
  EXPECT_THAT(validate_part({}), IsAccepted());
  EXPECT_THAT(validate_part({.tasks = 0}), IsRefusedWith("tasks"));
  EXPECT_THAT(validate_part({.cpus_per_task = {-1}}), IsRefusedWith("cpus"));
  EXPECT_THAT(validate_part({.tasks_per_node = 0}), IsRefusedWith("tasks a node"));
  EXPECT_THAT(validate_part({.memory = Megabytes{-1}}), IsRefusedWith("memory"));
  EXPECT_THAT(validate_part({.gpus = {1500}}), IsRefusedWith("1.5 GPUs"));
  EXPECT_THAT(validate_part({.scratch = {-1}}), IsRefusedWith("scratch"));
  EXPECT_THAT(validate(Demand{.parts = {}}), IsRefusedWith("parts"));
  EXPECT_THAT(validate(Demand{.time_limit = Duration{-1}}), IsRefusedWith("time limit"));
  EXPECT_THAT(validate(Demand{.counted = {{"matlab", -1}}}), IsRefusedWith("matlab"));
  EXPECT_THAT(validate(StepRequest{.tasks = 0}), IsRefusedWith("tasks"));
}

TEST(Validate, RefusesWhatWouldOverflowATotal) {
  const Part part{.cpus_per_task = {limits::quantity}, .memory = Megabytes{limits::quantity}, .memory_per = Per::cpu};
  EXPECT_THAT(validate_part(part), IsRefusedWith("a task may have at most"));
}

TEST(Validate, RefusesContradictions) {
  EXPECT_THAT(validate_part({.tasks = 2, .min_nodes = 3}), IsRefusedWith("2 tasks cannot spread over 3 nodes"));
  EXPECT_THAT(validate_part({.tasks = 4, .min_nodes = 3, .max_nodes = 2}), IsRefusedWith("at most 2"));
  EXPECT_THAT(validate_part({.tasks = 9, .max_nodes = 2, .tasks_per_node = 4}), IsRefusedWith("make 3 nodes, not 2"));
  EXPECT_THAT(validate_part({.required_nodes = {"a"}, .excluded_nodes = {"a"}}), IsRefusedWith("both"));
  EXPECT_THAT(validate_part({.memory = Megabytes{1}, .memory_per = Per::gpu}), IsRefusedWith("no GPU"));
  EXPECT_THAT(validate_part({.selector = "a &"}), IsRefusedWith("selector"));
}

TEST(Validate, RefusesIndicesThatAreNotCanonical) {
  for (const Indices& indices :
       {Indices{}, Indices{{{1, 9, 0}}}, Indices{{{9, 1, 1}}}, Indices{{{1, 4, 2}}}, Indices{{{1, 5, 1}, {5, 6, 1, 5}}},
        Indices{{{1, 5, 1}, {7, 8, 1, 4}}}, Indices{{{0, 0xffffffff, 1}}}}) {
    EXPECT_FALSE(validate_request({.array = Array{indices}}));
    EXPECT_FALSE(validate_request({.dependencies = {{{{.job = {JobId{1}, indices}}}}}}));
  }
}

TEST(Validate, TakesAnyBytesButNul) {
  EXPECT_THAT(validate_request({.name = "\xff\n\x1b/{"}), IsAccepted());
  EXPECT_THAT(validate_payload({.script = "#!/bin/sh\n\0binary tail"s}), IsAccepted());
  EXPECT_THAT(validate_request({.name = "a\0b"s}), IsRefusedWith("NUL"));
  EXPECT_THAT(validate_request({.launch = {.arguments = {"a\0b"s}}}), IsRefusedWith("NUL"));
  EXPECT_THAT(validate_payload({.context = {.environment = {"A=\0"s}}}), IsRefusedWith("NUL"));
}

TEST(Validate, TakesMailAddressesButNothingThatAMailServerWouldRunOrWrite) {
  for (const char* good : {"amy", "a.b+c@example.org", "a@x.org,b@y.org", "Amy O'Neil <a@x.org>", "$USER@x.org"}) {
    EXPECT_TRUE(validate_request({.mail = {.address = good}})) << good;
  }
  for (const char* bad : {"|/bin/id", "\"|id\"", "/tmp/mbox", ":include:list", "a@x.org,|id", "<|id>", "a, -oQ", "`id`",
                          "a@", "@x.org", "a@b@c", "<>", "a@x.org;b", "\\amy"}) {
    EXPECT_THAT(validate_request({.mail = {.address = bad}}), IsRefusedWith("mail address")) << bad;
  }
}

TEST(Validate, RefusesALaunchThatCannotWork) {
  EXPECT_THAT(validate(Launch{.directory = "here"}), IsRefusedWith("absolute"));
  EXPECT_THAT(validate_request({.launch = {.program = Program::command}}), IsRefusedWith("no command"));
  EXPECT_THAT(validate_request({.launch = {.output = "{job"}}), IsRefusedWith("output file"));
  EXPECT_THAT(validate_request({.launch = {.variables = {{"A=B", ""}}}}), IsRefusedWith("variable"));
  EXPECT_THAT(validate_request({.launch = {.warning = WarningSignal{.signal = 99}}}), IsRefusedWith("signal"));
  EXPECT_THAT(validate_request({.mail = {.address = "a@b\nBcc: c@d"}}), IsRefusedWith("mail address"));
  EXPECT_THAT(validate_payload({.context = {.files = {{"../x", ""}}}}), IsRefusedWith("../x"));
  EXPECT_THAT(validate_payload({.context = {.limits = {{.resource = 99}}}}), IsRefusedWith("soft limit"));
}

TEST(Validate, StatesTheLimitThatIsPassed) {
  EXPECT_THAT(validate_payload({.script = std::string(limits::script_bytes, '#')}), IsAccepted());
  EXPECT_THAT(validate_payload({.script = std::string(limits::script_bytes + 1, '#')}), IsRefusedWith("4 MB"));
  EXPECT_THAT(validate(Context{.environment = {1025, std::string(1023, 'A')}}), IsRefusedWith("1 MB"));
  EXPECT_THAT(validate(Submission{}), IsRefusedWith("from 1 to 100000"));
}

}  // namespace
}  // namespace allot
