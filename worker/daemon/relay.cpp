#include "worker/daemon/relay.h"

#include <unistd.h>

#include "common/protocol/codec.h"
#include "common/system/log.h"

namespace allot::worker {

std::optional<Time> Relay::open(Time now) {
  if (now < try_at_) {
    return try_at_;
  }
  try_at_ = now + std::chrono::seconds{5};
  if (lock_ && listener_) {
    if (lock_->mend()) {
      std::ignore = listener_->mend();
    }
    return try_at_;
  }
  auto lock = PidFile::take(path_ + ".pid");
  if (!lock) {
    return try_at_;
  }
  auto listener = Listener::open(loop_, path_, false,
                                 {.on_frame = [this](ConnectionId id, const Peer& peer,
                                                     std::string frame) { on_frame(id, peer, std::move(frame)); },
                                  .on_closed =
                                      [this](ConnectionId id) {
                                        clients_.erase(id);
                                        core_.on_client_closed(std::to_underlying(id));
                                      }});
  if (!listener) {
    log::error("commands on this host cannot reach the cluster: {}", listener.error().line());
    return try_at_;
  }
  lock_ = *std::move(lock);
  listener_ = *std::move(listener);
  return try_at_;
}

void Relay::withdraw() {
  if (listener_) {
    ::unlink(path_.c_str());
  }
  listener_.reset();
  lock_.reset();
  try_at_ = {};
}

void Relay::on_frame(ConnectionId id, const Peer& peer, std::string frame) {
  if (core_.on_client_frame(
          {.connection = std::to_underlying(id), .uid = peer.uid, .gid = peer.gid, .frame = std::move(frame)})) {
    clients_.insert(id);
    was_used_ = true;
    return;
  }
  listener_->send(id, encode(api::Response{Error{.cause = "this host's worker cannot reach the master",
                                                 .remedy = "see whether the master is running, and try again",
                                                 .fault = Fault::unavailable}}));
  listener_->close(id);
}

void Relay::deliver(const link::Relayed& frame) {
  if (listener_) {
    listener_->send(ConnectionId{frame.connection}, frame.frame);
  }
}

void Relay::close(std::uint64_t connection) {
  clients_.erase(ConnectionId{connection});
  if (listener_) {
    listener_->close(ConnectionId{connection});
  }
}

void Relay::close_all() {
  clients_.clear();
  if (listener_) {
    listener_->close_all();
  }
}

}  // namespace allot::worker
