#include "client/library/client.h"

#include <gmock/gmock.h>

#include "client/library/attempts.h"
#include "client/library/jobs.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "tests/client/library/scripted_master.h"
#include "tests/support/temporary_directory.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

const JobRequest some_job{.name = "j",
                          .launch = {.program = Program::command, .arguments = {"true"}, .directory = "/"}};

TEST(Client, WithNoClusterSaysHowToStartOne) {
  const Error error = Client{ClusterDirectory{"/nonexistent"}}.call(api::ListNodes{}).error();
  EXPECT_EQ(error.fault, Fault::unavailable);
  EXPECT_THAT(error.remedy, HasSubstr("allot up"));
}

TEST(Client, RepeatsALostSubmissionUnderTheSameKey) {
  ScriptedMaster master{{{}, {}, {{api::Submitted{.ids = {JobId{7}}}}}}};
  EXPECT_THAT(master.client().submit({.jobs = {some_job}}).value().ids, testing::ElementsAre(JobId{7}));
  EXPECT_EQ(master.heard<api::Submit>(0).key.size(), 16);
  EXPECT_EQ(master.heard<api::Submit>(0).key, master.heard<api::Submit>(2).key);
}

TEST(Client, NeverRepeatsWhatMustNotHappenTwice) {
  ScriptedMaster master{{{}}};
  EXPECT_THAT(master.client().call(api::Control{.action = api::Action::requeue}).error().cause,
              HasSubstr("may or may not"));
}

TEST(Client, RepeatsReadsAndCancels) {
  ScriptedMaster master{{{}, {{api::Overview{.name = "lab"}}}, {}, {{api::Verdicts{}}}}};
  Client client = master.client();
  EXPECT_EQ(client.call(api::ReadOverview{}).value().name, "lab");
  EXPECT_TRUE(client.call(api::Control{.action = api::Action::cancel}));
}

TEST(Client, RepeatsAnythingThatWasTurnedAway) {
  ScriptedMaster master{{{{Error{.cause = "busy", .fault = Fault::unavailable}}}, {{api::Verdicts{}}}}};
  EXPECT_TRUE(master.client().call(api::Control{.action = api::Action::requeue}));
}

TEST(Client, AWaitThatIsTurnedAwayStillSeesTheEnd) {
  const std::vector<api::Response> busy{{Error{.cause = "busy", .fault = Fault::unavailable}}};
  ScriptedMaster master{{busy, {{api::Awaited{}}}, busy, {{api::Awaited{.reached = true}}}}};
  EXPECT_TRUE(master.client().call(api::Await{}).value().reached);
  EXPECT_EQ(master.heard<api::Await>(2).timeout, std::nullopt);
  EXPECT_EQ(master.heard<api::Await>(3).timeout, Duration{});
}

TEST(Client, AnInterruptionBeforeTheLastPieceSubmitsNothing) {
  ScriptedMaster master{{{{api::Submitted{.incomplete = true}}}, {{api::NodeList{}}}}};
  Client client = master.client();
  client.patience() = {.probe_after = 1h, .is_interrupted = [pieces = 0]() mutable { return ++pieces > 1; }};
  EXPECT_EQ(client.submit({.jobs = std::vector(300, some_job)}).error().cause, "interrupted, so nothing was submitted");
  EXPECT_TRUE(client.call(api::ListNodes{}));  // the next thing that the master hears
}

// A socket that nobody serves, as that of a stopped master.
class WithoutAnswer : public testing::Test {
 protected:
  WithoutAnswer() {
    EXPECT_TRUE(replace_file(directory.master_host_file(), host_name(), 0644));
    socket = listen_unix(directory.client_socket(), 0600).value();
    client.patience() = {.limit = 300ms, .probe_after = 10ms, .tell_after = 20ms};
    client.patience().tell = [this](std::string_view line) { told.emplace_back(line); };
  }

  TemporaryDirectory files;
  ClusterDirectory directory{files.path()};
  Fd socket;
  Client client{directory};
  std::vector<std::string> told;
};

TEST_F(WithoutAnswer, ItSaysOnceThatItWaitsAndThenGivesUp) {
  const Error error = client.call(api::ListNodes{}).error();
  EXPECT_EQ(error.cause, "the master does not answer");
  EXPECT_EQ(error.fault, Fault::unavailable);
  EXPECT_THAT(told, testing::ElementsAre(HasSubstr("does not answer; waiting for up to")));
}

