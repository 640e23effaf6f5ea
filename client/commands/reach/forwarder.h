#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "client/steps/foreground.h"
#include "common/system/fd.h"

namespace allot {

Result<std::uint16_t> parse_port(std::string_view text);

// Port 0 is any that is free.
Result<Fd> listen_on_loopback(std::uint16_t port);

struct ForwardingEnd {
  std::optional<int> signal;      // that interrupted it
  std::optional<Outcome> of_job;  // else how the job has ended
};

// Carries this user's connections to `listener` into a running task, through one step. `destination` is a port of the
// node, or the name of a socket in the job's TMPDIR, which is waited for. `on_ready` is called once they flow.
Result<ForwardingEnd> forward_connections(const Fd& listener, const ListedTask& task, const std::string& destination,
                                          const std::function<void()>& on_ready);

}  // namespace allot
