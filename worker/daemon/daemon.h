#pragma once

#include "common/system/daemon.h"
#include "worker/daemon/options.h"

namespace allot::worker {

// Runs the worker until it is told to end, or the master refuses it. Its jobs run on.
Result<> serve(const Options& options, Lifeline& lifeline);

// Ends the node's worker, jobs and supervisors, and returns when nothing is left.
Result<> evict(const Options& options);

// Names the host that the node's worker last ran on, since several hosts may share the cluster's directory.
inline std::string host_note(const Options& options) { return options.cluster.worker_state(options.node) + "/host"; }

}  // namespace allot::worker
