#include "client/library/client.h"

#include <gmock/gmock.h>

#include "client/library/jobs.h"
#include "tests/client/library/scripted_master.h"

namespace allot {
namespace {

using testing::HasSubstr;

TEST(Client, WithNoClusterSaysHowToStartOne) {
  const Error error = Client{ClusterDirectory{"/nonexistent"}}.call(api::ListNodes{}).error();
  EXPECT_EQ(error.fault, Fault::unavailable);
  EXPECT_THAT(error.remedy, HasSubstr("allot up"));
}

TEST(Client, RepeatsALostSubmissionUnderTheSameKey) {
  ScriptedMaster master{{{}, {}, {{api::Submitted{.ids = {JobId{7}}}}}}};
  const JobRequest job{.name = "j", .launch = {.program = Program::command, .arguments = {"true"}, .directory = "/"}};
  EXPECT_THAT(master.client().submit({.jobs = {job}}).value().ids, testing::ElementsAre(JobId{7}));
  EXPECT_EQ(master.heard<api::Submit>(0).key.size(), 16);
  EXPECT_EQ(master.heard<api::Submit>(0).key, master.heard<api::Submit>(2).key);
}

TEST(Client, NeverRepeatsWhatMustNotHappenTwice) {
  ScriptedMaster master{{{}}};
  EXPECT_THAT(master.client().call(api::Control{.action = api::Action::requeue}).error().cause,
              HasSubstr("may or may not"));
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
