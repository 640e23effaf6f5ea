#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/faults/simulation/checker.h"
#include "tests/faults/simulation/network.h"
#include "worker/core/core.h"

namespace allot::faults {

// The real worker's core, with a ledger and supervisors that exist in memory only. How long a job runs, and its exit
// code, are left to chance.
class SimulatedNode {
 public:
  SimulatedNode(std::string name, std::uint32_t cards, Environment& env, Network& network, Checker& checker);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_clean() const { return processes_.empty() && journal_.empty(); }

  void run_tick();
  void receive(const link::Down& message);
  void notice_master_gone();
  void die_for_good();

  // As a local client would.
  void relay(link::Relayed frame);
  std::vector<link::Relayed> take_replies() { return std::exchange(replies_, {}); }

 private:
  struct Supervised {
    worker::RunRecord record;
    Time ends = Time::max();
    Outcome outcome;
  };

  void inject_faults();
  void start_worker();
  void kill_worker();
  void reboot();
  void kill_supervisor(RunId run);
  void supervise();
  void work();
  void carry_out(const worker::Effect& effect);
  void launch(const worker::Assignment& assignment);
  void stop(const link::StopRun& order);
  void write(std::uint32_t page, const std::optional<worker::RunRecord>& record);

  std::string name_;
  Environment& env_;
  Network& network_;
  Checker& checker_;
  worker::Machine machine_;

  int boots_ = 0;
  std::map<RunId, Supervised> processes_;
  std::map<std::uint32_t, worker::RunRecord> journal_;
  // Nothing is synced, so a power cut may leave a page as it was before.
  std::map<std::uint32_t, std::vector<std::optional<worker::RunRecord>>> versions_;
  bool master_may_be_unaware_of_boot_ = false;

  std::optional<worker::Core> core_;
  std::uint64_t worker_starts_ = 0;
  Time worker_due_;
  bool is_connected_ = false;
  std::uint64_t session_ = 0;
  std::vector<link::Relayed> replies_;
};

}  // namespace allot::faults
