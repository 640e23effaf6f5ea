#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "tests/faults/simulation/checker.h"
#include "tests/faults/simulation/disk.h"
#include "tests/faults/simulation/network.h"

namespace allot {
class FakeHost;
class Master;
}  // namespace allot

namespace allot::faults {

// The real master's core, in a daemon that may die at any point of a turn. A turn is taken only when something has come
// or the core asked for one, so a wake-up that it forgets leaves work undone. No other file sees the master's code.
class SimulatedMaster {
 public:
  struct Reply {
    std::uint64_t connection = 0;
    api::Response response;
  };
  // The master has committed to sending for an overflow worker.
  struct WorkerRequest {
    std::string node;
    std::string token_key;
    bool command_runs = false;  // else the master died first
    // Takes the command's outcome. Returns false if the master has restarted since, and so never learns it.
    std::function<bool(Result<std::string>)> report;
  };
  struct Fence {
    std::string node;
    std::function<void(Result<std::string>)> report;  // lost if the master has restarted since
  };
  using Rows = std::vector<std::tuple<Table, std::string, std::string>>;

  SimulatedMaster(Disk& disk, Environment& env, Network& network, Checker& checker);
  ~SimulatedMaster();

  // These are lost while it is down.
  void from_client(std::uint64_t connection, Uid uid, const api::Request& request);
  void close_client(std::uint64_t connection);
  void from_worker(const std::string& address, const std::string& key, const link::Up& message);

  void run_tick();
  void kill(std::string_view why);
  // Whether it has died since this was last asked.
  bool take_death() { return std::exchange(has_died_, false); }
  std::vector<Reply> take_replies() { return std::exchange(replies_, {}); }
  std::vector<WorkerRequest> take_worker_requests() { return std::exchange(worker_requests_, {}); }
  std::vector<Fence> take_fences() { return std::exchange(fences_, {}); }

  // Different after each start, and 0 while it is down.
  [[nodiscard]] std::uint64_t incarnation() const { return core_ ? starts_ : 0; }
  // These three only while it is up.
  [[nodiscard]] bool admits(const std::string& key) const;
  [[nodiscard]] Rows committed_rows() const;
  [[nodiscard]] std::size_t count_rows_of_jobs() const;

  // None if the file is refused.
  static std::optional<Rows> read_backup(std::string_view file);
  // Stops the master, and does what `allot restore` does.
  void restore(std::string_view file, bool later_store_is_lost);

 private:
  void take_turn();
  void die_by_chance(const char* when);

  Disk& disk_;
  Environment& env_;
  Network& network_;
  Checker& checker_;
  std::unique_ptr<FakeHost> host_;
  Tables* tables_ = nullptr;
  std::unique_ptr<Master> core_;
  std::uint64_t starts_ = 0;
  bool has_died_ = false;
  Time due_;
  std::vector<std::function<void()>> events_;
  std::vector<Reply> replies_;
  std::vector<WorkerRequest> worker_requests_;
  std::vector<Fence> fences_;
};

// The public key with which a worker uses a token.
std::string key_of_token(const std::string& token);

}  // namespace allot::faults
