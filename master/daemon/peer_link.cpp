#include "master/daemon/peer_link.h"

#include "common/model/try.h"
#include "common/system/host.h"

namespace allot {
namespace {

// After a partition, TCP may wait a minute before it tries again.
constexpr Duration longest_peer_silence = std::chrono::seconds{5};
constexpr Duration pause_after_rejection = std::chrono::seconds{1};
constexpr Duration time_for_last_words = std::chrono::milliseconds{200};

}  // namespace

PeerLink::PeerLink(std::string peer_key)
    : peer_key_(std::move(peer_key)), reconnect_at_(wall_clock() + longest_peer_silence) {}

Result<std::unique_ptr<PeerLink>> PeerLink::open(EventLoop& loop, const replication::Membership& own) {
  std::unique_ptr<PeerLink> link{new PeerLink{own.peer.key}};
  const auto on_rejected = [self = link.get()] {
    self->rejected_ = true;
    self->reconnect_at_ = wall_clock() + pause_after_rejection;
  };
  link->uplink_ = TRY(Uplink::open(loop, own.peer.endpoint, KeyPair::from_secret(own.cluster_key).public_key,
                                   KeyPair::from_secret(own.secret_key),
                                   {.on_connected = [] {},
                                    .on_disconnected = [] {},
                                    .on_rejected = on_rejected,
                                    .on_frame = [](std::string_view /*none is sent*/) {}}));
  return link;
}

PeerLink::~PeerLink() {
  if (uplink_) {
    uplink_->linger(time_for_last_words);
  }
}

void PeerLink::note_heard() {
  if (!rejected_) {
    reconnect_at_ = wall_clock() + longest_peer_silence;
  }
}

void PeerLink::pump() {
  if (wall_clock() >= reconnect_at_) {
    uplink_->reconnect();
    rejected_ = false;
    note_heard();
  }
  uplink_->pump();
}

}  // namespace allot
