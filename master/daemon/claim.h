#pragma once

#include <string>
#include <utility>

#include "common/local/daemon_lock.h"

namespace allot {

// The sole right to a cluster's store, for a master, a salvage or a restore. On a network file system a lock cannot be
// relied on to keep other hosts out, so there a file names this host for as long as the claim lasts.
class StoreClaim {
 public:
  static Result<StoreClaim> take(const ClusterDirectory& directory);
  StoreClaim(StoreClaim&& other) noexcept : lock_(std::move(other.lock_)), note_(std::exchange(other.note_, {})) {}
  StoreClaim& operator=(StoreClaim&&) = delete;
  ~StoreClaim();

  // Fails once the store has been removed, or another host has been let in.
  [[nodiscard]] Result<> check() const;
  Result<> mend() { return lock_.mend(); }

 private:
  explicit StoreClaim(DaemonLock lock) : lock_(std::move(lock)) {}

  DaemonLock lock_;
  std::string note_;  // its path; empty on a local disk
};

// So that every file is the master's own, and nothing that its user has planted there can mislead root.
Result<> become_owner_of(const ClusterDirectory& directory);

}  // namespace allot
