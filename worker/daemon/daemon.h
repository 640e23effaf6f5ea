#pragma once

#include <optional>
#include <string>

#include "common/local/cluster_directory.h"
#include "common/system/daemon.h"
#include "worker/core/overflow_lease.h"
#include "worker/hardware/hardware_probe.h"

namespace allot::worker {

struct Options {
  ClusterDirectory cluster{""};
  std::string node;
  std::string token;
  std::string cgroup;
  Role role = Role::compute;
  // Of an overflow worker:
  std::string token_file;
  std::optional<OverflowLease> lease;
};

// Runs the worker until it is told to end, or the master refuses it. Its jobs run on. Fault::finished means that
// the node's key is revoked, so that starting again will not help.
Result<> serve(const Options& options, ServiceControl& service_control);

// Makes sure that the master knows the node's key, joining if need be. It runs no jobs.
Result<> enrol(const Options& options);

// The one that was given. A new node that has none asks for one, if the master is on this host.
Result<std::string> token_for(const Options& options);

// The whole life of an overflow worker, in a directory of its own. Nothing of it is left afterwards, jobs included.
Result<> serve_as_overflow(Options options, ServiceControl& service_control);

// Ends the node's worker, jobs and supervisors, and returns when nothing is left.
Result<> evict(const Options& options);

// Names the host that the node's worker last ran on, since several hosts may share the cluster's directory.
inline std::string host_note(const Options& options) { return options.cluster.worker_state(options.node) + "/host"; }

}  // namespace allot::worker
