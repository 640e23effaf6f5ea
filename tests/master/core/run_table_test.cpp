#include "master/records/records.h"
#include "tests/master/core/rig.h"

namespace allot {
namespace {

RunPhase stored_phase(const Rig& rig) {
  std::optional<RunPhase> phase;
  rig.tables().scan(Table::runs, {}, [&](std::string_view /*key*/, std::string_view value) {
    phase = decode<StoredRun>(value).value().phase;
    return false;
  });
  return phase.value();
}

void forget_phases(Tables& tables) {
  Records records{tables};
  for (StoredRun& run : records.all<StoredRun>()) {
    run.phase = {};
    records.save(run);
  }
}

api::Control cancel_of(JobId job) { return {.action = api::Action::cancel, .jobs = {{job}}}; }

TEST(RunPhases, ACancelledRunStopsAndThenWaitsForItsOtherNodes) {
  Rig rig;
  Rig::Worker& first = rig.add_node("n1");
  Rig::Worker& second = rig.add_node("n2");
  const JobId job = rig.submit(plain_job(4, 2));
  EXPECT_EQ(stored_phase(rig), RunPhase::running);
  ASSERT_TRUE(rig.ask(amy, cancel_of(job)));
  EXPECT_EQ(stored_phase(rig), RunPhase::stopping);
  rig.send(first, rig.exit_of(job, 1));
  EXPECT_EQ(stored_phase(rig), RunPhase::completing);
  rig.send(second, rig.exit_of(job, 0));
  EXPECT_EQ(rig.task(job).state, State::cancelled);
}

TEST(RunPhases, AStoppingRunOfTheFirstReleaseIsStillStopped) {
  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  const JobId job = rig.submit(plain_job());
  ASSERT_TRUE(rig.ask(amy, cancel_of(job)));
  rig.restart(forget_phases);
  rig.connect(node, {.running = {{job, first_attempt}}});
  EXPECT_EQ(node.take<link::StopRun>().size(), 1);
  rig.send(node, rig.exit_of(job, 1));
  EXPECT_EQ(rig.task(job).state, State::cancelled);
}

TEST(RunPhases, ACompletingRunOfTheFirstReleaseKeepsItsOutcome) {
  Rig rig;
  Rig::Worker& first = rig.add_node("n1");
  Rig::Worker& second = rig.add_node("n2");
  const JobId job = rig.submit(plain_job(4, 2));
  rig.send(first, rig.exit_of(job, 7));
  rig.restart(forget_phases);
  rig.connect(second, {.ended = {rig.exit_of(job, 0)}});
  EXPECT_EQ(rig.task(job).outcome.value().exit_code, 7);
}

TEST(RunningJobs, ARenamedOneNoLongerHoldsASingletonBack) {
  Rig rig;
  rig.add_node("n1");
  const JobId running = rig.submit(plain_job(1));
  JobRequest request = plain_job(1);
  request.singleton = true;
  const JobId singleton = rig.submit(request);
  EXPECT_EQ(rig.task(singleton).state, State::pending);
  ASSERT_TRUE(rig.ask(amy, api::EditJob{.job = {running}, .name = "other"}));
  EXPECT_EQ(rig.task(singleton).state, State::running);
}

TEST(RunningJobs, AnOrderThatANodeWouldIgnoreIsRefused) {
  Rig rig;
  Rig::Worker& node = rig.join("n1");
  rig.connect(node, {.hardware = {.capabilities = {}}});
  const JobId job = rig.submit(plain_job());
  const auto signalled = rig.ask(amy, api::Control{.action = api::Action::signal, .jobs = {{job}}, .signal = 10});
  EXPECT_EQ(signalled.value().verdicts.at(0).error.value().cause,
            "the allot that runs the job on n1 does not support signalling a job");
  EXPECT_EQ(rig.ask(amy, api::EditJob{.job = {job}, .time_limit = std::chrono::hours{1}}).error().cause,
            "the allot that runs the job on n1 does not support changing a time limit");
  EXPECT_EQ(rig.ask(amy, api::OpenStep{.task = job}).error().cause,
            "the allot that runs the job on n1 does not support steps and allocations");
  EXPECT_THAT(node.take<link::SignalRun>(), testing::IsEmpty());
  EXPECT_THAT(node.take<link::SetTimeLimit>(), testing::IsEmpty());
}

TEST(RunningJobs, OneUnderAnOlderSupervisorGetsOnlyWhatThatUnderstands) {
  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  const JobId older = rig.submit(plain_job(1));
  const JobId newer = rig.submit(plain_job(1));
  const RunId run{older, first_attempt};
  rig.connect(node, {.running = {run, {newer, first_attempt}}, .older = {{run, {Capability::signals}}}});
  EXPECT_FALSE(rig.ask(amy, api::EditJob{.job = {older}, .time_limit = std::chrono::hours{1}}));
  EXPECT_TRUE(rig.ask(amy, api::EditJob{.job = {newer}, .time_limit = std::chrono::hours{1}}));
  ASSERT_TRUE(rig.ask(amy, api::Control{.action = api::Action::signal, .jobs = {{older}}, .signal = 10}));
  EXPECT_THAT(node.take<link::SignalRun>(), testing::SizeIs(1));
}

TEST(Runs, ATaskOfAScatteredArrayIsSentWithItsOwnIndexAndTheJobAsItIsNow) {
  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  std::vector<Stride> strides;
  strides.reserve(100);
  for (std::uint32_t pair = 0; pair < 100; ++pair) {
    strides.push_back({4 * pair, (4 * pair) + 1});
  }
  JobRequest array = plain_job();
  array.array = Array{Indices::from(strides).value()};
  const JobId id = rig.submit(array);

  for (std::uint32_t position = 0; position < 200; ++position) {
    const link::StartRun order = node.take<link::StartRun>().at(0);
    EXPECT_EQ(order.job.index_of(order.run.id.task), (4 * (position / 2)) + (position % 2));
    EXPECT_EQ(order.job.tasks(), (TaskRange{id, 200}));
    EXPECT_LE(order.job.request.array->indices.strides.size(), 3);
    EXPECT_EQ(order.job.request.name == "renamed", position > 50);
    if (position == 50) {
      ASSERT_TRUE(rig.ask(amy, api::EditJob{.job = {id}, .name = "renamed"}));
    }
    rig.send(node, rig.exit_of(order.run.id.task, 0));
  }
}

}  // namespace
}  // namespace allot
