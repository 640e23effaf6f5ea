#pragma once

#include "common/model/error.h"

namespace allot::gateway {

// For a process that faces the network, and may have the master's uid. From now on it can compute, start threads, and
// use and accept on the descriptors that it has or is sent. It can open no file, make no connection, start no program
// and signal no other process. Root becomes nobody. Call it before any thread starts.
Result<> confine();

}  // namespace allot::gateway
