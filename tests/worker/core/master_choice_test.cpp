#include <gmock/gmock.h>

#include "tests/worker/core/test_worker.h"

namespace allot::worker {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::SizeIs;

constexpr const char* head = "tcp://head:7118";
constexpr const char* spare = "tcp://spare:7118";

// In a session with head, in epoch 2, and connected to spare too.
class TwoMasters : public testing::Test {
 protected:
  TwoMasters() {
    worker.settings.masters = {head, spare};
    worker.endpoint = head;
    worker.term = {.epoch = 2};
    worker.connect();
    worker.core.on_connected(worker.now, spare);
    worker.did<Follow>();
    worker.sent<link::Inventory>();
  }

  void answer_from(const std::string& endpoint, std::uint64_t epoch) {
    worker.core.on_message({.body = link::Reset{}, .term = {.epoch = epoch}}, worker.now, endpoint);
  }

  TestWorker worker;
};

TEST_F(TwoMasters, TheStandbyIsAskedAtOnceAndHearsOfEachLaterTerm) {
  EXPECT_THAT(worker.did<KnownMasters>(), ElementsAre(KnownMasters{{head, spare}, {.epoch = 2}}));
  EXPECT_THAT(worker.did<Ask>(), ElementsAre(Field(&Ask::endpoint, spare)));
  EXPECT_THAT(worker.sent<link::Hello>(), IsEmpty());

  worker.term.generation = 7;
  worker.tell(link::Heartbeat{});
  EXPECT_EQ(worker.did<Ask>().at(0).message.term.generation, 7);
  EXPECT_EQ(worker.did<KnownMasters>().at(0).term.generation, 7);
}

TEST_F(TwoMasters, ALaterEpochEndsTheSessionWithoutAnyWaitAndJobsRunOn) {
  worker.tell(order_for(1));
  answer_from(spare, 3);
  EXPECT_THAT(worker.did<SessionEnded>(), SizeIs(1));
  EXPECT_THAT(worker.did<Follow>(), ElementsAre(Field(&Follow::endpoint, spare)));

  worker.endpoint = spare;
  worker.term = {.epoch = 3};
  worker.welcome();
  const auto inventory = worker.sent<link::Inventory>().at(0);
  EXPECT_THAT(inventory.running, ElementsAre(run_of(1)));
  EXPECT_EQ(inventory.master_host, "spare");
}

TEST_F(TwoMasters, ADeposedMasterIsNotObeyedEvenWhenItIsTheOnlyOne) {
  answer_from(spare, 3);
  worker.tell(order_for(1));
  worker.core.on_disconnected(spare);
  worker.core.on_disconnected(head);
  worker.connect();
  worker.tell(order_for(2));
  EXPECT_THAT(worker.sent<link::Inventory>(), IsEmpty());
  EXPECT_THAT(worker.did<Assign>(), IsEmpty());
}

TEST_F(TwoMasters, AnotherWayToTheSameMasterIsTakenOnlyIfItIsLocalOrTheFirstIsGone) {
  answer_from(spare, 2);
  EXPECT_THAT(worker.did<Follow>(), IsEmpty());

  worker.core.on_connected(worker.now, "ipc://state");
  answer_from("ipc://state", 2);
  answer_from(head, 2);
  EXPECT_THAT(worker.did<Follow>(), ElementsAre(Field(&Follow::endpoint, "ipc://state")));

  worker.core.on_disconnected("ipc://state");
  answer_from(head, 2);
  EXPECT_THAT(worker.did<Follow>(), ElementsAre(Field(&Follow::endpoint, head)));
}

TEST_F(TwoMasters, TheMasterThatIsLeftIsRememberedWhenItsStandbyIsRemoved) {
  worker.settings.masters.clear();
  worker.tell(worker.settings);
  EXPECT_THAT(worker.did<KnownMasters>().back().masters, ElementsAre(head));
}

TEST(MasterChoice, ARestartedWorkerThatMeetsTheStandbyFirstGoesOnToTheMaster) {
  TestWorker worker{{}, {}, {{head, spare}, {.epoch = 3}}};
  worker.core.on_connected(worker.now, head);
  worker.core.on_connected(worker.now, spare);
  worker.core.on_message({.body = link::Reset{}, .term = {.epoch = 3}}, worker.now, spare);
  EXPECT_EQ(worker.did<Follow>().back().endpoint, spare);
}

TEST(MasterChoice, WithOneMasterNothingIsAskedOrSaved) {
  TestWorker worker;
  worker.connect();
  worker.pass(1min);
  EXPECT_THAT(worker.did<Ask>(), IsEmpty());
  EXPECT_THAT(worker.did<KnownMasters>(), IsEmpty());
}

}  // namespace
}  // namespace allot::worker
