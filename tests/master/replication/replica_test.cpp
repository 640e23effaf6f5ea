#include <gmock/gmock.h>

#include "master/records/records.h"
#include "master/replication/local_state.h"
#include "tests/master/replication/two_hosts.h"

namespace allot::replication {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::string refusal_of(const Result<std::string>& outcome) { return outcome ? "" : outcome.error().cause; }
JobId next_job_of(TestHost& host) { return Records{host.disk}.setting<Counters>().next_job; }

class Joining : public testing::Test, public TwoHosts {};

class InSync : public testing::Test, public TwoHosts {
 public:
  void SetUp() override {
    pair();
    run(1s);
    ASSERT_EQ(copy_state(a), CopyState::in_sync);
  }
  void cut_link(bool cut = true) { a.mute = b.mute = cut; }
};

class WithEtcd : public InSync {
 public:
  void SetUp() override {
    use_etcd();
    InSync::SetUp();
    ASSERT_EQ(in_etcd, a.replica->term());
  }
};

TEST_F(Joining, WithoutAStandbyNothingIsAddedOrAwaited) {
  write(a, "job");
  EXPECT_TRUE(acknowledged.contains("job"));
  EXPECT_EQ(a.contents().size(), 1U);
  EXPECT_TRUE(a.sent.empty());
  EXPECT_FALSE(a.replica->wake_at());
}

TEST_F(Joining, ACopyIsMadeInSmallPartsWhileRowsChangeAndGo) {
  for (int row = 0; row < 400; ++row) {
    write(a, std::to_string(row), std::string(20'000, 'x'));
  }
  pair();
  int turns = 0;
  for (; copy_state(a) != CopyState::in_sync && turns < 200; ++turns) {
    a.replica->tables().erase(Table::receipts, std::to_string((turns * 37) % 400));
    write(a, std::to_string((turns * 53) % 450), std::to_string(turns));
    EXPECT_TRUE(a.replica->term().in_sync || !a.replica->is_waiting());
    run(50ms);
  }
  run(1s);
  EXPECT_GT(turns, 10);
  EXPECT_EQ(copy_state(a), CopyState::in_sync);
  EXPECT_EQ(b.copies, 1);
  EXPECT_LT(a.largest_frame, 400'000U);
  EXPECT_TRUE(a.contents() == b.contents());
}

TEST_F(Joining, AStandbyWithoutAWholeCopyCannotEvenBeForced) {
  pair();
  a.crash();
  EXPECT_THAT(refusal_of(promote(b, true)), HasSubstr("no whole copy"));
}

TEST_F(InSync, AReplyWaitsForTheStandbyAndSoDoesALaterOneWithoutWrites) {
  acknowledged.clear();
  write(a, "job");
  write(a, "");
  EXPECT_TRUE(acknowledged.empty());
  run(100ms);
  EXPECT_EQ(acknowledged, (std::set<std::string>{"job", ""}));
  EXPECT_TRUE(b.has_row("job"));
}

TEST_F(InSync, TheStandbyReportsNothingThatItCouldNotCommit) {
  b.fails_to_commit = true;
  write(a, "job");
  run(1s);
  EXPECT_FALSE(acknowledged.contains("job"));
}

TEST_F(InSync, ALargeBatchArrivesWholeOrNotAtAll) {
  a.replica->tables().put(Table::receipts, "first", std::string(300'000, 'x'));
  write(a, "second", std::string(300'000, 'x'));
  a.sent.pop_back();
  a.crash();
  run(1s);
  EXPECT_FALSE(b.has_row("first"));
}

TEST_F(InSync, TheMasterGoesOnAloneAndAShortAbsenceNeedsNoNewCopy) {
  b.crash();
  write(a, "job");
  run(1500ms);
  EXPECT_FALSE(acknowledged.contains("job"));
  run(1s);
  EXPECT_TRUE(acknowledged.contains("job"));
  EXPECT_EQ(copy_state(a), CopyState::away);
  b.start(now);
  run(1s);
  EXPECT_EQ(copy_state(a), CopyState::in_sync);
  EXPECT_EQ(b.copies, 1);
  EXPECT_TRUE(a.contents() == b.contents());
}

TEST_F(InSync, AStandbyThatStopsInOrderIsNotWaitedFor) {
  stop(b);
  write(a, "job");
  run(100ms);
  EXPECT_TRUE(acknowledged.contains("job"));
}

TEST_F(InSync, AStandbyThatHasMissedTooMuchGetsANewCopy) {
  stop(b);
  run(100ms);
  for (int row = 0; row < 6; ++row) {
    write(a, std::to_string(row), std::string(1'000'000, 'x'));
  }
  b.start(now);
  run(3s);
  EXPECT_EQ(b.copies, 2);
  EXPECT_EQ(b.stores_kept, 0);
  EXPECT_TRUE(a.contents() == b.contents());
}

TEST_F(InSync, ABatchThatOnlyTheStandbyGotIsUndone) {
  a.fails_to_commit = true;
  write(a, "lost");
  run(100ms);
  ASSERT_TRUE(b.has_row("lost"));
  a.start(now);
  run(500ms);
  write(a, "kept");
  run(2s);
  EXPECT_EQ(copy_state(a), CopyState::in_sync);
  EXPECT_FALSE(b.has_row("lost"));
  EXPECT_TRUE(a.contents() == b.contents());
}

TEST_F(InSync, PromotionIsRefusedWhileTheMasterAnswers) {
  EXPECT_THAT(refusal_of(promote(b)), HasSubstr("still answers"));
  EXPECT_TRUE(a.is(Role::master));
}

TEST_F(InSync, APromotedStandbyHasAllThatWasAcknowledgedAndTheOldMasterFollowsIt) {
  write(a, "job");
  run(100ms);
  a.mute = true;
  write(a, "never acknowledged");
  a.crash();
  a.mute = false;
  ASSERT_EQ(refusal_of(promote(b)), "");
  EXPECT_TRUE(b.has_row("job"));
  EXPECT_GT(next_job_of(b), JobId{1'000'000});
  a.start(now);
  run(2s);
  EXPECT_TRUE(a.is(Role::standby));
  EXPECT_EQ(copy_state(b), CopyState::in_sync);
  EXPECT_FALSE(a.has_row("never acknowledged"));
  EXPECT_TRUE(a.contents() == b.contents());
}

TEST_F(InSync, AHandoverSkipsNoIdAndNeedsNoCopy) {
  for (TestHost* next : {&b, &a, &b}) {
    ASSERT_EQ(refusal_of(promote(*next, true)), "");
    run(2s);
    EXPECT_EQ(copy_state(*next), CopyState::in_sync);
    EXPECT_EQ(next_job_of(*next), JobId{1});
  }
  EXPECT_EQ(a.copies + b.copies, 1);
}

TEST_F(InSync, AMasterThatStoppedInOrderIsSucceededEvenAfterTheStandbysRestart) {
  stop(a);
  run(100ms);
  b.crash();
  b.start(now);
  EXPECT_EQ(refusal_of(promote(b)), "");
  EXPECT_EQ(next_job_of(b), JobId{1});
}

TEST_F(InSync, ThatNoLongerHoldsOnceTheMasterIsBack) {
  stop(a);
  run(100ms);
  a.start(now);
  run(1s);
  b.crash();
  run(3s);
  a.crash();
  b.start(now);
  EXPECT_THAT(refusal_of(promote(b)), HasSubstr("may be behind"));
}

TEST_F(InSync, AStandbyThatWasPausedMustBeForced) {
  b.paused = a.mute = true;
  run(3s);
  a.crash();
  b.paused = false;
  EXPECT_THAT(refusal_of(promote(b)), HasSubstr("may be behind"));
  EXPECT_EQ(refusal_of(promote(b, true)), "");
  EXPECT_GT(Records{b.disk}.setting<Counters>().first_job_since_restore, JobId{1'000'000});
}

TEST_F(InSync, ANodeCanTellThatTheMasterWentOnAlone) {
  cut_link();
  run(3s);
  b.replica->on_witness(a.replica->term());
  a.crash();
  EXPECT_THAT(refusal_of(promote(b)), HasSubstr("is behind"));
}

TEST_F(InSync, ANodesWordDeposesNoMaster) {
  a.replica->on_witness({.epoch = 99});
  write(a, "job");
  run(1s);
  EXPECT_TRUE(acknowledged.contains("job"));
}

TEST_F(InSync, AMasterThatWakesAfterAPromotionAcknowledgesNothing) {
  a.paused = true;
  ASSERT_EQ(refusal_of(promote(b)), "");
  cut_link();
  b.sent.clear();
  a.paused = false;
  acknowledged.clear();
  write(a, "");
  write(a, "job");
  run(60s);
  EXPECT_TRUE(acknowledged.empty());
  EXPECT_TRUE(a.is(Role::asking));
  cut_link(false);
  run(2s);
  EXPECT_TRUE(a.is(Role::standby));
}

TEST_F(InSync, AMasterThatRestartsServesOnlyOnceItHasAskedOrIsForced) {
  a.crash();
  b.crash();
  a.start(now);
  run(60s);
  EXPECT_THAT(refusal_of(promote(a)), HasSubstr("may have taken over"));
  EXPECT_TRUE(a.is(Role::asking));
  EXPECT_EQ(refusal_of(promote(a, true)), "");
  EXPECT_TRUE(a.is(Role::master));
}

TEST_F(InSync, OneThatWasAloneWaitsOnlyUntilAPeerThatRunsWouldHaveConnected) {
  b.crash();
  run(3s);
  a.crash();
  a.start(now);
  run(6s);
  EXPECT_TRUE(a.is(Role::asking));
  run(2s);
  EXPECT_TRUE(a.is(Role::master));
}

TEST_F(InSync, WhatAMasterDidAloneIsKeptAsideWhenItIsOverridden) {
  cut_link();
  run(3s);
  write(a, "job");
  ASSERT_EQ(refusal_of(promote(b, true)), "");
  cut_link(false);
  run(3s);
  EXPECT_TRUE(a.is(Role::standby));
  EXPECT_EQ(a.stores_kept, 1);
}

TEST_F(InSync, AMasterWhoseDiskWasRolledBackDoesNotOverwriteTheCopy) {
  const MemoryTables earlier = a.disk;
  write(a, "one");
  write(a, "two");
  run(100ms);
  a.crash();
  a.disk = earlier;
  a.start(now);
  run(1s);
  EXPECT_TRUE(a.is(Role::standby));
  EXPECT_EQ(refusal_of(promote(b)), "");
  run(2s);
  EXPECT_TRUE(a.has_row("two"));
}

TEST_F(InSync, NorDoesOneThatHasLostJustTheLastBatch) {
  const MemoryTables earlier = a.disk;
  write(a, "job");
  run(1s);
  a.crash();
  a.disk = earlier;
  a.start(now);
  run(2s);
  EXPECT_TRUE(a.is(Role::standby));
  EXPECT_EQ(refusal_of(promote(b)), "");
  EXPECT_TRUE(b.has_row("job"));
}

TEST_F(InSync, AMasterThatIsStillSendingItsStoreIsNotOverridden) {
  stop(b);
  run(100ms);
  for (int row = 0; row < 200; ++row) {
    write(a, std::to_string(row), std::string(200'000, 'x'));
  }
  b.start(now);
  EXPECT_THAT(refusal_of(promote(b, true)), HasSubstr("still sending"));
  run(10s);
  EXPECT_EQ(refusal_of(promote(b, true)), "");
  EXPECT_TRUE(b.has_row("199"));
}

TEST_F(InSync, ARestoredStoreLeadsOnEitherHost) {
  const MemoryTables backup = a.disk;
  write(a, "later");
  run(100ms);
  b.crash();
  b.disk = backup;
  lead_from_backup(b.disk, b.membership, now);
  b.disk.commit();
  b.start(now);
  run(5s);
  EXPECT_EQ(copy_state(b), CopyState::in_sync);
  EXPECT_FALSE(a.has_row("later"));
  EXPECT_EQ(a.stores_kept, 1);
}

TEST_F(InSync, ARemovedStandbyIsNotAwaitedAndCannotBePromoted) {
  EXPECT_FALSE(a.replica->enrol({}, now));
  ASSERT_TRUE(a.replica->dismiss());
  run(200ms);
  EXPECT_FALSE(a.membership);
  write(a, "job");
  EXPECT_TRUE(acknowledged.contains("job"));
  EXPECT_THAT(refusal_of(promote(b, true)), HasSubstr("removed"));
}

TEST_F(InSync, OneThatWasAwayMeanwhileIsToldWhenItReturns) {
  b.crash();
  run(3s);
  EXPECT_FALSE(a.replica->dismissal_of("b's key"));
  a.replica->commit_then([&](bool /*wrote*/) { EXPECT_TRUE(a.replica->dismiss()); });
  run(200ms);
  a.crash();
  a.start(now);
  b.start(now);
  b.replica->on_frame(a.replica->dismissal_of("b's key").value(), now);
  EXPECT_THAT(refusal_of(promote(b, true)), HasSubstr("removed"));
}

TEST_F(InSync, SoIsAMasterThatWasAloneAndHasBeenReplaced) {
  b.crash();
  run(3s);
  a.crash();
  b.start(now);
  ASSERT_EQ(refusal_of(promote(b, true)), "");
  run(3s);
  ASSERT_TRUE(b.replica->enrol({.peer = {.host = "c"}}, now));
  cut_link();
  b.sent.clear();
  a.start(now);
  a.replica->on_frame(b.replica->dismissal_of("a's key").value(), now);
  run(5s);
  EXPECT_THAT(refusal_of(promote(a, true)), HasSubstr("removed"));
}

TEST_F(WithEtcd, TheStandbyTakesOverByItselfAndSkipsNoId) {
  a.crash();
  run(3s);
  EXPECT_TRUE(b.is(Role::master));
  EXPECT_EQ(next_job_of(b), JobId{1});
}

TEST_F(WithEtcd, ButNotAfterTheMasterWentOnAlone) {
  cut_link();
  run(3s);
  a.crash();
  run(10s);
  EXPECT_THAT(refusal_of(promote(b)), HasSubstr("is behind"));
  EXPECT_TRUE(b.is(Role::standby));
}

TEST_F(WithEtcd, AMasterThatIsCutOffFromBothAcknowledgesNothing) {
  cut_link();
  a.reaches_etcd = false;
  write(a, "job");
  run(60s);
  EXPECT_TRUE(b.is(Role::master));
  EXPECT_FALSE(acknowledged.contains("job"));
}

TEST_F(WithEtcd, LosingItAloneStopsNothing) {
  a.reaches_etcd = b.reaches_etcd = false;
  run(60s);
  write(a, "job");
  run(100ms);
  EXPECT_TRUE(acknowledged.contains("job"));
}

TEST_F(WithEtcd, OneThatIsDeadCanBeTakenOutOfTheSite) {
  a.reaches_etcd = b.reaches_etcd = false;
  run(5s);
  EXPECT_FALSE(a.replica->dismiss());
  failover = {};
  run(1s);
  b.crash();
  write(a, "job");
  run(3s);
  EXPECT_TRUE(acknowledged.contains("job"));
}

TEST_F(WithEtcd, ButNotBehindTheStandbysBack) {
  cut_link();
  a.reaches_etcd = false;
  failover = {};
  write(a, "job");
  run(20s);
  EXPECT_TRUE(b.is(Role::master));
  EXPECT_FALSE(acknowledged.contains("job"));
}

TEST_F(WithEtcd, AnEmptyOneIsFilledOnlyByAMasterWhoseStandbyFollows) {
  in_etcd.reset();
  run(1s);
  EXPECT_EQ(in_etcd, a.replica->term());
  cut_link();
  run(500ms);
  in_etcd.reset();
  run(20s);
  EXPECT_FALSE(in_etcd);
  EXPECT_TRUE(b.is(Role::standby));
}

TEST_F(WithEtcd, AClaimThatOnlyTheMasterHasReadStillCounts) {
  write(a, "job");
  run(1s);
  b.reaches_etcd = false;
  in_etcd = Term{.epoch = in_etcd->epoch + 1, .generation = in_etcd->generation + 1};
  run(5s);
  EXPECT_TRUE(a.is(Role::standby));
  EXPECT_TRUE(b.is(Role::master));
  EXPECT_TRUE(b.has_row("job"));
}

}  // namespace
}  // namespace allot::replication
