#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "common/protocol/diagnostics.h"
#include "master/core/clients/clients.h"
#include "master/core/clients/streams.h"

namespace allot {

// The checks of `allot doctor` that are under way: each waits for the nodes that it has probed, but not for long.
// Nothing is stored.
class Diagnostics {
 public:
  Diagnostics(NodeRegistry& nodes, Clients& clients, Streams& streams, Host& host)
      : nodes_(nodes), clients_(clients), streams_(streams), host_(host) {}

  // Replies with `so_far`, once the answers of this host's account database and of the nodes that it names are added.
  Result<> start(const Caller& caller, const diagnostics::Questions& questions, diagnostics::Diagnosis so_far,
                 Time now);
  void on_probed(const std::string& node, diagnostics::Probed probed, Time now);

 private:
  struct Open {
    std::optional<ClientId> client;  // if it has gone, this still counts against its user until the nodes are done
    Uid asker{};
    Time started;
    diagnostics::Diagnosis diagnosis;
    std::size_t unanswered = 0;
    Clients::Watch watch;
    Clients::Timer timeout;
  };

  void probe_nodes(diagnostics::Probe probe, const std::string& relay_port);
  void on_uids_found(std::uint64_t id, const std::vector<diagnostics::Login>& logins, const Result<Host::Uids>& uids);
  void finish(std::uint64_t id);

  NodeRegistry& nodes_;
  Clients& clients_;
  Streams& streams_;
  Host& host_;
  std::map<std::uint64_t, Open> open_;
  std::uint64_t last_id_ = 0;
};

}  // namespace allot
