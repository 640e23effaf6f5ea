#pragma once

#include <optional>
#include <string>

#include "common/site/site.h"

namespace allot::worker {

struct SeenOwner {
  Time time;
  std::string sign;  // "karen typed in a terminal"
};

// The latest sign of one of these people on this host: input at its own keyboard or mouse while they have its screen,
// input in a terminal of theirs, or their processes outside allot keeping a cpu busy. It watches for up to `span`, and
// asks the account database, so it has no place in a daemon's loop. `root` leads the paths of /dev, /run and /sys.
Result<std::optional<SeenOwner>> look_for_owners(const People& owners, Duration span, const std::string& root = "");

// What would be lost or disturbed if this host were switched off: a master, a login, or any of those signs from
// anyone. Empty if there is nothing.
std::string look_for_use(Duration span, const std::string& root = "");
// The name of someone who has a session of systemd-logind, or nothing.
std::string user_with_a_session(const std::string& root);

}  // namespace allot::worker
