#pragma once

#include "common/system/fd.h"
#include "common/text/address.h"

namespace allot {

// Non-blocking. The host is an IP address or "localhost": no name is looked up, since that could stall a daemon.
Result<Fd> listen_tcp(const Address& address);
// Of a listening or accepted socket.
Address local_address_of(int socket);

}  // namespace allot
