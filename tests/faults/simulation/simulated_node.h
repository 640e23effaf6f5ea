#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/faults/simulation/checker.h"
#include "tests/faults/simulation/network.h"
#include "worker/core/core.h"

namespace allot::faults {

// The real worker's core, with a journal and supervisors that exist in memory only. How long a job runs, and its exit
// code, are left to chance.
class SimulatedNode {
 public:
  struct OuterJob {
    std::optional<Time> ends;
    Duration idle_time{};
  };
  struct Description {
    std::string name;
    std::string address;  // never used again, unlike an overflow worker's name; its digest is the node's key
    std::uint32_t cards = 0;
    std::optional<OuterJob> outer_job;  // of an overflow worker, which is never restarted
  };
  // A supervisor got bytes for a step, or closed the step whose first bytes these were.
  struct StepEvent {
    link::StepBytes traffic;
    bool closed = false;
  };

  SimulatedNode(Description description, Environment& env, Network& network, Checker& checker);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] bool is_gone() const { return worker_due_ == Time::max(); }
  [[nodiscard]] bool is_clean() const { return processes_.empty() && journal_.empty(); }

  void run_tick();
  void receive(Party from, const link::Down& message);
  void notice_master_gone(Party host);
  void reboot();
  void die_for_good();
  void cancel_outer_job();

  // A supervisor takes the first bytes of a step for its label, and sends that back now and then.
  [[nodiscard]] std::vector<std::string> step_labels() const;
  std::vector<StepEvent> take_step_events() { return std::exchange(step_events_, {}); }
  void send_step_bytes(link::StepBytes traffic);

  // For local clients, whose connections last as long as this number does. It is 0 while there is no session.
  [[nodiscard]] std::uint64_t relay_session() const { return relay_session_; }
  void relay(link::Relayed frame);
  void close_client(std::uint64_t connection);
  std::vector<link::Relayed> take_replies() { return std::exchange(replies_, {}); }

 private:
  struct Supervised {
    worker::RunRecord record;
    Time ends = Time::max();
    Time paused;  // when it was last suspended
    Outcome outcome;
    bool is_stopping = false;
    std::map<StepId, std::string> steps;
  };

  void inject_faults();
  void start_worker();
  void connect(Party host);
  void kill_worker();
  void exit_worker();
  void kill_supervisor(RunId run);
  void supervise();
  void probe_steps();
  void work();
  void carry_out(const worker::Effect& effect);
  void launch(const worker::Assignment& assignment);
  void instruct_supervisor(const worker::Instruct& instruct);
  void stop(Supervised& process, const link::StopRun& order);
  void set_suspended(Supervised& process, bool suspended);
  void write(std::uint32_t page, const std::optional<worker::RunRecord>& record);

  std::string name_;
  std::string address_;
  std::optional<OuterJob> outer_job_;
  Environment& env_;
  Network& network_;
  Checker& checker_;
  worker::Machine machine_;

  int boots_ = 0;
  std::map<RunId, Supervised> processes_;
  std::map<std::uint32_t, worker::RunRecord> journal_;
  // Nothing is synced, so a power cut may leave a page as it was before.
  std::map<std::uint32_t, std::vector<std::optional<worker::RunRecord>>> versions_;
  worker::KnownMasters known_masters_;
  bool master_may_be_unaware_of_boot_ = false;

  std::optional<worker::Core> core_;
  std::uint64_t worker_starts_ = 0;
  Time worker_due_;
  std::set<Party> connected_;
  Party followed_ = Party::first;
  std::uint64_t session_ = 0;
  std::uint64_t relay_session_ = 0;
  std::uint64_t relay_sessions_ = 0;
  std::vector<link::Relayed> replies_;
  std::vector<StepEvent> step_events_;
};

// The cluster's own nodes come first, and then every overflow worker that has joined.
using Nodes = std::deque<SimulatedNode>;
inline constexpr std::size_t own_nodes = 4;

}  // namespace allot::faults
