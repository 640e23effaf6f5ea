#pragma once

#include "client/library/client.h"
#include "client/output/console.h"

namespace allot {

// Has the client wait for an absent master for as long as it takes, and say so on stderr.
inline void keep_waiting_for_master(Client& client) {
  client.persist();
  client.on_absence([] { complain("the master is away; waiting for it to come back"); });
}

}  // namespace allot
