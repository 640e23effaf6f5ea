#include "client/steps/step_client.h"

#include <array>
#include <csignal>

#include <gmock/gmock.h>

#include "common/protocol/codec.h"

namespace allot {
namespace {

// A step client, and the far ends of its streams to n0 and n1, which have a task each.
class StepClientTest : public testing::Test {
 protected:
  void say(std::size_t node, const steps::Up& message) {
    nodes.at(node).send(encode(message));
    exchange();
  }

  void exchange() {
    for (int round = 0; round < 4; ++round) {
      for (std::size_t node = 0; node < nodes.size(); ++node) {
        for (const steps::Packet& packet : nodes.at(node).take_packets(now)) {
          step_client.on_traffic({.node = fmt::format("n{}", node), .bytes = encode(packet)}, now);
        }
      }
      const StepClient::Effects effects = step_client.advance(now);
      for (const StepClient::Text& text : effects.texts) {
        printed += text.bytes;
      }
      for (const api::StepTraffic& traffic : effects.traffic) {
        const std::size_t node = traffic.node == "n1" ? 1 : 0;
        if (const auto message = nodes.at(node).accept(decode<steps::Packet>(traffic.bytes).value(), now)) {
          heard.at(node).push_back(decode<steps::Down>(*message).value());
        }
      }
    }
  }

  Time now{std::chrono::hours{1}};
  Step step{.arguments = {"true"}};
  StepClient step_client{step, {.nodes = {{"n0", 1}, {"n1", 1}}}, {}, now};
  std::array<steps::ReliableStream, 2> nodes;
  std::array<std::vector<steps::Down>, 2> heard;
  std::string printed;
};

TEST_F(StepClientTest, ALargeFenceReachesEveryNodeInPiecesOnceAllHaveJoinedIt) {
  const std::string large(50 * steps::chunk_bytes, 'b');
  say(1, {steps::Contribution{large}});
  EXPECT_EQ(heard[1].size(), 1U);
  say(0, {steps::Contribution{"a"}});
  for (const auto& messages : heard) {
    std::string all;
    for (std::size_t at = 1; at < messages.size(); ++at) {
      const auto& piece = std::get<steps::Gathered>(messages[at].body);
      EXPECT_EQ(piece.last, at + 1 == messages.size());
      all += piece.bytes;
    }
    EXPECT_TRUE(all == "a" + large);
  }
}

TEST_F(StepClientTest, TheTaskThatEndedTheOthersGivesTheExitCode) {
  step.kill_on_bad_exit = true;
  say(0, {steps::Exited{0, {.exit_code = 2}}});
  EXPECT_TRUE(std::holds_alternative<steps::Terminate>(heard[1].back().body));
  say(1, {steps::Exited{1, {.ending = Ending::signalled, .signal = 15}}});
  EXPECT_EQ(step_client.outcome().shell_status(), 2);
  EXPECT_THAT(printed, testing::Not(testing::HasSubstr("task 1")));
}

TEST_F(StepClientTest, ACrashIsNamedThoughAnAbortThatItCausedCameFirst) {
  step.kill_on_bad_exit = true;
  say(0, {steps::Abort{{.exit_code = 14, .detail = "task 0 aborted MPI with code 14"}}});
  say(1, {steps::Exited{1, {.ending = Ending::signalled, .signal = SIGSEGV}}});
  say(0, {steps::Exited{0, {.exit_code = 14}}});
  EXPECT_THAT(printed, testing::HasSubstr("task 1 on n1"));
  EXPECT_THAT(printed, testing::Not(testing::HasSubstr("task 0 on n0")));
  EXPECT_EQ(step_client.outcome().shell_status(), 14);
}

TEST_F(StepClientTest, ALostNodeFailsTheStepThoughEveryKnownTaskSucceeded) {
  say(0, {steps::Exited{0, {.exit_code = 0}}});
  say(0, {steps::Drained{}});
  EXPECT_FALSE(step_client.over());
  step_client.on_job_ended({.ending = Ending::node_lost, .detail = "n1 was lost"});
  exchange();
  EXPECT_TRUE(step_client.over());
  EXPECT_NE(step_client.outcome().shell_status(), 0);
  EXPECT_EQ(printed, "n1 was lost");
}

TEST_F(StepClientTest, AStepThatOutlastsItsScriptSaysSo) {
  say(0, {steps::Stopping{{.exit_code = 0}}});
  EXPECT_EQ(printed, "the job has ended");
}

TEST_F(StepClientTest, ADaemonOfMpirunThatOutlastsItsScriptSaysNothing) {
  step.of_launcher = true;
  say(0, {steps::Stopping{{.exit_code = 0}}});
  step_client.on_job_ended({.exit_code = 0});
  exchange();
  EXPECT_TRUE(step_client.over());
  EXPECT_EQ(printed, "");
}

TEST_F(StepClientTest, StragglersAreEndedSomeTimeAfterTheFirstExit) {
  step.wait_after_first_exit = std::chrono::seconds{1};
  say(0, {steps::Exited{0, {.exit_code = 0}}});
  EXPECT_EQ(heard[1].size(), 1U);
  now += std::chrono::seconds{1};
  exchange();
  EXPECT_TRUE(std::holds_alternative<steps::Terminate>(heard[1].back().body));
}

}  // namespace
}  // namespace allot
