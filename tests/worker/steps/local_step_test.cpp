#include <fcntl.h>

#include <map>

#include "common/protocol/codec.h"
#include "common/steps/reliable_stream.h"
#include "tests/worker/supervisor/supervised_run.h"

namespace allot::worker {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// The test as the client of step 0, in an allocation on n1.
class LocalStepTest : public testing::Test {
 protected:
  LocalStepTest() {
    job.launch().program = Program::allocation;
    job.each_turn = [this] { receive(); };
  }

  static steps::Start tasks(std::uint32_t count, const std::string& script) {
    return {.layout = {.run = SupervisedRun::id, .nodes = {{.node = "n1", .tasks = count}}},
            .arguments = {"/bin/sh", "-c", script}};
  }

  void begin(steps::Start start) {
    job.start();
    send(std::move(start));
  }

  void send(decltype(steps::Down::body) body) {
    stream.send(encode(steps::Down{std::move(body)}));
    transmit();
  }

  void wait_until(const std::function<bool()>& done) {
    job.wait_until([&] {
      transmit();
      return done();
    });
  }

  void wait_for_output(std::uint32_t rank, std::string_view text) {
    wait_until([&] { return output[rank].contains(text); });
  }

  template <class Message>
  Message wait_for() {
    const auto is_wanted = [](const steps::Up& message) { return std::holds_alternative<Message>(message.body); };
    wait_until([&] { return std::ranges::any_of(heard, is_wanted); });
    return std::get<Message>(std::ranges::find_if(heard, is_wanted)->body);
  }

  // As SupervisedRun::signals_seen(), for rank 0.
  std::string signals_seen() {
    send(steps::Signal{SIGWINCH});
    wait_for_output(0, "WINCH\n");
    const std::string seen = std::exchange(output[0], "");
    return seen.substr(0, seen.find("WINCH"));
  }

  SupervisedRun job{""};
  steps::ReliableStream stream;
  bool reads = true;
  std::uint64_t unread_chunks = 0;
  std::vector<steps::Up> heard;
  std::map<std::uint32_t, std::string> output;
  std::map<std::uint32_t, std::string> errors;
  std::map<std::uint32_t, Outcome> exits;

 private:
  void transmit() {
    for (; reads && unread_chunks > 0; --unread_chunks) {
      stream.release();
    }
    for (const auto& packet : stream.take_packets(job.now)) {
      job.tell(link::StepBytes{.run = job.id, .bytes = encode(packet)});
    }
  }

  void receive() {
    for (const Report& report : std::exchange(job.reports, {})) {
      const auto* traffic = std::get_if<link::StepBytes>(&report.body);
      if (const auto message =
              traffic ? stream.accept(decode<steps::Packet>(traffic->bytes).value(), job.now) : std::nullopt) {
        note(heard.emplace_back(decode<steps::Up>(*message).value()));
      }
    }
  }

