#pragma once

#include <string>

#include "worker/protocol/run_journal.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {

// Clears up after a supervisor that was killed, or kills one that is stuck: its job's processes, cgroup and scratch.
// Safe to repeat. It leaves the journal to the worker.
void sweep(const StateDirectory& state, const RunJournal& journal, const std::string& supervisor);

}  // namespace allot::worker
