#pragma once

#include "common/model/error.h"
#include "common/model/ids.h"

namespace allot {

// The user who holds the other end of an IPv4 connection within this host. Once that end is closed, nobody does.
Result<Uid> owner_of_tcp_peer(int socket);

}  // namespace allot
