#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/library/stream.h"
#include "common/protocol/api.h"
#include "common/steps/packet_socket.h"

namespace allot {

// The streams that a step's nodes have offered its client. A node whose stream fails is served through the master.
class StepStreams {
 public:
  StepStreams(ClusterDirectory cluster, JobId task, EventLoop& loop,
              std::function<void(const api::StepTraffic&)> on_traffic)
      : cluster_(std::move(cluster)), task_(task), loop_(loop), on_traffic_(std::move(on_traffic)) {}

  void open(const std::string& node, const std::string& socket, Time now);
  // A probe has shown that the node's stream is quiet.
  void close(const std::string& node);
  // False if it must go through the master.
  bool send(const api::StepTraffic& traffic);
  // The nodes whose packets may have been lost since the last call.
  std::vector<std::string> take_losses(Time now);

 private:
  struct Path {
    std::optional<StreamProcess> process;
    std::optional<steps::PacketSocket> socket;
    bool is_heard = false;
    bool is_quiet = false;
  };

  ClusterDirectory cluster_;
  JobId task_;
  EventLoop& loop_;
  std::function<void(const api::StepTraffic&)> on_traffic_;
  std::map<std::string, Path> paths_;
  std::map<std::string, Time> retry_at_;
};

}  // namespace allot
