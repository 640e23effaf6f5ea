#include "tests/worker/core/test_worker.h"

namespace allot::worker {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

void fail_to_launch(TestWorker& worker, std::uint64_t job, bool drains_at_once = false) {
  worker.tell(order_for(job));
  worker.finish(run_of(job), {.ending = Ending::node_fault}, NodeFault{"no scratch", drains_at_once});
}

TEST(NodeHealth, AUsersMistakesNeverDrainTheNode) {
  TestWorker worker;
  worker.connect();
  for (std::uint64_t job = 1; job < 20; ++job) {
    worker.tell(order_for(job));
    worker.finish(run_of(job), {.ending = Ending::launch_failed});
  }
  EXPECT_THAT(worker.sent<link::Health>(), IsEmpty());
}

TEST(NodeHealth, ThreeFaultsInARowDrainItUntilATrialPasses) {
  TestWorker worker;
  worker.connect();
  fail_to_launch(worker, 1);
  worker.tell(order_for(2));
  worker.finish(run_of(2));
  fail_to_launch(worker, 3);
  fail_to_launch(worker, 4);
  EXPECT_THAT(worker.sent<link::Health>(), IsEmpty());
  fail_to_launch(worker, 5);
  EXPECT_THAT(worker.sent<link::Health>().at(0).fault, HasSubstr("no scratch"));
  worker.sent<link::RunEnded>();

  worker.pass(1min);
  const auto trial = worker.did<Assign>().back().assignment.record.run;
  worker.finish(trial, {.ending = Ending::node_fault}, NodeFault{"no scratch"});
  EXPECT_THAT(worker.sent<link::Health>(), IsEmpty());

  worker.pass(1min);
  ASSERT_THAT(worker.did<Assign>(), SizeIs(1));
  worker.finish(trial);
  EXPECT_EQ(worker.sent<link::Health>().at(0).fault, "");
  EXPECT_THAT(worker.sent<link::RunEnded>(), IsEmpty());
}

TEST(NodeHealth, TheEndOfAJobThatMayHaveCausedTheFaultsBringsATrialAtOnce) {
  TestWorker worker;
  worker.connect();
  worker.tell(order_for(1));
  for (std::uint64_t job = 2; job <= 4; ++job) {
    fail_to_launch(worker, job);
  }
  worker.did<Assign>();
  worker.finish(run_of(1));
  worker.pass(1ms);
  EXPECT_THAT(worker.did<Assign>(), SizeIs(1));
}

TEST(NodeHealth, TheMasterHearsOfAFailedPrologBeforeItCanPlaceTheJobAgain) {
  TestWorker worker;
  worker.connect();
  worker.messages.clear();
  fail_to_launch(worker, 1, true);
  ASSERT_THAT(worker.messages, SizeIs(2));
  EXPECT_EQ(std::get<link::Health>(worker.messages[0]).fault, "no scratch");

  worker.tell(link::Recheck{});
  EXPECT_EQ(worker.sent<link::Health>().back().fault, "");
}

TEST(NodeHealth, TheHealthCommandIsHeardBeforeTheFirstJobAndThenAtIntervals) {
  TestWorker worker;
  worker.settings.hooks.health = "check";
  worker.connect();
  EXPECT_THAT(worker.did<CheckHealth>(), SizeIs(1));
  EXPECT_THAT(worker.sent<link::Inventory>(), IsEmpty());
  worker.core.on_health_checked("disk", worker.now);
  EXPECT_EQ(worker.sent<link::Inventory>().at(0).health.fault, "disk");

  worker.pass(1min);
  worker.pass(1min);
  EXPECT_THAT(worker.did<CheckHealth>(), SizeIs(1));
  worker.core.on_health_checked("", worker.now);
  EXPECT_EQ(worker.sent<link::Health>().at(0).fault, "");
}

TEST(NodeHealth, NoIntervalMakesAnythingDueAgainAtOnce) {
  for (const Duration interval : {Duration::min(), Duration{}, Duration::max()}) {
    TestWorker worker;
    worker.settings.hooks.health = "check";
    worker.settings.heartbeat_interval = worker.settings.hooks.health_interval = interval;
    worker.connect();
    worker.core.on_health_checked("", worker.now);
    EXPECT_GT(worker.core.advance(worker.now), worker.now);
    EXPECT_THAT(worker.did<CheckHealth>(), SizeIs(1));
  }
}

TEST(NodeHealth, ASlowHealthCommandDoesNotKeepTheNodeFromJoining) {
  TestWorker worker;
  worker.settings.hooks.health = "check";
  worker.connect();
  worker.pass(2s);
  EXPECT_THAT(worker.sent<link::Inventory>().at(0).health.fault, HasSubstr("not finished"));
}

}  // namespace
}  // namespace allot::worker
