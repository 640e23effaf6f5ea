#include "common/steps/reliable_stream.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "common/model/error.h"

namespace allot::steps {
namespace {

constexpr std::chrono::seconds silence_before_probe{2};
constexpr std::uint64_t most_in_flight = 32;

}  // namespace

void ReliableStream::send(std::string message) { unacknowledged_.push_back(std::move(message)); }

void ReliableStream::send_chunk(std::string message) {
  invariant(has_credit(), "a chunk is sent with credit");
  ++chunks_sent_;
  send(std::move(message));
}

void ReliableStream::release() {
  ++released_;
  owes_acknowledgement_ = true;
}

std::optional<std::string> ReliableStream::accept(Packet packet, Time now) {
  probe_at_ = now + silence_before_probe;
  for (; acknowledged_ < packet.received && !unacknowledged_.empty(); ++acknowledged_) {
    unacknowledged_.pop_front();
  }
  transmitted_ = packet.repeat ? acknowledged_ : std::max(transmitted_, acknowledged_);
  peer_released_ = std::clamp(packet.released, peer_released_, chunks_sent_);
  owes_acknowledgement_ = owes_acknowledgement_ || packet.probe || packet.message;

  if (packet.message && packet.sent == received_ + 1) {
    ++received_;
    return std::move(packet.message);
  }
  if (packet.probe) {
    asked_after_.reset();
  }
  if (packet.sent > received_ && asked_after_ != received_) {
    asked_after_ = received_;
    owes_repeat_ = true;
  }
  return std::nullopt;
}

void ReliableStream::resume() {
  asked_after_.reset();
  owes_probe_ = true;
}

std::vector<Packet> ReliableStream::take_packets(Time now) {
  if (probe_at_ != Time{} && now >= probe_at_) {
    resume();
  }
  if (probe_at_ == Time{} || owes_probe_) {
    probe_at_ = now + silence_before_probe;
  }
  std::vector<Packet> packets;
  const auto add = [&]() -> Packet& {
    return packets.emplace_back(Packet{.sent = transmitted_, .received = received_, .released = released_});
  };
  while (transmitted_ - acknowledged_ < std::min<std::uint64_t>(unacknowledged_.size(), most_in_flight)) {
    const std::string& message = unacknowledged_[transmitted_++ - acknowledged_];
    add().message = message;
  }
  if (owes_probe_ || owes_repeat_ || (owes_acknowledgement_ && packets.empty())) {
    Packet& status = add();
    status.probe = std::exchange(owes_probe_, false);
    status.repeat = std::exchange(owes_repeat_, false);
  }
  owes_acknowledgement_ = false;
  return packets;
}

}  // namespace allot::steps
