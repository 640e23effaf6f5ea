#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "master/replication/messages.h"
#include "master/store/tables.h"

namespace allot::replication {

// The disk and the link of a Replica. What is written is durable when the call returns, or it throws StoreFailure.
class ReplicaHost {
 public:
  virtual ~ReplicaHost() = default;

  // Another object after install_copy().
  virtual Tables& store() = 0;
  // Returns whether anything was staged.
  virtual bool commit() = 0;
  // Tables are numbered from 0, without a gap.
  [[nodiscard]] virtual bool has(Table table) const = 0;

  // An empty store beside the other, in place of any earlier one. A crash loses it.
  virtual Tables& begin_copy() = 0;
  virtual void commit_copy() = 0;
  virtual void drop_copy() = 0;
  // Makes it the store. `keep_old`: the old one may hold what was acknowledged and is nowhere else.
  virtual void install_copy(bool keep_old) = 0;

  virtual void save(const std::optional<Membership>& membership) = 0;

  // To the peer, at once and without waiting. It may be lost, late or repeated.
  virtual void send(std::string frame) = 0;
  virtual std::uint64_t random_number() = 0;
  virtual void log(const std::string& line) = 0;
};

}  // namespace allot::replication
