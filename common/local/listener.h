#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "common/local/connection_id.h"
#include "common/local/frame_socket.h"
#include "common/system/event_loop.h"
#include "common/system/stopwatch.h"

namespace allot {

// Serves the clients on this host, for the master and for a worker's relay. It caps each user's connections and
// buffered bytes, and tells a client that it turns away why. Past the cap a user has a few spare connections, on which
// nothing may wait, so there is always room to cancel.
class Listener {
 public:
  struct Handlers {
    std::function<void(ConnectionId, const Peer&, std::string frame)> on_frame;
    // Only from within the loop's wait, and never for a connection that close() ended.
    std::function<void(ConnectionId)> on_closed;
  };

  // Run by root, or with `serve_everyone`, it serves every user; otherwise only its own and root. The socket
  // stays in its folder afterwards, which tells clients to wait for the next daemon.
  static Result<std::unique_ptr<Listener>> open(EventLoop& loop, const std::string& path, bool serve_everyone,
                                                Handlers handlers);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  // Makes its socket again if that has been removed, and returns whether it did. Connections stay.
  Result<bool> mend();

  // Serves one end of a socket pair as if that peer had connected. The caller bounds how many there are.
  void adopt(Fd socket, const Peer& peer);
  [[nodiscard]] std::uint32_t connections_of(Uid user) const;

  // Never blocks. Does nothing if the connection has gone.
  void send(ConnectionId id, std::string_view frame);
  void close(ConnectionId id);
  void close_all();

 private:
  struct Connection {
    FrameSocket socket;
    Peer peer;
    EventLoop::Watch watch;
    std::size_t charged_bytes = 0;
    bool is_spare = false;
    std::size_t unanswered = 0;  // these two matter only while it is spare
    Stopwatch since_answer;
  };
  struct Load {
    std::uint32_t connections = 0;  // without the spare ones
    std::set<ConnectionId> spares;
    std::size_t bytes = 0;
  };

  Listener(EventLoop& loop, std::string path, bool serve_everyone, Handlers handlers);
  Result<> listen();
  void accept_waiting();
  [[nodiscard]] std::optional<Error> objection_to(const Peer& peer);
  bool make_room(const Load& load);
  bool admit_on_spare(ConnectionId id, Connection& connection, std::string_view frame);
  void serve(ConnectionId id);
  bool charge(Connection& connection);
  void drop(ConnectionId id);

  EventLoop& loop_;
  std::string path_;
  Fd socket_;
  Fd spare_;  // given up to turn a client away when descriptors run out
  bool serve_everyone_;
  Handlers handlers_;
  EventLoop::Watch watch_;
  std::uint64_t last_id_ = 0;
  std::map<ConnectionId, Connection> connections_;
  std::map<Uid, Load> loads_;
};

}  // namespace allot
