#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/model/job.h"

namespace allot {

struct HostFacts {
  std::string name;
  Uid master_uid{};
  bool serves_everyone = false;
  std::string local_endpoint;  // for workers on this host
};

// The few things that the core must ask of the machine it runs on. None has an effect: those leave through the Outbox.
class Host {
 public:
  virtual ~Host() = default;

  [[nodiscard]] virtual const HostFacts& facts() const = 0;
  virtual User user(Uid uid, Gid gid) = 0;
  virtual std::optional<Uid> uid_of(const std::string& name) = 0;
  virtual std::string random_bytes(std::size_t count) = 0;
  // Only to weigh what a request has cost. Where it stands still, no request ever waits for a later turn.
  virtual Duration stopwatch() { return {}; }
  virtual bool has_disk_space_for(std::uint64_t bytes) = 0;
};

}  // namespace allot
