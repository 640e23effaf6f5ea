#include "common/link/hub.h"

#include <unistd.h>

#include <array>
#include <chrono>
#include <unordered_map>
#include <unordered_set>

#include "common/link/zmq_support.h"
#include "common/model/try.h"

namespace allot {
namespace {

// ZAP carries a user id as text.
std::string key_as_text(const std::string& key) {
  std::array<char, 41> text{};
  zmq_z85_encode(text.data(), reinterpret_cast<const std::uint8_t*>(key.data()), key.size());
  return text.data();
}

std::string proven_key(const zmq::message_t& frame) {
  const char* text = zmq_msg_gets(frame.handle(), "User-Id");
  std::string key(key_bytes, '\0');
  const bool decoded = text != nullptr && std::string_view{text}.size() == 40 &&
                       zmq_z85_decode(reinterpret_cast<std::uint8_t*>(key.data()), text) != nullptr;
  return decoded ? key : "";
}

// ZeroMQ says "localhost:uid:gid:pid" of ipc, and gives a numeric address for TCP.
bool has_come_by_ipc(const zmq::message_t& frame) {
  const char* peer = zmq_msg_gets(frame.handle(), "Peer-Address");
  return peer != nullptr && std::string_view{peer}.starts_with("localhost:");
}

bool send_frame(zmq::socket_t& socket, std::string_view frame, int flags) {
  return TEMP_FAILURE_RETRY(zmq_send(socket.handle(), frame.data(), frame.size(), flags | ZMQ_DONTWAIT)) >= 0;
}

bool is_readable(zmq::socket_t& socket) {
  int events = 0;
  std::size_t size = sizeof events;
  return zmq_getsockopt(socket.handle(), ZMQ_EVENTS, &events, &size) != 0 || (events & ZMQ_POLLIN) != 0;
}

}  // namespace

struct Hub::Sockets {
  void answer_handshakes();

  Handlers handlers;
  std::vector<Endpoint> endpoints;
  zmq::context_t context{1, 16};
  zmq::socket_t gatekeeper;
  zmq::socket_t router;
  EventLoop::Watch gatekeeper_watch;
  EventLoop::Watch router_watch;
  // A ROUTER is not told which peer left, but its monitor names the descriptor, and so does each frame.
  std::optional<SocketMonitor> monitor;
  std::unordered_map<int, std::string> address_by_descriptor;
  std::unordered_set<std::string> local_addresses;
};

// RFC 27: version, request id, domain, address, identity, mechanism, key.
void Hub::Sockets::answer_handshakes() {
  for (auto request = receive_message(gatekeeper); !request.empty(); request = receive_message(gatekeeper)) {
    const std::string key = request.back().to_string();
    const bool admitted = request.size() == 7 && key.size() == key_bytes && handlers.admits(key);
    const std::array<std::string, 5> reply{"1.0", request.at(1).to_string(), admitted ? "200" : "400", "",
                                           admitted ? key_as_text(key) : ""};
    for (const auto& frame : reply) {
      send_frame(gatekeeper, frame, ZMQ_SNDMORE);
    }
    send_frame(gatekeeper, "", 0);
  }
}

Hub::Hub(EventLoop& loop, const KeyPair& own_keys, Handlers handlers)
    : sockets_(std::make_unique<Sockets>(std::move(handlers))) {
  // Without a ZAP handler CURVE admits any key, so that comes first.
  zmq::socket_t& gatekeeper = sockets_->gatekeeper = make_link_socket(sockets_->context, zmq::socket_type::rep);
  gatekeeper.bind("inproc://zeromq.zap.01");
  zmq::socket_t& router = sockets_->router = make_link_socket(sockets_->context, zmq::socket_type::router);
  router.set(zmq::sockopt::router_mandatory, true);
  router.set(zmq::sockopt::zap_domain, "allot");
  router.set(zmq::sockopt::curve_server, true);
  router.set(zmq::sockopt::curve_secretkey, own_keys.secret_key);
  router.set(zmq::sockopt::backlog, 4096);
  sockets_->gatekeeper_watch = loop.watch(gatekeeper.get(zmq::sockopt::fd), [] {});
  sockets_->router_watch = loop.watch(router.get(zmq::sockopt::fd), [] {});
  sockets_->monitor.emplace(loop, sockets_->context, router, ZMQ_EVENT_DISCONNECTED);
}

Hub::~Hub() = default;

Result<std::string> Hub::bind(const std::string& endpoint) {
  Endpoint reachable = TRY(Endpoint::from(endpoint));
  try {
    sockets_->router.set(zmq::sockopt::ipv6, endpoint.starts_with("tcp://["));
    sockets_->router.bind(reachable.text());
  } catch (const zmq::error_t& error) {
    return fail("cannot listen on {}: {}", endpoint, error.what());
  }
  sockets_->endpoints.push_back(std::move(reachable));
  return sockets_->router.get(zmq::sockopt::last_endpoint);
}

void Hub::unbind(const std::string& bound) { zmq_unbind(sockets_->router.handle(), bound.c_str()); }

bool Hub::send(const std::string& address, std::string_view frame) {
  return send_frame(sockets_->router, address, ZMQ_SNDMORE) && send_frame(sockets_->router, frame, 0);
}

bool Hub::is_local(const std::string& address) const { return sockets_->local_addresses.contains(address); }

void Hub::pump() {
  while (const auto notice = sockets_->monitor->next()) {
    if (const auto gone = sockets_->address_by_descriptor.extract(notice->descriptor)) {
      sockets_->local_addresses.erase(gone.mapped());
      sockets_->handlers.on_gone(gone.mapped());
    }
  }
  sockets_->answer_handshakes();
  // Workers that came back together send heartbeats together, and clients are served only between turns.
  const auto end_of_turn = std::chrono::steady_clock::now() + std::chrono::milliseconds{2};
  do {
    const auto frames = receive_message(sockets_->router);
    if (frames.empty()) {
      return;
    }
    if (frames.size() == 2) {
      const std::string& address = sockets_->address_by_descriptor[zmq_msg_get(frames[1].handle(), ZMQ_SRCFD)] =
          frames[0].to_string();
      if (has_come_by_ipc(frames[1])) {
        sockets_->local_addresses.insert(address);
      }
      sockets_->handlers.on_frame(address, proven_key(frames[1]), frames[1].to_string_view());
    }
  } while (std::chrono::steady_clock::now() < end_of_turn);
}

bool Hub::has_input() { return is_readable(sockets_->router) || is_readable(sockets_->gatekeeper); }

}  // namespace allot
