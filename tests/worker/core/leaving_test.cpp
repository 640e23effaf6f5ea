#include "tests/worker/core/test_worker.h"

namespace allot::worker {
namespace {

using namespace std::chrono_literals;
using testing::IsEmpty;
using testing::SizeIs;

TEST(OverflowLease, WhenItsOuterJobEndsItStopsItsJobsAndThenSaysSo) {
  TestWorker worker{{}, OverflowLease{.ends = TestWorker::beginning + 1h}};
  worker.pass(10s);
  worker.connect();
  EXPECT_EQ(worker.sent<link::Inventory>().at(0).time_left, 1h - 10s);
  worker.tell(order_for(1));
  worker.pass(1h);
  EXPECT_THAT(worker.sent<link::Health>(), SizeIs(1));
  EXPECT_THAT(worker.did<Instruct>(), SizeIs(1));
  EXPECT_THAT(worker.sent<link::Leaving>(), IsEmpty());

  worker.finish(run_of(1), {.ending = Ending::node_lost});
  EXPECT_THAT(worker.sent<link::Leaving>(), SizeIs(1));
  EXPECT_FALSE(worker.core.has_left());
  worker.tell(link::Dismissed{});
  EXPECT_TRUE(worker.core.has_left());
}

TEST(Shutdown, TheWorkerStaysUntilTheMasterHasStoredTheEnds) {
  TestWorker worker;
  worker.connect();
  worker.tell(order_for(1, {.resources = {.cpus = {4}}}));
  worker.tell(order_for(2));
  worker.core.leave(worker.now);
  EXPECT_EQ(worker.sent<link::Health>().at(0).fault, "it is shutting down");
  EXPECT_TRUE(worker.sent<link::RunEnded>().at(0).outcome.never_began());
  worker.finish(run_of(1), {.ending = Ending::node_lost});
  worker.tell(link::Forget{run_of(2)});
  EXPECT_FALSE(worker.core.has_left());
  worker.tell(link::Forget{run_of(1)});
  EXPECT_TRUE(worker.core.has_left());
}

TEST(Shutdown, ASilentMasterHoldsItUpForFiveSeconds) {
  TestWorker worker;
  worker.connect();
  worker.tell(order_for(1));
  worker.core.leave(worker.now);
  worker.pass(4s);
  EXPECT_FALSE(worker.core.has_left());
  worker.pass(1s);
  EXPECT_TRUE(worker.core.has_left());
}

TEST(OverflowLease, AJobThatComesWhileItLeavesIsHandedBack) {
  TestWorker worker{{}, OverflowLease{}};
  worker.connect();
  worker.tell(order_for(1));
  EXPECT_THAT(worker.did<Assign>(), SizeIs(1));
  worker.core.leave(worker.now);
  worker.tell(order_for(2));
  EXPECT_THAT(worker.did<Assign>(), IsEmpty());
  EXPECT_EQ(worker.sent<link::RunEnded>().at(0).outcome.ending, Ending::node_fault);

  worker.finish(run_of(1), {.ending = Ending::node_lost});
  EXPECT_THAT(worker.sent<link::Leaving>(), SizeIs(1));
}

TEST(OverflowLease, ItGivesUpOnAMasterThatNeverAnswers) {
  TestWorker worker{{}, OverflowLease{.idle_time = 2min}};
  worker.pass(0s);
  worker.pass(119s);
  EXPECT_FALSE(worker.core.has_left());
  worker.pass(1s);
  EXPECT_TRUE(worker.core.has_left());
}

TEST(OverflowLease, WithoutAMasterItFinishesItsJobsAndWaitsLongToReportThem) {
  TestWorker worker{{}, OverflowLease{.idle_time = 1s}};
  worker.connect();
  worker.tell(order_for(1));
  worker.core.on_disconnected();
  worker.pass(5h);
  worker.finish(run_of(1));
  worker.pass(59min);
  EXPECT_FALSE(worker.core.has_left());
  worker.pass(1min);
  EXPECT_TRUE(worker.core.has_left());
}

}  // namespace
}  // namespace allot::worker
