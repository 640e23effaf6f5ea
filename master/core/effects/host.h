#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/model/job.h"
#include "common/model/standby.h"

namespace allot {

struct HostFacts {
  std::string name;
  Uid master_uid{};
  bool serves_everyone = false;
  std::string local_endpoint;  // for workers on this host
  std::string stream_socket;
};

// The few things that the core must ask of the machine it runs on. None waits, and none has an effect: those leave
// through the Outbox.
class Host {
 public:
  using Uids = std::vector<std::optional<Uid>>;  // none: there is no such user
  using UidsFound = std::function<void(const Result<Uids>& uids, Time now)>;

  virtual ~Host() = default;

  [[nodiscard]] virtual const HostFacts& facts() const = 0;
  // What the account database has said just now, but for the gid. None: it is being asked, and a turn will follow.
  virtual std::optional<Result<User>> user(Uid uid) = 0;
  // Calls `then` at once, or at the start of a later turn.
  virtual void find_uids(std::vector<std::string> names, Time now, UidsFound then) = 0;
  virtual std::string random_bytes(std::size_t count) = 0;

  // Whether the worker at this address has come through the socket in the master's own directory.
  [[nodiscard]] virtual bool is_local(const std::string& /*address*/) const { return false; }
  // Only to weigh what a request has cost. Where it stands still, no request ever waits for a later turn.
  virtual Duration stopwatch() { return {}; }
  // Whether it carries out the outbox's long reads. Otherwise they are answered at once, like any other.
  [[nodiscard]] virtual bool takes_long_reads() const { return false; }
  virtual bool has_disk_space_for(std::uint64_t bytes) = 0;

  // None: there is no standby. A turn follows each change.
  [[nodiscard]] virtual std::optional<StandbyView> standby() const { return std::nullopt; }
};

}  // namespace allot
