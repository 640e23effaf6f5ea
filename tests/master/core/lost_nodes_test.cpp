#include "master/backup/recovery.h"
#include "master/records/clock_step.h"
#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// A job starts on n1. n2 joins later, and stays in touch.
class SilentNode : public testing::Test {
 protected:
  void set_site(const std::string& text) { ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = text})); }

  RunId start(const JobRequest& job = plain_job()) {
    rig.submit(job);
    spare = spare != nullptr ? spare : &rig.add_node("n2");
    return node.take<link::StartRun>().at(0).run.id;
  }

  RunId start_on_both(JobRequest job) {
    spare = &rig.add_node("n2");
    job.demand.parts = plain_job(4, 2).demand.parts;
    return start(job);
  }

  void pass(Duration span) { rig.pass(span, {spare}); }

  api::Verdict order(api::Action action, JobId job, bool force = false) {
    return rig.ask(amy, api::Control{.action = action, .jobs = {{job}}, .force = force}).value().verdicts.at(0);
  }

  // 0 unless it is running.
  std::uint32_t attempt_of(RunId run) {
    const TaskView view = rig.task(run.task);
    return view.state == State::running ? std::to_underlying(view.run->id.attempt) : 0;
  }

  [[nodiscard]] link::RunEnded end_of(RunId run, Outcome outcome) const {
    return {.run = run, .time = rig.now, .outcome = std::move(outcome)};
  }

  static JobRequest once() {
    JobRequest job = plain_job();
    job.requeue = false;
    return job;
  }

  static JobRequest limited(JobRequest job = plain_job()) {
    job.demand.time_limit = 1h;
    return job;
  }

  void restore() {
    rig.restart([&](Tables& tables) { recover(tables, {.taken = rig.now}, rig.now); });
  }

  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  Rig::Worker* spare = nullptr;
};

TEST_F(SilentNode, ItsJobKeepsItsLicenceAcrossARestartAndItsRealOutcomeCounts) {
  set_site("resources.licence = 1");
  JobRequest licensed = once();
  licensed.demand.counted = {{"licence", 1}};
  const RunId run = start(licensed);
  const JobId next = rig.submit(licensed);
  pass(6min);
  rig.restart();
  rig.connect(*spare);
  EXPECT_THAT(rig.task(run.task).reason, AllOf(HasSubstr("n1 is unreachable"), HasSubstr("allot cancel --force 1")));
  pass(1h);
  EXPECT_EQ(attempt_of(run), 1);
  EXPECT_EQ(rig.task(next).state, State::pending);

  rig.connect(node, {.ended = {rig.exit_of(run.task, 0)}});
  EXPECT_EQ(rig.task(run.task).state, State::completed);
  EXPECT_EQ(rig.task(next).state, State::running);
}

TEST_F(SilentNode, AJobThatIsStillThereGoesOn) {
  const RunId run = start();
  pass(6min);
  EXPECT_THAT(rig.ask(amy, api::Explain{{run.task}}).value().details,
              AllOf(testing::Contains(HasSubstr("allot requeue 1")), testing::Contains(HasSubstr("nodes remove n1"))));
  rig.connect(node, {.running = {run}});
  EXPECT_EQ(attempt_of(run), 1);
  EXPECT_EQ(rig.task(run.task).reason, "");
  EXPECT_THAT(node.take<link::StopRun>(), IsEmpty());
}

TEST_F(SilentNode, AJobThatNeverArrivedStillHasItsOneAttempt) {
  const RunId run = start(once());
  pass(6min);
  rig.connect(node);
  EXPECT_EQ(node.take<link::StartRun>().at(0).run.id, run);
}

TEST_F(SilentNode, ARequeueWaitsUnlessTheNodeIsUnreachableOrItIsForced) {
  const RunId run = start();
  rig.disconnect(node);
  EXPECT_THAT(order(api::Action::requeue, run.task).delay, HasSubstr("until node n1 answers"));
  pass(6min);
  EXPECT_EQ(attempt_of(run), 1);
  EXPECT_EQ(order(api::Action::requeue, run.task).delay, "");
  EXPECT_EQ(attempt_of(run), 2);

  rig.disconnect(*spare);
  order(api::Action::requeue, run.task, true);
  EXPECT_EQ(rig.task(run.task).state, State::pending);
}

TEST_F(SilentNode, ACancellationWaitsUnlessItIsForced) {
  const RunId run = start();
  pass(6min);
  EXPECT_THAT(order(api::Action::cancel, run.task).delay, HasSubstr("allot cancel --force 1"));
  pass(6min);
  EXPECT_THAT(rig.task(run.task).reason, AllOf(HasSubstr("stopping: cancelled"), HasSubstr("unreachable")));
  EXPECT_TRUE(rig.task(run.task).stopping);
  EXPECT_EQ(order(api::Action::cancel, run.task, true).delay, "");
  EXPECT_EQ(rig.task(run.task).state, State::cancelled);

  rig.connect(node, {.running = {run}});
  EXPECT_THAT(node.take<link::StopRun>(), SizeIs(1));
}

