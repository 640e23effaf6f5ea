#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/steps/line_merger.h"
#include "client/steps/step.h"
#include "common/protocol/api.h"
#include "common/steps/reliable_stream.h"

namespace allot {

// The client's side of a step, without its I/O: it takes the nodes' messages, and says what to send and print.
class StepClient {
 public:
  struct Text {
    enum class Kind { output, error, remark };  // a remark is a line of ours, without its newline
    Kind kind = Kind::output;
    std::string bytes;
  };

  // To be followed before any traffic is sent.
  struct StreamChange {
    std::string node;
    std::string socket;  // that it offers; empty: its stream is to be closed
  };
  struct Effects {
    std::vector<Text> texts;
    std::vector<api::StepTraffic> traffic;
    std::vector<StreamChange> streams;
    std::optional<Time> wake_at;
  };

  struct Setting {
    steps::Resize window;
    std::string world;
  };

  StepClient(const Step& step, const StepLayout& layout, Setting setting, Time now);

  void on_traffic(const api::StepTraffic& traffic, Time now);
  // Traffic with this node, or with none named all, may have been lost.
  void resume(std::optional<std::string_view> node = std::nullopt);
  // Nothing more will come from any node.
  void on_job_ended(const Outcome& outcome);
  // The output so far has been written, so the nodes may send more.
  void release_output();

  [[nodiscard]] bool wants_input() const;
  void feed(const std::string& chunk);
  void signal(int number);
  // Its tasks have had a signal from elsewhere, and a death by that needs no remark.
  void expect_deaths() { signalled_ = true; }
  void resize(steps::Resize window);
  // The first reason given becomes the step's outcome.
  void terminate(Outcome why, bool at_once = false);

  Effects advance(Time now);
  [[nodiscard]] bool over() const { return busy_nodes_ == 0; }
  [[nodiscard]] Outcome outcome() const;

 private:
  struct Node {
    std::string name;
    steps::ReliableStream stream;
    bool fed = false;
    bool drained = false;
    std::uint32_t held_chunks = 0;
    std::deque<std::string> contributions;
  };

  void on(Node& node, steps::Output& output, Time now);
  void on(Node& node, const steps::Exited& exited, Time now);
  void on(Node& node, steps::Contribution& contribution, Time now);
  void on(Node& node, const steps::Abort& abort, Time now);
  void on(Node& node, const steps::Stopping& stopping, Time now);
  void on(Node& node, const steps::Drained& drained, Time now);
  void settle_fence();
  void record_cause(Outcome why);
  void broadcast(const steps::Down& message);
  void finish_output();
  void remark(std::string line);

  const Step& step_;
  std::uint32_t tasks_;
  std::vector<Node> nodes_;
  std::map<std::string, std::size_t, std::less<>> places_;
  std::size_t busy_nodes_;
  LineMerger output_;
  LineMerger error_;
  std::vector<Text> texts_;
  std::vector<StreamChange> stream_changes_;

  std::optional<Time> time_limit_at_;
  std::optional<Time> last_exit_deadline_;
  std::optional<Outcome> cause_;  // of an early end
  std::optional<Outcome> worst_;
  Consumption used_;
  std::uint32_t failures_ = 0;
  std::vector<bool> has_exited_;  // by rank
  bool signalled_ = false;
};

}  // namespace allot
