#include "tests/worker/core/test_worker.h"

namespace allot::worker {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

TEST(Session, AnEndIsRepeatedInEachInventoryUntilItIsForgotten) {
  TestWorker worker;
  worker.connect();
  worker.tell(order_for(1));
  worker.tell(order_for(2));
  worker.core.on_disconnected();
  worker.finish(run_of(1), {.exit_code = 3});
  EXPECT_THAT(worker.sent<link::RunEnded>(), IsEmpty());

  worker.connect();
  const auto inventory = worker.sent<link::Inventory>().back();
  EXPECT_THAT(inventory.running, ElementsAre(run_of(2)));
  EXPECT_EQ(inventory.ended.at(0).outcome.exit_code, 3);

  worker.tell(link::Forget{run_of(1)});
  EXPECT_THAT(worker.did<Erase>(), SizeIs(1));
  worker.connect();
  EXPECT_THAT(worker.sent<link::Inventory>().back().ended, IsEmpty());
}

TEST(Session, AnAbsentMasterCostsNoJob) {
  TestWorker worker;
  worker.connect();
  worker.tell(order_for(1));
  worker.core.on_disconnected();
  worker.pass(1000h);
  EXPECT_THAT(worker.did<Instruct>(), IsEmpty());
  EXPECT_THAT(worker.did<SessionEnded>(), SizeIs(1));
  EXPECT_FALSE(worker.core.on_client_frame({}));
}

TEST(Session, AGapEndsItAndNothingAfterTheGapIsObeyed) {
  TestWorker worker;
  worker.connect();
  worker.master.wrap<link::Down>(link::Heartbeat{});
  worker.tell(order_for(1));
  EXPECT_THAT(worker.did<Assign>(), IsEmpty());
  EXPECT_THAT(worker.sent<link::Hello>(), SizeIs(1));
}

TEST(Session, OnlyAResetOfThisSessionCounts) {
  TestWorker worker;
  worker.connect();
  worker.core.on_message({.session = 99, .body = link::Reset{}}, worker.now);
  EXPECT_THAT(worker.sent<link::Hello>(), IsEmpty());
  worker.core.on_message({.session = worker.master.session(), .body = link::Reset{}}, worker.now);
  EXPECT_THAT(worker.sent<link::Hello>(), SizeIs(1));
}

TEST(Session, HelloIsRepeatedAndALateWelcomeIsIgnored) {
  TestWorker worker;
  worker.core.on_connected(worker.now);
  const auto first = worker.sent<link::Hello>().at(0);
  worker.pass(2s);
  worker.tell(link::Welcome{.nonce = first.nonce});
  EXPECT_THAT(worker.sent<link::Inventory>(), IsEmpty());
  worker.welcome();
  EXPECT_THAT(worker.sent<link::Inventory>(), SizeIs(1));
}

TEST(Session, AStartThatComesAfterALongSilenceMustBeRepeatedInANewOne) {
  TestWorker worker;
  worker.connect();
  worker.pass(1min);
  worker.tell(link::Heartbeat{});
  worker.tell(order_for(1));
  EXPECT_THAT(worker.did<Assign>(), IsEmpty());
  worker.welcome();
  worker.tell(order_for(1));
  EXPECT_THAT(worker.did<Assign>(), SizeIs(1));
}

TEST(Session, OtherHardwareOpensANewOne) {
  TestWorker worker;
  worker.connect();
  worker.tell(worker.settings);
  EXPECT_THAT(worker.sent<link::Hello>(), IsEmpty());
  worker.machine.hardware.cpus = {8};
  worker.tell(worker.settings);
  worker.welcome();
  EXPECT_EQ(worker.sent<link::Inventory>().back().hardware.cpus, Cpus{8});
}

TEST(Session, HeartbeatsCarryUsageAndGoOnAfterTheClockIsSetBack) {
  TestWorker worker;
  worker.connect();
  worker.tell(order_for(1));
  worker.core.on_report({Usage{.sample = {run_of(1), {.cpu_time = 7s}}}}, worker.now);
  worker.pass(-24h);
  worker.pass(10s);
  EXPECT_EQ(worker.sent<link::Heartbeat>().at(0).samples.at(0).used.cpu_time, 7s);
}

}  // namespace
}  // namespace allot::worker
