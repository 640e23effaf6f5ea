#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "common/model/time.h"
#include "common/steps/messages.h"

namespace allot::steps {

// One end of a stream of messages that arrive once and in order, over packets that may be lost or repeated. No I/O.
//
// Messages that are chunks of a stream take credit, which the other end gives back when it has disposed of them. So
// a slow reader holds up its writer and nothing in between, and a signal never waits behind data.
//
// A message is repeated only on request. An end that hears nothing just sends small probes, which cannot pile up in
// the daemons behind a client that is stopped.
class ReliableStream {
 public:
  // Both ends must agree on it: how many chunks may be on their way.
  static constexpr std::uint64_t window = 8;

  void send(std::string message);
  [[nodiscard]] bool has_credit() const { return chunks_sent_ < peer_released_ + window; }
  void send_chunk(std::string message);
  // Gives the other end credit for one chunk, which has been consumed.
  void release();

  // The next message, if the packet holds that.
  std::optional<std::string> accept(Packet packet, Time now);
  // Packets may have been lost, and flow again.
  void resume();

  // What to send now. Call it after any of the above, and at wake_at().
  std::vector<Packet> take_packets(Time now);
  [[nodiscard]] Time wake_at() const { return probe_at_; }
  // The other end has every message.
  [[nodiscard]] bool settled() const { return unacknowledged_.empty(); }

 private:
  std::deque<std::string> unacknowledged_;
  std::uint64_t acknowledged_ = 0;
  std::uint64_t transmitted_ = 0;
  std::uint64_t chunks_sent_ = 0;
  std::uint64_t peer_released_ = 0;

  std::uint64_t received_ = 0;
  std::uint64_t released_ = 0;
  std::optional<std::uint64_t> asked_after_;  // so that a burst behind one loss draws one request

  bool owes_acknowledgement_ = false;
  bool owes_repeat_ = false;
  bool owes_probe_ = false;
  Time probe_at_;
};

}  // namespace allot::steps
