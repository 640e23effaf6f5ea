#pragma once

#include "client/library/client.h"
#include "common/model/capability.h"

namespace allot {

// The master of 0.1.0 does not read what a request needs, and would run a job outside its container or without its
// files.
Result<> check_master_reads(Client& client, Capabilities needs);

}  // namespace allot
