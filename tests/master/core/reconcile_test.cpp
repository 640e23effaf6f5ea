#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Reconciling : public testing::Test {
 protected:
  RunId start(const JobRequest& job = plain_job()) {
    rig.submit(job);
    return node.take<link::StartRun>().at(0).run.id;
  }

  RunId start_one_that_may_run_twice() {
    JobRequest job = plain_job();
    job.requeue_on_silence = true;
    return start(job);
  }

  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
};

TEST_F(Reconciling, AStartThatNeverArrivedIsSentAgainAsTheSameAttempt) {
  const RunId run = start();
  rig.restart();
  rig.connect(node);

  EXPECT_EQ(node.take<link::StartRun>().at(0).run.id, run);
}

TEST_F(Reconciling, ARunningJobIsLeftAloneAndKeepsItsCpus) {
  const RunId run = start();
  const JobId next = rig.submit(plain_job());
  rig.restart();
  rig.connect(node, {.running = {run}});

  EXPECT_THAT(node.inbox, SizeIs(1));  // the welcome
  EXPECT_EQ(rig.task(next).state, State::pending);
}

TEST_F(Reconciling, AnExitWhileTheMasterWasAwayKeepsItsCode) {
  const RunId run = start();
  rig.restart();
  rig.connect(node, {.ended = {rig.exit_of(run.task, 7)}});

  EXPECT_EQ(rig.task(run.task).outcome->exit_code, 7);
  EXPECT_THAT(node.take<link::Forget>(), SizeIs(1));
}

TEST_F(Reconciling, ARebootRequeuesAJobAndFailsOneThatMayNotStartTwice) {
  JobRequest once = plain_job(2);
  once.requeue = false;
  const RunId fragile = start(once);
  const RunId hardy = start(plain_job(2));
  rig.connect(node, {.boot_id = "another"});

  EXPECT_EQ(rig.task(fragile.task).state, State::failed);
  const auto starts = node.take<link::StartRun>();
  ASSERT_THAT(starts, SizeIs(1));
  EXPECT_EQ(starts[0].run.id, (RunId{hardy.task, Attempt{2}}));
}

TEST_F(Reconciling, TheNodeTimeoutCountsAfreshWhenTheMasterRestarts) {
  const RunId run = start_one_that_may_run_twice();
  rig.pass(4min);
  rig.restart();
  rig.pass(4min);
  EXPECT_EQ(rig.task(run.task).state, State::running);

  rig.pass(2min);
  EXPECT_EQ(rig.task(run.task).state, State::pending);
}

TEST_F(Reconciling, AMasterThatWasPausedBlamesNoNode) {
  const RunId run = start_one_that_may_run_twice();
  rig.now += 1h;
  rig.pass(1s);

  EXPECT_EQ(rig.task(run.task).state, State::running);
}

TEST_F(Reconciling, ALostAttemptThatWasNotReplacedIsAdopted) {
  const RunId run = start_one_that_may_run_twice();
  rig.pass(6min);
  rig.restart();
  rig.connect(node, {.running = {run}});

  EXPECT_EQ(rig.task(run.task).run->id, run);
  EXPECT_THAT(node.take<link::StopRun>(), IsEmpty());
  EXPECT_THAT(node.take<link::StartRun>(), IsEmpty());
}

TEST_F(Reconciling, AReplacedAttemptDiesBeforeItsNodeTakesWork) {
  const RunId run = start_one_that_may_run_twice();
  auto& other = rig.add_node("n2");
  rig.pass(6min, {&other});
  ASSERT_EQ(other.take<link::StartRun>().at(0).run.id.attempt, Attempt{2});
  rig.submit(plain_job());

  rig.connect(node, {.running = {run}});
  EXPECT_EQ(node.take<link::StopRun>().at(0).run, run);
  EXPECT_THAT(node.take<link::StartRun>(), IsEmpty());

  rig.send(node, rig.exit_of(run.task, 0));
  EXPECT_THAT(node.take<link::StartRun>(), SizeIs(1));
  EXPECT_EQ(rig.task(run.task).state, State::running);
}

TEST_F(Reconciling, ACancellationOutlivesARestartAndIsNotUndoneByLosingTheNode) {
  const RunId run = start_one_that_may_run_twice();
  rig.disconnect(node);
  ASSERT_TRUE(rig.ask(amy, api::Control{.jobs = {{run.task}}}));
  rig.restart();
  rig.connect(node, {.running = {run}});
  EXPECT_THAT(node.take<link::StopRun>(), SizeIs(1));

  rig.pass(6min);
  EXPECT_EQ(rig.task(run.task).state, State::cancelled);
}

TEST_F(Reconciling, AGapInTheNumberingEndsTheSession) {
  const RunId run = start();
  node.channel->wrap<link::Up>(link::Heartbeat{});
  rig.send(node, rig.exit_of(run.task, 0));

  EXPECT_THAT(node.take<link::Reset>(), SizeIs(1));
  EXPECT_THAT(rig.task(run.task).reason, HasSubstr("not answering"));
}

TEST_F(Reconciling, AWideJobEndsOnAllItsNodesBeforeTheyAreFree) {
  auto& other = rig.add_node("n2");
  const RunId run = start(plain_job(4, 2));
  const JobId next = rig.submit(plain_job());
  rig.send(other, link::RunEnded{.run = run, .time = rig.now, .outcome = {.ending = Ending::out_of_memory}});
  EXPECT_THAT(node.take<link::StopRun>(), SizeIs(1));
  EXPECT_EQ(rig.task(next).state, State::pending);

  rig.send(node,
           link::RunEnded{.run = run, .time = rig.now, .outcome = {.ending = Ending::out_of_memory, .signal = 15}});
  EXPECT_EQ(rig.task(run.task).outcome->ending, Ending::out_of_memory);
  EXPECT_EQ(rig.task(next).state, State::running);
}

TEST_F(Reconciling, ALateCancellationKeepsTheScriptsExitCode) {
  auto& other = rig.add_node("n2");
  const RunId run = start(plain_job(4, 2));
  rig.send(node, rig.exit_of(run.task, 3));
  ASSERT_TRUE(rig.ask(amy, api::Control{.jobs = {{run.task}}}));
  rig.send(other, rig.exit_of(run.task, 0));

  EXPECT_EQ(rig.task(run.task).outcome->exit_code, 3);
}

TEST_F(Reconciling, ANodeCannotEndAnothersRun) {
  const RunId run = start();
  rig.send(rig.add_node("n2"), rig.exit_of(run.task, 0));

  EXPECT_EQ(rig.task(run.task).state, State::running);
}

TEST_F(Reconciling, AnAllocationGoesWithItsClientButNotWithARestart) {
  JobRequest allocation = plain_job();
  allocation.launch = {.program = Program::allocation, .directory = "/"};
  const JobId job = rig.submit(allocation, ConnectionId{1});
  rig.restart();
  rig.connect(node, {.running = {{job, first_attempt}}});
  rig.pass(30s, {&node});
  ASSERT_TRUE(rig.ask(amy, api::RenewLease{job}, ConnectionId{2}));
  rig.pass(5min, {&node});
  EXPECT_THAT(node.take<link::StopRun>(), IsEmpty());

  rig.hang_up(ConnectionId{2});
  EXPECT_THAT(node.take<link::StopRun>(), SizeIs(1));
}

}  // namespace
}  // namespace allot
