#pragma once

#include <cstdint>
#include <optional>

#include "common/model/time.h"
#include "master/replication/messages.h"
#include "master/replication/replica.h"
#include "master/replication/replica_host.h"

namespace allot::replication {

// What both roles work on.
struct LocalState {
  // Reads the two rows again.
  void load();
  void save_membership() const { host.save(membership); }
  [[nodiscard]] bool owns(std::uint64_t epoch) const { return epoch % 2 == membership->seat; }
  [[nodiscard]] bool has_etcd() const { return !agreement.failover.etcd.empty(); }
  [[nodiscard]] bool etcd_answers(Time now) const;
  // Never 0.
  [[nodiscard]] std::uint64_t random_id() const { return host.random_number() | 1U; }

  ReplicaHost& host;
  std::optional<Membership> membership;
  Agreement agreement;
  Position position;
  std::optional<Reading> reading;  // the latest
  Time read_at;
};

void add_former_key(Agreement& agreement, const std::string& key);

void stage(Tables& tables, const Agreement& agreement);
void stage(Tables& tables, const Position& position);

// For a master that cannot know what terms there have been. Its epoch is the time, so the latest such master wins.
Term overriding_term(Term known, std::uint32_t seat, Time now);

// Stages what makes a restored store the master's, whatever its peer and its nodes have seen since the backup.
void lead_from_backup(Tables& tables, const std::optional<Membership>& membership, Time now);

}  // namespace allot::replication
