#pragma once

#include "common/model/time.h"
#include "common/system/fd.h"
#include "common/text/address.h"

namespace allot {

// Non-blocking. The host is an IP address or "localhost": no name is looked up, since that could stall a daemon.
Result<Fd> listen_tcp(const Address& address);
// Of a listening or accepted socket.
Address local_address_of(int socket);

// Blocking, and so is the lookup of its name. Small writes leave at once, and a peer that vanishes is noticed.
// Nobody there is Fault::unavailable.
Result<Fd> connect_tcp(const Address& address, Duration timeout);

// Gives an accepted socket the same settings.
void tune_tcp(int socket);

Address peer_address_of(int socket);

}  // namespace allot
