#pragma once

#include <deque>
#include <optional>
#include <string>

#include "tests/faults/simulation/simulated_master.h"
#include "tests/faults/simulation/simulated_node.h"

namespace allot::faults {

// The larger cluster in which the master starts overflow workers, and the checks of their number, tokens and keys.
class OuterScheduler {
 public:
  OuterScheduler(Environment& env, Network& network, Checker& checker, SimulatedMaster& master, Nodes& nodes);

  // For the site file.
  [[nodiscard]] std::string site_entry() const;

  // Right after the master's tick.
  void run_tick();
  // What the master says to a worker that is joining.
  void receive(const std::string& address, const link::Down& message);

  // Says which worker has not left, or could still get in.
  [[nodiscard]] std::optional<std::string> unfinished() const;

 private:
  enum class Phase { queued, joining, running, over };

  struct OuterJob {
    WorkerRequest request;
    std::string address;
    Time requested;

    Time command_returns = Time::max();
    bool command_fails = false;
    std::uint64_t failure_told_to = 0;  // an incarnation of the master

    Phase phase = Phase::queued;
    Time due;  // of its start, or of its next try to join
    std::optional<Time> ends;
    SimulatedNode* node = nullptr;

    // As last seen at the master.
    bool has_joined = false;
    bool is_revoked = false;

    [[nodiscard]] std::string joining_address() const { return address + " joining"; }
  };

  void submit(WorkerRequest request);
  void advance(OuterJob& job);
  void join(OuterJob& job);
  void check_admission();
  void check_admission(OuterJob& job);

  Environment& env_;
  Network& network_;
  Checker& checker_;
  SimulatedMaster& master_;
  Nodes& nodes_;
  std::uint32_t max_workers_;
  std::optional<Duration> lifetime_;
  std::deque<OuterJob> jobs_;
  std::uint64_t master_incarnation_ = 0;
  Time master_up_since_;
};

}  // namespace allot::faults
