#include "common/link/zmq_support.h"

#include <unistd.h>

#include <cstring>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/endpoint.h"

namespace allot {

Result<Endpoint> Endpoint::from(const std::string& text) {
  Endpoint endpoint;
  endpoint.text_ = text;
  if (is_local_endpoint(text)) {
    endpoint.path_ = TRY(SocketPath::to(text.substr(ipc_scheme.size())));
    endpoint.text_ = std::string{ipc_scheme} + endpoint.path_->text();
  }
  return endpoint;
}

zmq::socket_t make_link_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t socket{context, type};
  socket.set(zmq::sockopt::linger, 0);
  // A client's largest message must still fit once it is wrapped.
  socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(2 * limits::message_bytes));
  // One turn can give a large node an order for every job it holds. Streams are bounded by credits, not by this.
  constexpr int queued_messages = 100'000;
  socket.set(zmq::sockopt::sndhwm, queued_messages);
  // The kernel's keep-alive, unlike ZeroMQ's heartbeat, does not take a busy or paused peer for a dead one.
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 30);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, 10);
  socket.set(zmq::sockopt::tcp_keepalive_cnt, 3);
  socket.set(zmq::sockopt::tcp_maxrt, 60'000);
  return socket;
}

SocketMonitor::SocketMonitor(EventLoop& loop, zmq::context_t& context, zmq::socket_t& watched, int events)
    : watched_(watched), notices_(make_link_socket(context, zmq::socket_type::pair)) {
  const std::string endpoint = fmt::format("inproc://monitor-{}", random_number());
  zmq_socket_monitor(watched.handle(), endpoint.c_str(), events);
  notices_.set(zmq::sockopt::rcvhwm, 0);  // a full queue would block ZeroMQ's I/O thread
  notices_.connect(endpoint);
  watch_ = loop.watch(notices_.get(zmq::sockopt::fd), [] {});
}

SocketMonitor::~SocketMonitor() { zmq_socket_monitor(watched_.handle(), nullptr, 0); }

std::optional<SocketMonitor::Notice> SocketMonitor::next() {
  const auto frames = receive_message(notices_);
  if (frames.empty()) {
    return std::nullopt;
  }
  Notice notice;
  const char* bytes = frames.front().data<char>();
  std::memcpy(&notice.event, bytes, sizeof notice.event);
  std::memcpy(&notice.descriptor, bytes + sizeof notice.event, sizeof notice.descriptor);
  return notice;
}

std::vector<zmq::message_t> receive_message(zmq::socket_t& socket) {
  std::vector<zmq::message_t> frames;
  for (zmq::message_t frame; frames.empty() || frames.back().more();) {
    // The C call, because cppzmq throws when a stop and continue interrupts it.
    if (TEMP_FAILURE_RETRY(zmq_msg_recv(frame.handle(), socket.handle(), ZMQ_DONTWAIT)) < 0) {
      break;
    }
    frames.push_back(std::exchange(frame, {}));
  }
  return frames;
}

}  // namespace allot