TEST_F(SilentNode, RemovingItRequeuesItsJobWhichPaysNothingForTheWait) {
  const RunId run = start();
  pass(1h);
  ASSERT_TRUE(rig.ask(root_uid, api::RemoveNodes{.nodes = {"n1"}}));
  EXPECT_EQ(attempt_of(run), 2);
  const api::UsagePage page = rig.ask(amy, api::ReadUsage{.until = rig.now + 1h}).value();
  EXPECT_NEAR(page.rows.at(0).usage.cpu_seconds, 4 * 300, 4 * 10);
}

TEST_F(SilentNode, TheSiteMayRequeueAllThatCanStartTwice) {
  JobRequest half = plain_job(2);
  const RunId hardy = start(half);
  half.requeue = false;
  half.demand.parts.front().required_nodes = {"n1"};
  const RunId fragile = start(half);
  pass(6min);
  set_site("requeue_on_silence = true");
  pass(10s);
  EXPECT_EQ(attempt_of(hardy), 2);
  EXPECT_EQ(attempt_of(fragile), 1);
}

TEST_F(SilentNode, TheTimeLimitCountsFromWhenTheJobWasSeenRunningWhateverTheClockSays) {
  const RunId run = start(limited());
  rig.pass(1min, {&node, spare});
  rig.send(node, link::Heartbeat{{{.run = run}}});
  rig.now += 24h;
  rig.restart([](Tables& tables) { carry_over_clock_step(tables, 24h); });
  rig.connect(*spare);
  pass(1h);
  EXPECT_EQ(attempt_of(run), 1);
  pass(30s);
  EXPECT_EQ(attempt_of(run), 2);
}

TEST_F(SilentNode, AShorterLimitThatTheNodeMayHaveMissedDoesNotCount) {
  const RunId run = start(limited());
  ASSERT_TRUE(rig.ask(amy, api::EditJob{.job = {run.task}, .time_limit = 1min}));
  pass(65min);
  EXPECT_EQ(attempt_of(run), 1);
  pass(1min);
  EXPECT_EQ(attempt_of(run), 2);
}

TEST_F(SilentNode, AJobThatFailedAtItsLimitGetsItsRealOutcomeLater) {
  const RunId run = start(limited(once()));
  const Time started = rig.now;
  pass(1min);
  const link::RunEnded success = rig.exit_of(run.task, 0);
  pass(70min);
  ASSERT_EQ(rig.task(run.task).state, State::failed);

  rig.connect(node, {.ended = {success}});
  rig.restart();
  const JobView job = rig.ask(amy, api::ListJobs{.jobs = {{run.task}}}).value().jobs.at(0);
  EXPECT_EQ(job.tally.completed, 1);
  EXPECT_EQ(job.tally.failed, 0);
  EXPECT_EQ(job.first_started, started);
  EXPECT_EQ(job.tasks.at(0).ended, success.time);
  EXPECT_NEAR(rig.ask(amy, api::ReadUsage{.until = rig.now + 1h}).value().rows.at(0).usage.cpu_seconds, 240, 1e-6);
}

TEST_F(SilentNode, SoDoesEveryTaskOfAnArray) {
  JobRequest array = limited(plain_job(2));
  array.requeue = false;
  array.array = parse_array("1-2").value();
  const JobId first = start(array).task;
  const std::vector ends{rig.exit_of(first, 0), rig.exit_of(first + 1, 0)};
  pass(70min);
  rig.connect(node, {.ended = ends});
  EXPECT_EQ(rig.ask(amy, api::ListJobs{.jobs = {{first}}}).value().jobs.at(0).tally.completed, 2);
}

TEST_F(SilentNode, OnlyAFenceThatSucceedsFreesTheJob) {
  set_site("hooks.fence = 'off'");
  const RunId run = start();
  pass(6min);
  ASSERT_THAT(rig.fences, SizeIs(1));
  rig.answer_fence(fail("no route"));
  pass(4min);
  EXPECT_THAT(rig.fences, IsEmpty());
  EXPECT_EQ(attempt_of(run), 1);
  pass(2min);
  rig.answer_fence("");
  EXPECT_EQ(attempt_of(run), 2);
  pass(6min);
  EXPECT_THAT(rig.fences, IsEmpty());
}

