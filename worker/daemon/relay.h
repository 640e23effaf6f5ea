#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "common/local/listener.h"
#include "common/system/daemon.h"
#include "worker/core/core.h"

namespace allot::worker {

// Carries the frames of this host's clients to the master and back. Of several workers on a host, one does it.
class Relay {
 public:
  Relay(EventLoop& loop, std::string path, Core& core) : loop_(loop), path_(std::move(path)), core_(core) {}

  // Unless another worker has the socket. Once open, it makes again what has been removed. Returns when to call again.
  std::optional<Time> open(Time now);
  // Undoes that.
  void withdraw();

  void deliver(const link::Relayed& frame);
  void close(std::uint64_t connection);
  void close_all();
  // Whether it has a client, or has had one since the last call.
  bool take_use() { return std::exchange(was_used_, false) || !clients_.empty(); }

 private:
  void on_frame(ConnectionId id, const Peer& peer, std::string frame);

  EventLoop& loop_;
  std::string path_;
  Core& core_;
  Time try_at_;
  std::optional<PidFile> lock_;
  std::unique_ptr<Listener> listener_;
  std::set<ConnectionId> clients_;
  bool was_used_ = false;
};

}  // namespace allot::worker
