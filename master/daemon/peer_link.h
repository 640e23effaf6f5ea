#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "common/link/uplink.h"
#include "master/replication/messages.h"

namespace allot {

// The way to the other host of a pair. Its answers come by a link of its own, to this host's hub, which proves whose
// they are. The cluster's key would not, since a standby that was removed still has it. Only a dismissal comes back
// this way, from a host that has no link to this one any more.
class PeerLink {
 public:
  static Result<std::unique_ptr<PeerLink>> open(EventLoop& loop, const replication::Membership& own);
  PeerLink(const PeerLink&) = delete;
  PeerLink& operator=(const PeerLink&) = delete;
  ~PeerLink();

  [[nodiscard]] const std::string& peer_key() const { return peer_key_; }
  void send(std::string_view frame) { uplink_->send(frame); }
  void note_heard();
  std::optional<std::string> take_dismissal() { return std::exchange(dismissal_, std::nullopt); }
  // Last in each turn.
  void pump();

 private:
  explicit PeerLink(std::string peer_key);

  std::string peer_key_;
  Time heard_at_;
  Time reconnect_at_;
  bool connected_ = false;
  std::optional<std::string> dismissal_;
  std::unique_ptr<Uplink> uplink_;
};

}  // namespace allot
