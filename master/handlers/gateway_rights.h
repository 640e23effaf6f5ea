#pragma once

#include "common/protocol/api.h"

namespace allot {

// Refuses what the gateway may not ask. Without a token it may only read what every user can. With one it may do that
// user's daily work, but get no key or token, and change neither the site file nor the ports.
Result<> check_gateway_may_ask(const api::Request& request);

}  // namespace allot
