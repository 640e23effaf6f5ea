#include "common/link/uplink.h"

#include <unistd.h>

#include "common/link/zmq_support.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/endpoint.h"

namespace allot {

struct Uplink::Sockets {
  // A socket lives for one connection. ZeroMQ would reconnect it, and then send its stale queue.
  struct Connection {
    zmq::socket_t dealer;
    EventLoop::Watch watch;
    std::optional<SocketMonitor> monitor;
    bool established = false;
  };

  void connect();
  bool take_event();

  EventLoop& loop;
  Endpoint endpoint;
  std::string master_key;
  KeyPair own_keys;
  Handlers handlers;
  // Its own, since its thread blocks while it looks up a name. That of a dead master must not hold up the link to the
  // live one.
  zmq::context_t context{1, 16};
  std::unique_ptr<Connection> connection;
};

void Uplink::Sockets::connect() {
  connection = std::make_unique<Connection>();
  zmq::socket_t& dealer = connection->dealer = make_link_socket(context, zmq::socket_type::dealer);
  dealer.set(zmq::sockopt::routing_id, "w" + random_bytes(16));
  dealer.set(zmq::sockopt::curve_serverkey, master_key);
  dealer.set(zmq::sockopt::curve_publickey, own_keys.public_key);
  dealer.set(zmq::sockopt::curve_secretkey, own_keys.secret_key);
  dealer.set(zmq::sockopt::ipv6, endpoint.text().starts_with("tcp://["));
  // `allot up` waits for the workers of its own host, whose attempts cost next to nothing.
  const bool is_local = is_local_endpoint(endpoint.text());
  dealer.set(zmq::sockopt::reconnect_ivl, is_local ? 5 : 25);
  dealer.set(zmq::sockopt::reconnect_ivl_max, is_local ? 10 : 1000);
  dealer.set(zmq::sockopt::connect_timeout, 5000);

  connection->watch = loop.watch(dealer.get(zmq::sockopt::fd), [] {});
  connection->monitor.emplace(loop, context, dealer,
                              ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
  dealer.connect(endpoint.text());
}

bool Uplink::Sockets::take_event() {
  const auto notice = connection->monitor->next();
  if (!notice) {
    return false;
  }
  if (notice->event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
    connection->established = true;
    handlers.on_connected();
  } else if (notice->event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
    handlers.on_rejected();
  } else if (connection->established) {
    connect();
    handlers.on_disconnected();
  }
  return true;
}

Result<std::unique_ptr<Uplink>> Uplink::open(EventLoop& loop, const std::string& endpoint, std::string master_key,
                                             KeyPair own_keys, Handlers handlers) {
  Endpoint reachable = TRY(Endpoint::from(endpoint));
  try {
    auto sockets = std::make_unique<Sockets>(loop, std::move(reachable), std::move(master_key), std::move(own_keys),
                                             std::move(handlers));
    sockets->connect();
    return std::unique_ptr<Uplink>{new Uplink{std::move(sockets)}};
  } catch (const zmq::error_t& error) {
    return fail("cannot connect to {}: {}", endpoint, error.what());
  }
}

Uplink::Uplink(std::unique_ptr<Sockets> sockets) : sockets_(std::move(sockets)) {}
Uplink::~Uplink() = default;

void Uplink::send(std::string_view frame) {
  if (Sockets::Connection& connection = *sockets_->connection; connection.established) {
    TEMP_FAILURE_RETRY(zmq_send(connection.dealer.handle(), frame.data(), frame.size(), ZMQ_DONTWAIT));
  }
}

void Uplink::reconnect() { sockets_->connect(); }

void Uplink::linger(Duration most) {
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(most).count();
  sockets_->connection->dealer.set(zmq::sockopt::linger, static_cast<int>(milliseconds));
}

void Uplink::pump() {
  // Frames go before events, so that the master's last messages come before the notice that it has gone.
  do {
    for (auto frames = receive_message(sockets_->connection->dealer); !frames.empty();
         frames = receive_message(sockets_->connection->dealer)) {
      sockets_->handlers.on_frame(frames.front().to_string_view());
    }
  } while (sockets_->take_event());
}

}  // namespace allot
