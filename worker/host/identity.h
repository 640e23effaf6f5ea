#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "common/system/host.h"

namespace allot::worker {

// Who a job runs as.
struct Identity {
  Account account;
  std::vector<gid_t> groups;

  // From this node's account database. Refused if we are neither root nor the owner, and
  // Fault::unavailable if the database does not answer.
  static Result<Identity> of(const User& owner);

  // For good, so call it in a child. It does not allocate, and sets errno if it fails.
  [[nodiscard]] bool assume() const;
};

// The last owner's, for a moment: an array asks for the same one thousands of times a second.
class IdentityCache {
 public:
  Result<Identity> find(const User& owner, Time now);

 private:
  std::optional<Identity> identity_;
  Gid asked_gid_{};
  Time found_at_;
};

}  // namespace allot::worker
