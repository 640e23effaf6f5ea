#include "client/options/request_options.h"

#include <gmock/gmock.h>

#include "client/commands/jobs/describe.h"
#include "client/dialects/dialect.h"
#include "client/library/submission.h"
#include "common/options/parser.h"
#include "common/protocol/codec.h"
#include "common/text/strings.h"

namespace allot {
namespace {

Options all_of(RequestOptions& request) {
  return request.resources() + request.placement() + request.ordering() + request.batch() + request.process();
}

// Each source overrides the one before.
JobRequest request_from(const Words& sources, JobRequest start = {}) {
  RequestOptions request;
  request.begin(std::move(start));
  const Options options = all_of(request);
  for (const std::string& source : sources) {
    Remarks remarks;
    EXPECT_TRUE(request.apply(options, parse_command_line(options, {}, words(source)).value().given, remarks))
        << source;
  }
  return request.job;
}

std::string asked(const Words& sources, JobRequest start = {}) {
  return describe(request_from(sources, std::move(start)).demand);
}

TEST(NativeOptions, TasksDefaultToOneANodeInAnyOrder) {
  EXPECT_EQ(asked({"--nodes 3"}), "3 nodes, 3 tasks of 1 cpu");
  EXPECT_EQ(asked({"--tasks 8 --nodes 2"}), asked({"--nodes 2 --tasks 8"}));
  EXPECT_EQ(asked({"--tasks-per-node 4 --nodes 2"}), "2 nodes, 8 tasks of 1 cpu, 4 tasks a node");
  EXPECT_EQ(asked({"--nodes 2 --tasks-per-node 4"}), "2 nodes, 8 tasks of 1 cpu, 4 tasks a node");
}

TEST(NativeOptions, FewerNodesKeepAChosenTaskCountButNotAnImpliedOne) {
  EXPECT_EQ(asked({"--nodes 4", "--nodes 2"}), "2 nodes, 2 tasks of 1 cpu");
  EXPECT_EQ(asked({"--nodes 4 --tasks 8", "--nodes 2"}), "2 nodes, 8 tasks of 1 cpu");
}

TEST(NativeOptions, SelectorsAddUpWithinASourceAndAreReplacedByTheNext) {
  EXPECT_EQ(asked({"--on a --on b"}), "1 cpu, on 'a & b'");
  EXPECT_EQ(asked({"--on a", "--on b"}), "1 cpu, on 'b'");
}

TEST(NativeOptions, EachPartHasItsOwn) {
  EXPECT_EQ(asked({"--memory 1G --and --nodes 2 --gpus a100:2", "--cpus 4"}),
            "4 cpus, 1G of memory; and 2 nodes, 2 tasks of 1 cpu, 2 GPUs a node, of model a100");
}

TEST(NativeOptions, MemoryReplacesAScriptsMemoryPerCpu) {
  const JobRequest script{
      .demand = {.parts = {{.cpus_per_task = Cpus{4}, .memory = Megabytes{100}, .memory_per = Per::cpu}}}};
  EXPECT_EQ(asked({"--memory 1G"}, script), "4 cpus, 1G of memory");
}

TEST(NativeOptions, AListOfJobsMayHoldListsOfIndices) {
  const JobRequest job = request_from({"--after 1,2_[1,5],3"});
  ASSERT_EQ(job.dependencies.size(), 3);
  EXPECT_EQ(job.dependencies[1].any_of.front().job.indices->count(), 2);
}

TEST(NativeOptions, EveryOneChangesTheSubmission) {
  const auto sent = [](const RequestOptions& request) {
    Submission submission{.jobs = {request.job}};
    EXPECT_TRUE(request.adjust(submission.payload.context));
    return encode(submission);
  };
  RequestOptions untouched;
  for (const Option& row : all_of(untouched)) {
    bool changed = false;
    for (const char* value : {"2", "2h", "a=b", "USR1@5m", "end"}) {
      RequestOptions request;
      Remarks remarks;
      const std::vector<Given> given{{.name = words(row.names).front(), .values = {value}}};
      changed = changed || (request.apply(all_of(request), given, remarks) && sent(request) != sent(untouched));
    }
    EXPECT_TRUE(changed) << row.names;
  }
}

TEST(FileNames, CodesBecomeHolesAndAllElseStaysText) {
  EXPECT_EQ(native_file_pattern("%x/{%4a}-100%%-%z%", ""), R"({name}/\{{index:4}\}-100%-%z%)");
  EXPECT_EQ(native_file_pattern("logs/", native_output_name), "logs/allot-{id}.out");
}

}  // namespace
}  // namespace allot
