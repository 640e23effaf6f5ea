#include "common/steps/packet_socket.h"

namespace allot::steps {
namespace {

// Several times what a ReliableStream has on its way, unless its peer asks for repeats and does not read them.
constexpr std::size_t most_unsent = 8U << 20U;
// So that a peer which never pauses cannot keep the loop from all else.
constexpr int most_packets_in_a_turn = 64;

}  // namespace

PacketSocket::PacketSocket(EventLoop& loop, Fd socket, std::function<void(std::string)> on_packet)
    : socket_(std::move(socket)), on_packet_(std::move(on_packet)), watch_(loop.watch(socket_.fd(), [this] {
        flush();
        receive();
      })) {
  set_nonblocking(socket_.fd());
}

void PacketSocket::send(std::string_view packet) {
  socket_.queue(packet);
  flush();
}

void PacketSocket::flush() {
  has_failed_ = has_failed_ || !socket_.flush() || socket_.unsent_bytes() > most_unsent;
  watch_.want({.write = socket_.unsent_bytes() > 0});
}

void PacketSocket::receive() {
  for (int count = 0; count < most_packets_in_a_turn || socket_.has_frame(); ++count) {
    auto packet = socket_.receive();
    has_failed_ = has_failed_ || !packet;
    if (!packet || !*packet) {
      return;
    }
    on_packet_(**std::move(packet));
  }
}

}  // namespace allot::steps
