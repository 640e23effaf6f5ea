#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/faults/simulation/master_host.h"
#include "tests/faults/simulation/simulated_etcd.h"

namespace allot::faults {

// The master as the rest of the cluster sees it: one host, or two that may each be it, and the etcds between them. Only
// this and MasterHost see the master's code.
class SimulatedMaster {
 public:
  SimulatedMaster(Disk& disk, Environment& env, Network& network, Checker& checker);
  ~SimulatedMaster();

  // To any host that takes itself for the master.
  void from_client(std::uint64_t connection, Uid uid, const api::Request& request);
  // These two are for the present incarnation.
  void from_lasting_client(std::uint64_t connection, Uid uid, const api::Request& request);
  void close_client(std::uint64_t connection) { host(serving_).close_client(connection); }
  // The same.
  void from_worker(const std::string& address, const std::string& key, const link::Up& message) {
    host(serving_).from_worker(address, key, message);
  }

  void run_tick();
  void kill(std::string_view why) { host(serving_).kill(why); }
  std::vector<MasterReply> take_replies() { return std::exchange(around_.replies, {}); }
  std::vector<WorkerRequest> take_worker_requests() { return std::exchange(around_.worker_requests, {}); }
  std::vector<Fence> take_fences() { return std::exchange(around_.fences, {}); }

  // Different after each start or takeover, and 0 while the master of the latest epoch is down.
  [[nodiscard]] std::uint64_t incarnation() const;
  // These three only while it is up.
  [[nodiscard]] bool admits(const std::string& key) const { return serving().admits(key); }
  [[nodiscard]] StoreRows committed_rows() const { return rows_in(serving().tables()); }
  [[nodiscard]] std::size_t count_rows_of_jobs() const;

  MasterHost& host(Party party) { return party == Party::first ? first_ : second_; }
  // That of the latest epoch, even while it is down.
  [[nodiscard]] const MasterHost& serving() const { return serving_ == Party::first ? first_ : second_; }
  std::array<SimulatedEtcd, 2>& etcds() { return etcds_; }
  // No call outlives the host that made it, or the members that it went to, for as long as it takes to wipe them.
  void wipe(Party party);

  // None if the file is refused.
  static std::optional<StoreRows> read_backup(std::string_view file);
  // Stops the master, and does what `allot restore` does.
  void restore(std::string_view file, bool later_store_is_lost);

 private:
  struct EtcdAnswer {
    Party to{};
    std::uint64_t life = 0;
    etcd::Answer answer;
  };

  // Returns whether there was anything.
  bool deliver_between_hosts();

  Disk& disk_;
  Environment& env_;
  std::unique_ptr<FakeHost> facts_;
  Surroundings around_;
  MasterHost first_;
  MasterHost second_;
  Party serving_ = Party::first;
  std::array<SimulatedEtcd, 2> etcds_{SimulatedEtcd{env_, 'x'}, SimulatedEtcd{env_, 'y'}};
  Wire<EtcdAnswer> answers_{env_};
};

// The public key with which a worker uses a token.
std::string key_of_token(const std::string& token);

}  // namespace allot::faults
