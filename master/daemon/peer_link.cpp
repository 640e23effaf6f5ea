#include "master/daemon/peer_link.h"

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/host.h"
#include "master/replication/timing.h"

namespace allot {
namespace {

constexpr Duration pause_after_rejection = std::chrono::seconds{1};
constexpr Duration time_for_last_words = std::chrono::milliseconds{200};

}  // namespace

PeerLink::PeerLink(std::string peer_key)
    : peer_key_(std::move(peer_key)),
      heard_at_(wall_clock()),
      reconnect_at_(heard_at_ + replication::longest_peer_silence) {}

Result<std::unique_ptr<PeerLink>> PeerLink::open(EventLoop& loop, const replication::Membership& own) {
  std::unique_ptr<PeerLink> link{new PeerLink{own.peer.key}};
  const auto on_rejected = [self = link.get()] { self->reconnect_at_ = wall_clock() + pause_after_rejection; };
  const auto on_frame = [self = link.get()](std::string_view frame) {
    if (const auto envelope = decode<replication::Envelope>(frame);
        envelope && std::holds_alternative<replication::Dismissed>(envelope->body)) {
      self->dismissal_ = frame;
    }
  };
  link->uplink_ = TRY(Uplink::open(loop, own.peer.endpoint, KeyPair::from_secret(own.cluster_key).public_key,
                                   KeyPair::from_secret(own.secret_key),
                                   {.on_connected = [self = link.get()] { self->connected_ = true; },
                                    .on_disconnected = [self = link.get()] { self->connected_ = false; },
                                    .on_rejected = on_rejected,
                                    .on_frame = on_frame}));
  return link;
}

PeerLink::~PeerLink() {
  if (uplink_) {
    uplink_->linger(time_for_last_words);
  }
}

void PeerLink::note_heard() {
  const Time now = wall_clock();
  const bool is_back = now - std::exchange(heard_at_, now) >= replication::patience;
  if (connected_) {
    reconnect_at_ = now + replication::longest_peer_silence;
  } else if (is_back) {
    reconnect_at_ = now;  // the attempt under way may be waiting to repeat a packet that was lost
  }
}

void PeerLink::pump() {
  if (wall_clock() >= reconnect_at_) {
    uplink_->reconnect();
    connected_ = false;
    reconnect_at_ = wall_clock() + replication::longest_peer_silence;
  }
  uplink_->pump();
}

}  // namespace allot
