#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "master/replication/replica.h"
#include "tests/support/memory_tables.h"

namespace allot::replication {

// A disk in memory, and the daemon on it while that runs.
class TestHost final : public ReplicaHost {
 public:
  using Contents = std::vector<std::tuple<Table, std::string, std::string>>;

  explicit TestHost(std::uint64_t seed) : random_(seed) {}

  void start(Time now) { replica = std::make_unique<Replica>(*this, membership, now); }
  void crash();
  [[nodiscard]] bool is(Role role) const { return replica && replica->role() == role; }
  [[nodiscard]] bool has_row(const std::string& key) const { return disk.get(Table::receipts, key).has_value(); }
  [[nodiscard]] Contents contents() const;

  Tables& store() override { return disk; }
  bool commit() override;
  [[nodiscard]] bool has(Table table) const override { return table <= Table::api_tokens; }
  Tables& begin_copy() override;
  void commit_copy() override { copy_->commit(); }
  void drop_copy() override { copy_.reset(); }
  void install_copy(bool keep_old) override;
  void save(const std::optional<Membership>& saved) override { membership = saved; }
  void send(std::string frame) override;
  std::uint64_t random_number() override { return random_(); }
  void log(const std::string& /*line*/) override {}

  MemoryTables disk;
  std::optional<Membership> membership;
  std::unique_ptr<Replica> replica;
  std::deque<std::string> sent;  // and not yet delivered

  bool paused = false;
  bool mute = false;  // what it sends is lost
  bool reaches_etcd = true;
  bool fails_to_commit = false;

  int copies = 0;
  int stores_kept = 0;
  std::size_t largest_frame = 0;

 private:
  std::mt19937_64 random_;
  std::optional<MemoryTables> copy_;
};

// Two replicas and an etcd in virtual time. `a` begins as the master.
class TwoHosts {
 public:
  TwoHosts() { a.start(now); }

  void pair();
  void use_etcd() { failover.etcd = {"http://etcd:2379"}; }
  void run(Duration span);
  // One turn, in which the master writes this row. An empty key writes nothing.
  void write(TestHost& master, const std::string& key, const std::string& value = "x");
  Result<std::string> promote(TestHost& host, bool force = false);
  // As `allot down` does.
  static void stop(TestHost& host);
  [[nodiscard]] static std::optional<CopyState> copy_state(const TestHost& master);

  Time now{std::chrono::days{20'000}};
  TestHost a{1};
  TestHost b{2};
  SiteFailover failover;
  std::optional<Term> in_etcd;
  std::set<std::string> acknowledged;

 private:
  void step(TestHost& host, TestHost& peer);
  void talk_to_etcd(TestHost& host);

  Time leased_until_;
};

}  // namespace allot::replication
