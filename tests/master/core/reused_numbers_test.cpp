#include "master/backup/recovery.h"
#include "master/records/records.h"
#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;

StepId number_of_a_new_step(Rig& rig, JobId job) {
  return std::get<StepLayout>(rig.request(amy, {.body = api::OpenStep{.task = job}}).body).step;
}

TEST(StepNumbers, NoneIsUsedAgainAfterARestoreNorAfterAnotherOfTheSameBackup) {
  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  const JobId job = rig.submit(plain_job());
  StoredRun in_backup;
  rig.restart([&](Tables& tables) { in_backup = Records{tables}.all<StoredRun>().at(0); });
  const Time taken = rig.now;
  rig.connect(node, {.running = {{job, first_attempt}}});
  StepId last = number_of_a_new_step(rig, job);

  for (int restores = 0; restores < 2; ++restores) {
    rig.pass(1s, {&node});
    rig.restart([&](Tables& tables) {
      Records{tables}.save(in_backup);
      recover(tables, {.taken = taken}, rig.now);
    });
    rig.connect(node, {.running = {{job, first_attempt}}});
    const StepId next = number_of_a_new_step(rig, job);
    EXPECT_GT(next, last);
    last = next;
  }
}

TEST(StepNumbers, NoneIsUsedAgainInARunThatIsAdoptedTwice) {
  Rig rig;
  ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = "node_timeout = '20s'\nrequeue_on_silence = true"}));
  Rig::Worker& node = rig.add_node("n1");
  const JobId job = rig.submit(plain_job());
  StepId last = number_of_a_new_step(rig, job);

  for (int adoptions = 0; adoptions < 2; ++adoptions) {
    rig.pass(1min);
    ASSERT_EQ(rig.task(job).state, State::pending);
    rig.connect(node, {.running = {{job, first_attempt}}});
    const StepId next = number_of_a_new_step(rig, job);
    EXPECT_GT(next, last);
    last = next;
  }
}

TEST(Restore, AJobStaysHeldWhenAPowerCutBringsBackANodesRecordOfIt) {
  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  const JobId job = rig.submit(plain_job());
  rig.restart([&](Tables& tables) { recover(tables, {.taken = rig.now}, rig.now); });
  rig.connect(node, {});
  ASSERT_EQ(rig.task(job).state, State::held);

  rig.connect(node, {.running = {{job, first_attempt}}});
  rig.send(node,
           link::RunEnded{.run = {job, first_attempt}, .time = rig.now, .outcome = {.ending = Ending::node_lost}});
  EXPECT_EQ(rig.task(job).state, State::held);
}

// The master has never started the job, as after a restore, and the node misses the orders to forget and to start it.
TEST(AttemptNumbers, TheEndOfARunThatTheBackupMissedIsNotTakenForThatOfTheNextWithItsNumber) {
  for (const bool was_still_running : {false, true}) {
    Rig rig;
    Rig::Worker& node = rig.add_node("n1");
    rig.disconnect(node);
    const JobId job = rig.submit(plain_job());
    const link::RunEnded missed = rig.exit_of(job, 1);
    if (was_still_running) {
      rig.connect(node, {.running = {missed.run}});
      rig.send(node, missed);
    } else {
      rig.connect(node, {.ended = {missed}});
    }
    ASSERT_EQ(node.take<link::StartRun>().size(), 1);

    rig.restart();
    rig.pass(1s);
    rig.connect(node, {.ended = {missed}});
    EXPECT_EQ(rig.task(job).state, State::running);
    EXPECT_EQ(node.take<link::StartRun>().size(), 1);

    rig.send(node, rig.exit_of(job, 0));
    EXPECT_EQ(rig.task(job).state, State::completed);
  }
}

}  // namespace
}  // namespace allot
