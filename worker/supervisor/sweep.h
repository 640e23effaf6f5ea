#pragma once

#include <string>

#include "worker/protocol/ledger.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {

// Clears up after a supervisor that was killed: its job's processes, cgroup and scratch. Safe to repeat. It leaves
// the ledger to the worker.
void sweep(const StateDirectory& state, const Ledger& ledger, const std::string& supervisor);

}  // namespace allot::worker
