#include "common/model/run.h"

#include <csignal>

#include <gtest/gtest.h>

namespace allot {
namespace {

TEST(Outcome, TellsASignalFromAnExitCode) {
  const Outcome exited{.exit_code = 139};
  const Outcome killed{.ending = Ending::signalled, .signal = SIGSEGV};
  EXPECT_EQ(exited.reason(), "exited with code 139");
  EXPECT_EQ(killed.reason(), "killed by SIGSEGV");
  EXPECT_EQ(killed.shell_status(), 139);
}

TEST(Outcome, AJobThatExitsCleanlyWhenToldToStopHasNotSucceeded) {
  const Outcome timed_out{.ending = Ending::time_limit, .exit_code = 0};
  EXPECT_EQ(timed_out.final_state(), State::failed);
  EXPECT_EQ(timed_out.shell_status(), 1);
  EXPECT_EQ(Outcome{.ending = Ending::dependency}.final_state(), State::cancelled);
}

TEST(Tally, AnActiveTaskOutranksAFailedOne) {
  EXPECT_EQ((Tally{.held = 1, .failed = 9}.state()), State::held);
  EXPECT_EQ((Tally{.completed = 9, .failed = 1, .cancelled = 1}.state()), State::failed);
}

}  // namespace
}  // namespace allot
