#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "common/protocol/channel.h"
#include "master/core/effects/host.h"
#include "master/records/stored.h"

namespace allot {

struct Session {
  std::string address;
  link::Channel channel;
  link::Settings settings;  // as last sent
  std::optional<Time> reconciled;
  std::string master_host;  // as in its Inventory
};

// A node that has joined.
struct Node {
  StoredNode stored;
  std::optional<Session> session;
  link::Health health;
  std::set<RunId> replaced_runs;  // which must end there before it takes new work
  std::vector<link::OlderRun> older_runs;
  std::string drained;  // the reason, whoever gave it, as last logged
  Time heard;
  bool lost = false;  // silent for node_timeout

  [[nodiscard]] const std::string& name() const { return stored.name; }
  [[nodiscard]] bool connected() const { return session && session->reconciled; }
  [[nodiscard]] bool is_on_masters_host() const {
    return connected() && stored.grant.local && session->master_host.empty();
  }
  // By its provider, so that its silence is no loss. It may still be connected.
  [[nodiscard]] bool is_stopped() const { return stored.sleep.has_value(); }
  [[nodiscard]] bool is_ignored(const link::RunEnded& end) const {
    return std::ranges::count(stored.ignored_ends, IgnoredEnd{end.run, end.time}) > 0;
  }
  [[nodiscard]] Capabilities capabilities_for(RunId run) const {
    const auto older = std::ranges::find(older_runs, run, &link::OlderRun::run);
    const Capabilities of_worker = stored.hardware ? stored.hardware->capabilities : own_capabilities;
    return older == older_runs.end() ? of_worker : of_worker & older->capabilities;
  }
  // A worker that is not root speaks for its own user alone.
  [[nodiscard]] std::optional<Uid> only_user() const {
    return stored.grant.only_user || stored.worker_uid == root_uid ? stored.grant.only_user : stored.worker_uid;
  }
  // One user among many chose it, and could have the site's commands switch off any host by taking that host's name.
  [[nodiscard]] bool has_untrusted_name(const HostFacts& master) const { return master.serves_everyone && only_user(); }
};

}  // namespace allot
