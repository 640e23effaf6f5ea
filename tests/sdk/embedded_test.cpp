#include <allot/embedded.h>

#include <csignal>
#include <optional>

#include <gmock/gmock.h>

#include "common/system/files.h"
#include "tests/support/temporary_directory.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr auto two_nodes = R"(
[[nodes]]
names = "n[1-2]"
features = ["fast"]
hardware = { cpus = 4, memory = "8G", gpus = 1 }
)";

class Embedded : public testing::Test {
 protected:
  JobSpec shell(const std::string& text) const { return {.command = {"sh", "-c", text}, .directory = files.path()}; }

  Failure::Kind failure_of(const auto& call) {
    try {
      call();
    } catch (const Failure& failure) {
      return failure.kind();
    }
    throw std::logic_error{"nothing was thrown"};
  }

  TemporaryDirectory files;
  EmbeddedOptions options{.directory = files.path() + "/cluster", .site = two_nodes};
  std::optional<EmbeddedCluster> embedded{options};
  Cluster cluster = embedded->connect();
};

TEST_F(Embedded, NodesAreReadyAtOnce) {
  const std::vector<NodeStatus> nodes = cluster.nodes();
  ASSERT_EQ(nodes.size(), 2);
  EXPECT_EQ(nodes[1].name, "n2");
  EXPECT_EQ(nodes[1].state, "idle");
  EXPECT_EQ(nodes[1].free_cpus, 4);
  EXPECT_EQ(nodes[1].memory_mb, 8192);
  EXPECT_EQ(nodes[1].gpus, 1);
}

TEST_F(Embedded, JobGetsWhatItsSpecAsks) {
  JobSpec spec = shell(R"(echo "$GREETING $ALLOT_CPUS"; echo oops >&2; exit 3)");
  spec.name = "greeter";
  spec.nodes = 2;
  spec.cpus = 3;
  spec.memory_mb = 100;
  spec.gpus = 0.5;
  spec.on = "fast";
  spec.output = "%x.out";
  spec.error = "%x.err";
  spec.environment = {{"GREETING", "hello"}};

  const std::string id = cluster.submit(spec);

  EXPECT_EQ(cluster.wait(id), 3);
  const JobStatus job = cluster.status(id).at(0);
  EXPECT_EQ(job.state, JobState::failed);
  EXPECT_EQ(job.exit_code, 3);
  EXPECT_THAT(job.nodes, ElementsAre("n1", "n2"));
  EXPECT_EQ(job.cpus, 6);
  EXPECT_EQ(job.memory_mb, 200);
  EXPECT_EQ(job.gpus, 1);
  EXPECT_LE(job.submit_time, job.start_time);
  EXPECT_LE(job.start_time, job.end_time);
  EXPECT_EQ(read_file(files.path() + "/greeter.out"), "hello 3\n");
  EXPECT_EQ(read_file(files.path() + "/greeter.err"), "oops\n");
}

TEST_F(Embedded, HeldJobWaitsAndSaysWhy) {
  JobSpec spec = shell("true");
  spec.hold = true;
  const std::string id = cluster.submit(spec);

  EXPECT_FALSE(cluster.wait_for(id, 0ms));
  EXPECT_THAT(cluster.why(id), HasSubstr("held"));
  EXPECT_EQ(cluster.status().at(0).state, JobState::held);

  cluster.release(id);
  EXPECT_TRUE(cluster.wait_for(id, std::chrono::milliseconds::max()));
  EXPECT_NO_THROW(cluster.cancel(id));
  EXPECT_EQ(cluster.status(id).at(0).state, JobState::completed);
}

TEST_F(Embedded, RefusalsAreThrownWithTheirKind) {
  const auto submit = [&](JobSpec spec) {
    spec.command = {"true"};
    return [this, spec] { cluster.submit(spec); };
  };
  EXPECT_THAT(submit({.cpus = 5}), ThrowsMessage<Failure>(HasSubstr("5 cpus")));
  for (const JobSpec& spec : std::vector<JobSpec>{{.cpus = 0},
                                                  {.memory_mb = -1},
                                                  {.gpus = 1e300},
                                                  {.time_limit = -1s},
                                                  {.time_limit = std::chrono::seconds::max()},
                                                  {.on = "a &"},
                                                  {.array = "5-1"},
                                                  {.environment = {{"A=B", ""}}}}) {
    EXPECT_EQ(failure_of(submit(spec)), Failure::Kind::refused);
  }
  EXPECT_EQ(failure_of([&] { cluster.submit({}); }), Failure::Kind::refused);
  EXPECT_EQ(failure_of([&] { cluster.status("99"); }), Failure::Kind::not_found);
  EXPECT_EQ(failure_of([&] { Cluster{files.path()}.nodes(); }), Failure::Kind::unavailable);
  EXPECT_EQ(failure_of([&] { Cluster{files.path()}.wait("1"); }), Failure::Kind::unavailable);
  EXPECT_TRUE(cluster.status().empty());
}

TEST_F(Embedded, RunningJobIsEndedWithTheClusterAndRunsAgainInTheNext) {
  const std::string id = cluster.submit(shell("test -e pid && exit 7; echo $$ >new; mv new pid; exec sleep 600"));
  ASSERT_EQ(cluster.wait(cluster.submit(shell("until test -e pid; do sleep 0.01; done"))), 0);
  const pid_t first_attempt = std::stoi(read_file(files.path() + "/pid").value());

  embedded.reset();
  EXPECT_NE(::kill(first_attempt, 0), 0);

  embedded.emplace(EmbeddedOptions{.directory = options.directory});
  EXPECT_EQ(cluster.wait(id), 7);
}

TEST_F(Embedded, BadStartIsThrownAndHarmsNothing) {
  EXPECT_THROW(EmbeddedCluster{options}, Failure);
  EXPECT_THAT([] { EmbeddedCluster{{.site = "nmae = 1"}}; }, ThrowsMessage<Failure>(HasSubstr("nmae")));
  EXPECT_EQ(cluster.wait(cluster.submit(shell("true"))), 0);
}

TEST_F(Embedded, EventsComeAsTheyHappen) {
  const std::string job = cluster.submit(shell("exit 3"));
  std::vector<std::string> kinds;
  ClusterEvent last;
  while (last.kind != "failed") {
    for (const ClusterEvent& event : cluster.events(last.position, 1min)) {
      last = event;
      if (event.id == job) {
        kinds.push_back(event.kind);
      }
    }
  }
  EXPECT_THAT(kinds, ElementsAre("submitted", "started", "failed"));
  EXPECT_EQ(last.exit_code, 3);
  EXPECT_TRUE(cluster.events(last.position).empty());
}

TEST_F(Embedded, ProgramKeepsItsSignals) {
  sigset_t blocked;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  EXPECT_EQ(sigismember(&blocked, SIGTERM), 0);
  EXPECT_EQ(std::signal(SIGHUP, SIG_DFL), SIG_DFL);
}

}  // namespace
}  // namespace allot
