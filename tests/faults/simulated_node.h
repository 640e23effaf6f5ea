#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "worker/core/core.h"

namespace allot {

// The real worker's core, with a ledger and supervisors that exist in memory only. A job's first argument is how many
// seconds it runs, and its second the code that it exits with.
class SimulatedNode {
 public:
  static constexpr Cpus cpus{4};

  SimulatedNode(std::string name, std::vector<RunId>& starts) : name_(std::move(name)), starts_(starts) {}

  void restart_worker(Time now);
  void kill_worker() { core_.reset(); }
  void reboot(Time now);

  void receive(const link::Down& message, Time now);
  // Returns what the worker sends.
  std::vector<link::Up> advance(Time now);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool has_worker() const { return core_.has_value(); }
  [[nodiscard]] Cpus cpus_in_use() const;
  [[nodiscard]] bool is_clean() const { return processes_.empty() && ledger_.empty(); }

 private:
  struct Supervised {
    std::uint32_t page = 0;
    Time ends;
    Outcome outcome;
  };

  void launch(const worker::Assignment& assignment, Time now);

  std::string name_;
  std::vector<RunId>& starts_;
  int boots_ = 0;
  std::uint64_t worker_starts_ = 0;
  std::map<std::uint32_t, worker::RunRecord> ledger_;
  std::map<RunId, Supervised> processes_;
  std::optional<worker::Core> core_;
};

}  // namespace allot