TEST_F(SilentNode, OneUsersWorkerCannotHaveAHostFenced) {
  set_site("hooks.fence = 'off'");
  rig.disconnect(node);
  Rig::Worker& own = rig.join("fileserver", amy);
  rig.connect(own);
  rig.submit(plain_job());
  ASSERT_THAT(own.take<link::StartRun>(), SizeIs(1));
  rig.pass(12min, {});
  EXPECT_THAT(rig.fences, IsEmpty());
}

TEST_F(SilentNode, AFenceSaysNothingOfANodeThatHasBeenBackSince) {
  set_site("hooks.fence = 'off'");
  const RunId run = start();
  pass(6min);
  rig.connect(node, {.running = {run}});
  pass(6min);
  ASSERT_THAT(rig.fences, SizeIs(2));
  rig.answer_fence("");
  EXPECT_EQ(attempt_of(run), 1);
  rig.answer_fence("");
  EXPECT_EQ(attempt_of(run), 2);
}

TEST_F(SilentNode, AWideJobIsNotRetriedWhileAPartMayLive) {
  JobRequest job = plain_job();
  job.retries = 1;
  const RunId run = start_on_both(job);
  rig.pass(6min, {&node});
  EXPECT_THAT(node.take<link::StopRun>(), IsEmpty());
  rig.send(node, rig.exit_of(run.task, 1));
  rig.pass(6min, {&node});
  EXPECT_EQ(attempt_of(run), 1);
  EXPECT_THAT(rig.task(run.task).reason, HasSubstr("n2 is unreachable"));

  rig.connect(*spare, {.running = {run}});
  rig.send(*spare, end_of(run, spare->take<link::StopRun>().at(0).outcome));
  rig.pass(2s);
  EXPECT_EQ(attempt_of(run), 2);
}

TEST_F(SilentNode, AWideJobThatFailedWithoutItCanBeRequeued) {
  const RunId run = start_on_both(plain_job());
  rig.pass(6min, {&node});
  rig.send(node, rig.exit_of(run.task, 1));
  order(api::Action::requeue, run.task);
  EXPECT_EQ(rig.task(run.task).state, State::pending);
}

TEST_F(SilentNode, AWideJobThatHasSucceededDoesNotWait) {
  const RunId run = start_on_both(plain_job());
  rig.send(node, rig.exit_of(run.task, 0));
  rig.restart();
  rig.pass(6min);
  EXPECT_EQ(rig.task(run.task).state, State::completed);
}

using UnstartedJob = SilentNode;

TEST_F(UnstartedJob, IsTriedAgainAlthoughItMayNotStartTwice) {
  const RunId run = start(once());
  rig.send(node, end_of(run, {.ending = Ending::node_fault}));
  EXPECT_EQ(attempt_of(run), 2);
}

TEST_F(UnstartedJob, IsNotOneWhoseScriptRanWhileAnotherNodeFailed) {
  const RunId run = start_on_both(once());
  rig.send(*spare, end_of(run, {.ending = Ending::node_fault}));
  rig.send(node, end_of(run, {.ending = Ending::node_fault, .signal = 15}));
  EXPECT_EQ(rig.task(run.task).state, State::failed);
}

TEST_F(UnstartedJob, IsNotOneWhoseFirstNodeCannotTell) {
  const RunId run = start_on_both(once());
  rig.send(*spare, end_of(run, {.ending = Ending::node_fault}));
  rig.connect(node, {.boot_id = "another"});
  EXPECT_EQ(rig.task(run.task).state, State::failed);
}

using RestoredJob = SilentNode;

TEST_F(RestoredJob, IsHeldIfItsNodeHasForgottenIt) {
  const RunId run = start();
  restore();
  rig.connect(node);
  EXPECT_EQ(rig.task(run.task).state, State::held);
  order(api::Action::release, run.task);
  EXPECT_EQ(attempt_of(run), 2);
}

TEST_F(RestoredJob, ThatWaitedAppendsInItsFirstAttemptAndANewOneDoesNot) {
  rig.disconnect(node);
  JobRequest replacing = plain_job(1);
  replacing.launch.old_output = OldContents{};
  const JobId waiting = rig.submit(replacing);
  restore();
  rig.connect(node);
  EXPECT_EQ(rig.task(waiting).state, State::held);
  order(api::Action::release, waiting);
  EXPECT_FALSE(node.take<link::StartRun>().at(0).job.request.launch.replaced_in(Stream::output));
  rig.submit(plain_job(1));
  EXPECT_TRUE(node.take<link::StartRun>().at(0).job.request.launch.replaced_in(Stream::output));
}

TEST_F(RestoredJob, ThatWasSeenRunningIsRequeuedAsUsual) {
  const RunId run = start();
  restore();
  rig.connect(node, {.running = {run}});
  rig.connect(node, {.boot_id = "another"});
  EXPECT_EQ(attempt_of(run), 2);
}

}  // namespace
}  // namespace allot
