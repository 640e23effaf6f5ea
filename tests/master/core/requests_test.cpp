#include "master/core/effects/mail.h"
#include "master/core/steps/step_layout.h"
#include "tests/master/core/rig.h"

namespace allot {
namespace {

// How often each task is listed, over all pages.
std::map<JobId, int> times_listed(Rig& rig, api::ListJobs request) {
  std::map<JobId, int> seen;
  for (std::optional<JobId> from = JobId{}; from;) {
    request.from = *from;
    const api::JobPage page = rig.ask(amy, request).value();
    for (const JobView& job : page.jobs) {
      for (const TaskView& view : job.tasks) {
        for (const TaskRange& range : view.tasks) {
          for (JobId task = range.first; task < range.end(); task = task + 1) {
            ++seen[task];
          }
        }
      }
    }
    from = page.more_from;
  }
  return seen;
}

TEST(Submitting, ARetryGetsTheFirstIdsEvenAfterARestart) {
  Rig rig;
  const api::Submit request{.key = "0123456789abcdef", .submission = {.jobs = {plain_job(), plain_job()}}};
  const auto ids = rig.ask(amy, request)->ids;
  rig.restart();

  EXPECT_EQ(rig.ask(amy, request)->ids, ids);
  EXPECT_EQ(rig.ask(bob, request)->ids.at(0), ids.at(1) + 1);
}

TEST(Submitting, OneBadJobRefusesItsWholeSubmission) {
  Rig rig;
  rig.add_node("n1");

  EXPECT_FALSE(rig.ask(amy, api::Submit{.submission = {.jobs = {plain_job(), plain_job(5)}}}));
  EXPECT_THAT(rig.ask(amy, api::ListJobs{})->jobs, testing::IsEmpty());
}

TEST(Listing, PagesHoldEveryTaskExactlyOnce) {
  Rig rig;
  JobRequest array = plain_job();
  array.array = *parse_array("1-2400");
  const JobId first = rig.submit(array);
  api::Control cancel{.jobs = {*parse_job_ref("1_[1-2400:2]")}};
  std::vector<JobRef> all{{first}};
  const auto many = rig.ask(amy, api::Submit{.submission = {.jobs = std::vector(1000, plain_job())}});
  for (const JobId id : many->ids) {
    all.push_back({id});
    if (std::to_underlying(id) % 2 == 0) {
      cancel.jobs.push_back({id});
    }
  }
  ASSERT_TRUE(rig.ask(amy, cancel));

  const auto once_each = [](std::size_t tasks) {
    return testing::AllOf(testing::SizeIs(tasks), testing::Each(testing::Pair(testing::_, 1)));
  };
  EXPECT_THAT(times_listed(rig, {}), once_each(1700));
  EXPECT_THAT(times_listed(rig, {.finished_since = Time{}}), once_each(3400));
  EXPECT_THAT(times_listed(rig, {.jobs = all}), once_each(3400));
}

TEST(Naming, MillionsOfSeparateTasksAreRefusedAtOnce) {
  Rig rig;
  JobRequest array = plain_job();
  array.array = *parse_array("1-10000000");
  rig.submit(array);

  EXPECT_THAT(rig.ask(amy, api::Control{.jobs = {*parse_job_ref("1_[1-10000000:2]")}}).error().cause,
              testing::HasSubstr("at most 100000"));
  EXPECT_EQ(rig.ask(amy, api::Control{.jobs = {*parse_job_ref("1_[2-10000000]")}})->verdicts.at(0).waiting, 9'999'999);
}

TEST(Requeueing, AFinishedJobCountsAgainstTheQueueLimit) {
  Rig rig;
  auto& node = rig.add_node("n1");
  ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = "max_queued_per_user = 1"}));
  const JobId job = rig.submit(plain_job());
  rig.send(node, rig.exit_of(job, 1));
  rig.submit(plain_job());

  EXPECT_TRUE(rig.ask(amy, api::Control{.action = api::Action::requeue, .jobs = {{job}}})->verdicts.at(0).error);
}

TEST(Requeueing, AFinishedJobRunsAgainAsItsNextAttempt) {
  Rig rig;
  auto& node = rig.add_node("n1");
  const JobId job = rig.submit(plain_job());
  rig.send(node, rig.exit_of(job, 1));
  ASSERT_TRUE(rig.ask(amy, api::Control{.action = api::Action::requeue, .jobs = {{job}}}));
  rig.restart();
  rig.connect(node, {.ended = {rig.exit_of(job, 0, Attempt{2})}});

  const Tally tally = rig.ask(amy, api::ListJobs{.jobs = {{job}}})->jobs.at(0).tally;
  EXPECT_EQ(tally.completed, 1);
  EXPECT_EQ(tally.failed, 0);
}

std::string layout_of(const StepRequest& request, const StepLoads& taken = {}) {
  const Run run{.placement = {{.node = "a", .tasks = 3, .resources = {Cpus{4}}},
                              {.node = "b", .tasks = 1, .resources = {Cpus{4}}}}};
  std::string text;
  for (const StepShare& share : lay_out_step(run, request, taken).value_or(std::vector<StepShare>{})) {
    text += fmt::format("{}{}/{} ", share.node, share.tasks, share.cpus.value);
  }
  return text;
}

TEST(StepLayout, FollowsTheJobAndThenSpreadsEvenly) {
  EXPECT_EQ(layout_of({}), "a3/4 b1/4 ");
  EXPECT_EQ(layout_of({.tasks = 1}), "a1/4 ");
  EXPECT_EQ(layout_of({.tasks = 8}), "a4/4 b4/4 ");
  EXPECT_EQ(layout_of({.nodes = 2}), "a1/4 b1/4 ");
  EXPECT_EQ(layout_of({.tasks = 4, .cpus_per_task = Cpus{2}}), "a2/4 b2/4 ");
  EXPECT_EQ(layout_of({.tasks = 2, .required_nodes = {"b"}}), "b2/4 ");
  EXPECT_EQ(layout_of({.tasks = 1, .exclusive = true}, {{"a", {.cpus = Cpus{4}}}}), "b1/1 ");
}

TEST(StepLayout, RefusesWhatTheJobDoesNotHave) {
  EXPECT_EQ(layout_of({.tasks = 9}), "");
  EXPECT_EQ(layout_of({.nodes = 3}), "");
  EXPECT_EQ(layout_of({.required_nodes = {"c"}}), "");
  EXPECT_EQ(layout_of({.excluded_nodes = {"a", "b"}}), "");
}

TEST(Letters, AJobsNameCannotAddAHeader) {
  Job job{.owner = {.name = "amy"}, .request = plain_job()};
  job.request.name = "x\nBcc: bob\n\n.";

  EXPECT_THAT(as_message(mail_of_beginning({}, job)), testing::Not(testing::HasSubstr("\nBcc")));
}

}  // namespace
}  // namespace allot