  void note(const steps::Up& message) {
    if (const auto* chunk = std::get_if<steps::Output>(&message.body)) {
      (chunk->is_error ? errors : output)[chunk->rank] += chunk->bytes;
      ++unread_chunks;
    } else if (const auto* exited = std::get_if<steps::Exited>(&message.body)) {
      exits[exited->rank] = exited->outcome;
    }
  }
};

TEST_F(LocalStepTest, EachTaskHasItsRankItsStreamsAndItsOutcome) {
  begin(tasks(2, "echo $ALLOT_RANK of $ALLOT_SIZE; echo error $ALLOT_RANK >&2; exit $ALLOT_RANK"));
  wait_for<steps::Drained>();
  EXPECT_EQ(output[0], "0 of 2\n");
  EXPECT_EQ(output[1], "1 of 2\n");
  EXPECT_EQ(errors[1], "error 1\n");
  EXPECT_EQ(exits.at(0).exit_code, 0);
  EXPECT_EQ(exits.at(1).exit_code, 1);
  EXPECT_FALSE(job.is_finished());
}

TEST_F(LocalStepTest, RanksGoOnFromTheNodesBefore) {
  job.assignment.order.run.placement = {{.node = "n0"}, {.node = "n1"}};
  auto start = tasks(1, "echo $ALLOT_LOCAL_RANK $ALLOT_NODE_RANK");
  start.layout.nodes = {{.node = "n0", .tasks = 3}, {.node = "n1", .tasks = 1}};
  begin(start);
  wait_for<steps::Drained>();
  EXPECT_THAT(output, testing::ElementsAre(testing::Pair(3, "0 1\n")));
}

TEST_F(LocalStepTest, OneOnNodesThatAreNotTheJobsIsRefused) {
  auto start = tasks(1, "echo ran");
  start.layout.nodes.push_back({.node = "n2", .tasks = 1});
  begin(start);
  EXPECT_THAT(wait_for<steps::Abort>().outcome.detail, HasSubstr("the step's nodes are not the job's"));
  wait_for<steps::Drained>();
  EXPECT_TRUE(exits.empty());
}

TEST_F(LocalStepTest, InputGoesToTheChosenRanksEvenIfItCameDuringTheProlog) {
  job.assignment.hooks.prolog = "cat $ALLOT_DIR/gate";
  ASSERT_EQ(::mkfifo((job.root / "gate").c_str(), 0600), 0);
  auto start = tasks(3, "cat");
  start.first_fed = 1;
  start.fed_count = 1;
  begin(start);
  send(steps::Input{"hello\n"});
  send(steps::Input{});
  EXPECT_TRUE(heard.empty());

  ASSERT_TRUE(open_file(job.root / "gate", O_WRONLY));
  wait_for<steps::Drained>();
  EXPECT_EQ(output[0] + output[2], "");
  EXPECT_EQ(output[1], "hello\n");
}

TEST_F(LocalStepTest, ASlowReaderHoldsTheTaskUpAndLosesNothing) {
  reads = false;
  begin(tasks(1, "head -c 3000000 /dev/zero"));
  wait_until([&] { return unread_chunks >= steps::ReliableStream::window; });
  job.pass(1h);
  EXPECT_EQ(unread_chunks, steps::ReliableStream::window);
  EXPECT_TRUE(exits.empty());

  reads = true;
  wait_for<steps::Drained>();
  EXPECT_EQ(output[0].size(), 3'000'000);
}

TEST_F(LocalStepTest, AProcessThatKeepsTheOutputOpenCannotHoldTheStep) {
  begin(tasks(1, "sleep 1000 & echo done"));
  wait_for<steps::Exited>();
  job.pass(1s);
  wait_for<steps::Drained>();
  EXPECT_EQ(output[0], "done\n");
}

TEST_F(LocalStepTest, ASharedFileIsEmptiedOnEveryNodeBeforeAnyTaskWrites) {
  job.root.write("shared", "stale\n");
  auto start = tasks(2, "echo fresh");
  start.output = "shared";
  begin(start);
  wait_for<steps::Contribution>();
  EXPECT_EQ(job.file("shared"), "");
  EXPECT_FALSE(job.has_processes());

  send(steps::Gathered{.last = true});
  wait_for<steps::Drained>();
  EXPECT_EQ(job.file("shared"), "fresh\nfresh\n");
}

TEST_F(LocalStepTest, ATerminalFollowsTheClientsSize) {
  auto start = tasks(1, "stty size; read line; stty size");
  start.terminal = {.rows = 24, .columns = 80};
  begin(start);
  wait_for_output(0, "24 80");
  send(steps::Resize{.rows = 50, .columns = 132});
  send(steps::Input{"\n"});
  wait_for<steps::Drained>();
  EXPECT_THAT(output[0], HasSubstr("50 132"));
}

TEST_F(LocalStepTest, SignalsComeFromTheClientTheMasterAndTheWarning) {
  job.assignment.order.run.time_limit = 1h;
  job.launch().warning = {.signal = SIGUSR2, .before = 10min};
  begin(tasks(1, signal_printer));
  wait_for_output(0, "ready\n");
  send(steps::Signal{SIGUSR1});
  EXPECT_EQ(signals_seen(), "ready\nUSR1\n");
  job.tell(link::SignalRun{job.id, SIGUSR1, api::SignalTarget::steps});
  EXPECT_EQ(signals_seen(), "USR1\n");
  job.pass(50min);
  EXPECT_EQ(signals_seen(), "USR2\n");
}

TEST_F(LocalStepTest, TerminatingItBringsSigtermAndAfterTheGraceSigkill) {
  begin(tasks(1, signal_printer));
  wait_for_output(0, "ready\n");
  send(steps::Terminate{});
  job.pass(29s);
  EXPECT_EQ(signals_seen(), "ready\nTERM\n");
  job.pass(1s);
  EXPECT_EQ(wait_for<steps::Exited>().outcome.signal, SIGKILL);
  wait_until([&] { return !job.has_processes(); });
}

TEST_F(LocalStepTest, TerminatingItAtOnceGivesNoGrace) {
  begin(tasks(1, signal_printer));
  wait_for_output(0, "ready\n");
  send(steps::Terminate{.at_once = true});
  wait_for<steps::Drained>();
  EXPECT_EQ(exits.at(0).signal, SIGKILL);
  EXPECT_EQ(output[0], "ready\n");
}

TEST_F(LocalStepTest, ClosingItEndsItsTasksForGoodButNotTheJob) {
  const auto start = tasks(1, "echo started >>log; echo ready; exec sleep 1000");
  begin(start);
  wait_for_output(0, "ready\n");
  job.tell(link::CloseStep{.run = job.id});
  job.wait_until([&] { return !job.has_processes(); });

  stream = {};
  send(start);
  EXPECT_FALSE(job.has_processes());
  EXPECT_EQ(job.file("log"), "started\n");
  EXPECT_FALSE(job.is_finished());
}

TEST_F(LocalStepTest, AJobThatIsStoppedSaysWhyAndWaitsUntilTheClientHasHeard) {
  begin(tasks(1, "echo ready; exec sleep 1000"));
  wait_for_output(0, "ready\n");
  job.tell(link::StopRun{job.id, {.ending = Ending::cancelled}});
  job.wait_until([&] { return !exits.empty(); });
  job.pass(1s);
  EXPECT_FALSE(job.is_finished());

  wait_until([&] { return job.is_finished(); });
  EXPECT_EQ(wait_for<steps::Stopping>().outcome.ending, Ending::cancelled);
  EXPECT_EQ(exits.at(0).signal, SIGTERM);
}

TEST_F(LocalStepTest, MpiIsOfferedAndItsServerStartsAtTheFirstUse) {
  auto start = tasks(2, R"(
echo $PMIX_NAMESPACE $PMI_RANK; read go
for command in 'init pmi_version=1 pmi_subversion=1' barrier_in finalize; do
  echo cmd=$command >&$PMI_FD; read answer <&$PMI_FD; echo $answer
done)");
  start.arguments.front() = "bash";  // for a descriptor above 9
  start.fed_count = 2;
  start.world = "w";
  begin(start);
  wait_for_output(0, "w 0\n");
  wait_for_output(1, "w 1\n");
  EXPECT_THAT(Descendants{}.list(), testing::SizeIs(2));

  send(steps::Input{});
  send(steps::Gathered{.bytes = wait_for<steps::Contribution>().bytes, .last = true});
  wait_for<steps::Drained>();
  EXPECT_THAT(output[0], HasSubstr("cmd=barrier_out"));
  EXPECT_THAT(output[1], HasSubstr("cmd=finalize_ack"));
}

}  // namespace
}  // namespace allot::worker