TEST_F(WithoutAnswer, NoChangeIsLeftInTheSocket) {
  EXPECT_THAT(client.submit({.jobs = {some_job}}).error().cause, HasSubstr("nothing was submitted"));
  FrameSocket left{Fd{::accept(socket.get(), nullptr, nullptr)}};
  int frames = 0;
  for (auto frame = left.receive(); frame; frame = left.receive(), ++frames) {
    EXPECT_TRUE(std::holds_alternative<api::DescribeCluster>(decode<api::Request>(**frame).value().body));
  }
  EXPECT_GT(frames, 0);
}

TEST_F(WithoutAnswer, ADeadMasterIsWaitedForUnlessTheClusterWasShutDown) {
  socket.reset();
  EXPECT_EQ(client.call(api::ListNodes{}).error().cause, "the master is away");
  EXPECT_EQ(told.size(), 1);

  directory.mark_down();
  Client later{directory};
  later.patience() = client.patience();
  EXPECT_THAT(later.call(api::ListNodes{}).error().cause, HasSubstr("no cluster is running"));
  EXPECT_EQ(told.size(), 1);
}

TEST(Client, KeepsStepTrafficThatOvertakesAReply) {
  ScriptedMaster master{{{{api::StepTraffic{.node = "n1"}}, {api::Done{}}}}};
  Client client = master.client();
  EXPECT_TRUE(client.call(api::RenewLease{}));
  EXPECT_EQ(std::get<api::StepTraffic>(client.receive().value().value().body).node, "n1");
}

TEST(Client, JoinsAnArrayThatIsSplitBetweenPages) {
  const JobView half{.job = {.id = JobId{1}}, .tasks = {TaskView{}}};
  ScriptedMaster master{{{{api::JobPage{.jobs = {half}, .more_from = JobId{500}}}}, {{api::JobPage{.jobs = {half}}}}}};
  Client client = master.client();
  const api::JobPage all = list_jobs(client, {}).value();
  ASSERT_EQ(all.jobs.size(), 1);
  EXPECT_EQ(all.jobs.front().tasks.size(), 2);
  EXPECT_EQ(master.heard<api::ListJobs>(1).from, JobId{500});
}

TEST(Client, ReadsEarlierAttemptsAcrossPagesAndOnlyOnce) {
  const auto attempt = [](std::uint64_t task, std::uint32_t number) {
    return TaskView{.tasks = TaskSet{{JobId{task}, 1}}, .run = allot::Run{.id = {JobId{task}, Attempt{number}}}};
  };
  ScriptedMaster master{{{{api::AttemptPage{.attempts = {attempt(1, 1)}, .more_from = RunId{JobId{1}, Attempt{2}}}}},
                         {{api::AttemptPage{.attempts = {attempt(1, 2), attempt(2, 1), attempt(2, 2)}}}}}};
  const JobView job{.job = {.id = JobId{1}, .request = {.array = parse_array("1-2").value()}},
                    .tasks = {attempt(1, 3), attempt(2, 2)}};
  Client client = master.client();
  EarlierAttempts earlier{client};
  std::vector<std::string> seen;
  for_each_row(job, Rows::folded, [&](const TaskRow& row) {
    EXPECT_TRUE(earlier.for_each(
        row, [&](const TaskRow& one) { seen.push_back(fmt::format("{}#{}", one.id(), one.view->run->id.attempt)); }));
  });
  EXPECT_THAT(seen, testing::ElementsAre("1_1#1", "1_1#2", "1_2#1"));
}

TEST(Client, IsAsPersistentAfterWaitingForJobsAsBefore) {
  const api::JobPage page{.jobs = {JobView{.job = {.id = JobId{1}}, .tally = {.completed = 1}}}};
  for (const bool persistent : {false, true}) {
    ScriptedMaster master{{{{api::Awaited{.reached = true}}}, {{page}}, {{Error{.cause = "no such job"}}}}};
    Client client = master.client();
    client.persist(persistent);
    EXPECT_EQ(wait_for_jobs(client, {JobRef{.id = JobId{1}}}).value(), 0);
    EXPECT_EQ(client.is_persistent(), persistent);
    EXPECT_EQ(wait_for_jobs(client, {JobRef{.id = JobId{2}}}).error().cause, "no such job");
    EXPECT_EQ(client.is_persistent(), persistent);
  }
}

}  // namespace
}  // namespace allot
