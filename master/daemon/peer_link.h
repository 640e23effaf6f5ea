#pragma once

#include <memory>
#include <string>

#include "common/link/uplink.h"
#include "master/replication/messages.h"

namespace allot {

// The way to the other host of a pair. Its answers come by a link of its own, to this host's hub, which proves whose
// they are. The cluster's key would not, since a standby that was removed still has it.
class PeerLink {
 public:
  static Result<std::unique_ptr<PeerLink>> open(EventLoop& loop, const replication::Membership& own);
  PeerLink(const PeerLink&) = delete;
  PeerLink& operator=(const PeerLink&) = delete;
  ~PeerLink();

  [[nodiscard]] const std::string& peer_key() const { return peer_key_; }
  void send(std::string_view frame) { uplink_->send(frame); }
  void note_heard();
  // Last in each turn.
  void pump();

 private:
  explicit PeerLink(std::string peer_key);

  std::string peer_key_;
  Time heard_at_;
  Time reconnect_at_;
  bool connected_ = false;
  std::unique_ptr<Uplink> uplink_;
};

}  // namespace allot
