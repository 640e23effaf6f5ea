#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "master/etcd/poller.h"
#include "master/replication/replica.h"
#include "tests/faults/simulation/disk.h"
#include "tests/faults/simulation/history.h"
#include "tests/faults/simulation/network.h"

namespace allot {
class FakeHost;
class Master;
struct Outbox;
}  // namespace allot

namespace allot::faults {

using StoreRows = std::vector<std::tuple<Table, std::string, std::string>>;
StoreRows rows_in(const Tables& tables);

struct MasterReply {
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
struct PeerFrame {
  Party from{};
  std::string key;
  std::string bytes;
};
struct EtcdCall {
  Party from{};
  std::uint64_t life = 0;  // of the daemon, whose child alone gets the answer
  etcd::Call call;
};

// What both hosts act on.
struct Surroundings {
  Environment& env;
  Network& network;
  Checker& checker;
  FakeHost& facts;
  History history{env, checker};
  Wire<PeerFrame> frames{env};
  Wire<EtcdCall> calls{env};
  std::vector<MasterReply> replies;
  std::vector<WorkerRequest> worker_requests;
  std::vector<Fence> fences;
  std::uint64_t last_number = 0;  // so that none comes twice
};

// The real replica and, while that leads, the real master's core, in a daemon that may die at any point of a turn. A
// turn is taken only when something has come or one was asked for, so a wake-up that is forgotten leaves work undone.
class MasterHost final : private replication::ReplicaHost {
 public:
  // Without a disk it runs nothing until it is installed.
  MasterHost(Party party, Disk* disk, Surroundings& around);
  ~MasterHost() override;

  // These are lost while it is down.
  void from_client(std::uint64_t connection, Uid uid, const api::Request& request);
  void close_client(std::uint64_t connection);
  void from_worker(const std::string& address, const std::string& key, const link::Up& message);
  void from_peer(const PeerFrame& frame);
  void from_etcd(std::uint64_t life, const etcd::Answer& answer);

  void run();
  void kill(std::string_view why);
  void shut_down();
  void start_at(Time time) { due_ = time; }
  void pause_until(Time time);
  // It runs nothing from then on.
  void wipe();
  void install(const replication::Membership& membership);
  // `then` gets what the standby is to know, unless the master refuses or dies.
  void enrol(const replication::Membership& own, std::function<void(const replication::Membership&)> then);
  // For an admin's command. It is lost if the daemon ends first.
  void in_next_turn(std::function<void(replication::Replica&)> action) { inputs_.push_back(std::move(action)); }
  // Whether it has closed its connections since this was last asked.
  bool take_death() { return std::exchange(has_died_, false); }

  [[nodiscard]] Party party() const { return party_; }
  [[nodiscard]] bool is_installed() const { return disk_ != nullptr; }
  // Null while it is down.
  [[nodiscard]] const replication::Replica* replica() const { return replica_.get(); }
  [[nodiscard]] bool is_paused() const { return env_.now() < paused_until_; }
  [[nodiscard]] Duration paused_for() const { return is_paused() ? env_.now() - paused_at_ : Duration{}; }
  // Different after each start of the core, and 0 while there is none.
  [[nodiscard]] std::uint64_t incarnation() const { return core_ ? incarnation_ : 0; }
  [[nodiscard]] bool is_latest_master() const;
  // The last in which it committed as the master.
  [[nodiscard]] const Term& led_in() const { return led_in_; }
  // The latest that a node has told this daemon of.
  [[nodiscard]] const Term& witnessed() const { return witnessed_; }
  [[nodiscard]] const std::optional<replication::Membership>& membership() const { return membership_; }
  // These two only while it is up.
  [[nodiscard]] bool admits(const std::string& key) const;
  [[nodiscard]] const Tables& tables() const { return *tables_; }

 private:
  Tables& store() override { return *tables_; }
  bool commit() override;
  [[nodiscard]] bool has(Table table) const override;
  Tables& begin_copy() override;
  void commit_copy() override;
  void drop_copy() override { copy_.reset(); }
  void install_copy(bool keep_old) override;
  void save(const std::optional<replication::Membership>& membership) override;
  void send(std::string frame) override;
  std::uint64_t random_number() override { return 2 * ++around_.last_number; }
  void log(const std::string& line) override { env_.trace("{} logs: {}", name_of(party_), line); }

  void start_daemon();
  void start_core();
  void drop_daemon();
  [[nodiscard]] bool is_due() const;
  void take_turn();
  void conclude();
  [[nodiscard]] History::TurnId last_turn() const;
  void carry_out(Outbox outbox);
  void die_by_chance(const char* when);

  Party party_;
  Surroundings& around_;
  Environment& env_;

  Disk* disk_;
  std::unique_ptr<MemoryDisk> own_disk_;
  std::optional<replication::Membership> membership_;
  Term led_in_;
  Time due_;
  Time paused_at_;
  Time paused_until_;
  bool has_died_ = false;

  // These go with the daemon.
  std::uint64_t life_ = 0;
  std::uint64_t incarnation_ = 0;
  Tables* tables_ = nullptr;
  std::unique_ptr<MemoryDisk> copy_;
  std::unique_ptr<replication::Replica> replica_;
  std::unique_ptr<Master> core_;
  etcd::Poller poller_{""};
  Term witnessed_;
  Term announced_;
  std::map<std::string, std::function<void()>> greetings_;  // by address, for when it leads
  std::vector<std::function<void()>> events_;               // for the core
  std::vector<std::function<void(replication::Replica&)>> inputs_;
  std::function<void()> after_commit_;
};

}  // namespace allot::faults
