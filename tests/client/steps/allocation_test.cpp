#include "client/steps/allocation.h"

#include <cstdlib>

#include <gtest/gtest.h>

#include "client/dialects/dialect.h"
#include "client/library/submission.h"
#include "common/system/host.h"
#include "tests/client/library/scripted_master.h"

namespace allot {
namespace {

class AllocationWithoutTerminal : public testing::Test {
 protected:
  void TearDown() override {
    for (const auto& [name, value] : saved_) {
      if (value) {
        ::setenv(name, value->c_str(), 1);
      } else {
        ::unsetenv(name);
      }
    }
  }

  // Submits a job, and returns why the wait for it failed.
  std::string wait_on(const ScriptedMaster& master, std::optional<Duration> timeout) {
    set("TERM", "dumb");
    set("ALLOT_DIR", master.client().directory().path());
    Translation translation{.submission = native_submission(Program::command, {"true"}).value(), .default_name = "j"};
    return submit_allocation(nullptr, std::move(translation)).value().await_start(timeout).error().cause;
  }

  const std::vector<api::Response> submitted{{api::Submitted{.ids = {JobId{7}}}}};
  const std::vector<api::Response> not_yet{{api::Awaited{}}};
  const std::vector<api::Response> attended{{api::Done{}}};

 private:
  void set(const char* name, const std::string& value) {
    saved_.emplace_back(name, environment_variable(name));
    ::setenv(name, value.c_str(), 1);
  }

  std::vector<std::pair<const char*, std::optional<std::string>>> saved_;
};

TEST_F(AllocationWithoutTerminal, DoesNotAskWhyItWaits) {
  ScriptedMaster master{{submitted, not_yet, not_yet, {{Error{.cause = "enough"}}}}};
  EXPECT_EQ(wait_on(master, std::nullopt), "enough");
}

TEST_F(AllocationWithoutTerminal, RenewsItsLeaseBeforeAnythingElseOnANewConnection) {
  ScriptedMaster master{{submitted, {}, attended, {{Error{.cause = "enough"}}}}};
  EXPECT_EQ(wait_on(master, std::nullopt), "enough");
  EXPECT_EQ(master.heard<api::RenewLease>(2).job, JobId{7});
}

TEST_F(AllocationWithoutTerminal, StillSaysWhyItGivesUp) {
  ScriptedMaster master{{submitted, not_yet, {{Explanation{.summary = "it is held"}}}, {{api::Verdicts{}}}}};
  EXPECT_EQ(wait_on(master, Duration{}), "job 7 could not start in time: it is held");
}

}  // namespace
}  // namespace allot
