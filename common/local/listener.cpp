#include "common/local/listener.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>

#include "common/model/limits.h"
#include "common/model/overloaded.h"
#include "common/model/try.h"
#include "common/protocol/api.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"

namespace allot {
namespace {

constexpr std::size_t buffered_bytes_per_user = 8 * limits::message_bytes;

Fd spare_descriptor() { return open_file("/dev/null", O_RDONLY).value_or(Fd{}); }

Fd accept_from(const Fd& listening) {
  return Fd{::accept4(listening.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
}

void turn_away(FrameSocket& client, Error why) { std::ignore = client.send(encode(api::Response{std::move(why)})); }

Error too_many_connections() {
  return {.cause = fmt::format("you have {} connections to the cluster from this host, which is the limit",
                               limits::connections_per_user),
          .remedy = "let some of your commands end first",
          .fault = Fault::unavailable};
}

// For a request that keeps its connection, the number of a user's connections at which it is turned away. Running jobs
// depend on allocations and steps, and those who wait depend on running jobs, so waits cannot take all the room.
std::optional<std::uint32_t> limit_on(const api::Request& request) {
  using Limit = std::optional<std::uint32_t>;
  constexpr Limit for_waits = limits::connections_per_user;
  constexpr Limit for_work = limits::connections_per_user + limits::further_connections_for_work;
  const auto is_allocation = [](const JobRequest& job) { return job.launch.program == Program::allocation; };
  return std::visit(
      Overloaded{[&](const api::Await& body) { return body.timeout == Duration{} ? Limit{} : for_waits; },
                 [&](const api::ReadEvents& body) { return body.wait == Duration{} ? Limit{} : for_waits; },
                 [&](const api::Submit& body) {
                   return std::ranges::any_of(body.submission.jobs, is_allocation) ? for_work : Limit{};
                 },
                 [&](const api::RenewLease& /*body*/) { return for_work; },
                 [&](const api::OpenStep& /*body*/) { return for_work; },
                 [&](const api::ResumeStep& /*body*/) { return for_work; },
                 [&](const api::ReadBackup& /*body*/) { return for_work; },
                 [](const auto& /*other*/) { return Limit{}; }},
      request.body);
}

}  // namespace

Result<std::unique_ptr<Listener>> Listener::open(EventLoop& loop, const std::string& path, bool serve_everyone,
                                                 Handlers handlers) {
  serve_everyone = serve_everyone || own_uid() == root_uid;
  std::unique_ptr<Listener> listener{new Listener{loop, path, serve_everyone, std::move(handlers)}};
  TRY(listener->listen());
  return listener;
}

Listener::Listener(EventLoop& loop, std::string path, bool serve_everyone, Handlers handlers)
    : loop_(loop),
      path_(std::move(path)),
      spare_(spare_descriptor()),
      serve_everyone_(serve_everyone),
      handlers_(std::move(handlers)) {}

Result<> Listener::listen() {
  Fd socket = TRY(listen_unix(path_, serve_everyone_ ? 0666 : 0600));
  watch_ = loop_.watch(socket.get(), [this] { accept_waiting(); });
  socket_ = std::move(socket);
  return {};
}

Result<bool> Listener::mend() {
  if (path_exists(path_)) {
    return false;
  }
  TRY(listen());
  return true;
}

void Listener::accept_waiting() {
  constexpr int most_in_a_turn = 64;
  for (int accepted = 0; accepted < most_in_a_turn; ++accepted) {
    FrameSocket client{accept_from(socket_)};
    if (client.fd() < 0) {
      if (errno == EMFILE || errno == ENFILE) {
        spare_.reset();
        client = FrameSocket{accept_from(socket_)};
        turn_away(client, {.cause = "the cluster has too many connections",
                           .remedy = "try again shortly",
                           .fault = Fault::unavailable});
        client = FrameSocket{Fd{}};
        spare_ = spare_descriptor();
      }
      return;
    }
    const auto peer = peer_of(client.fd());
    if (auto objection = peer ? objection_to(*peer) : peer.error()) {
      turn_away(client, *std::move(objection));
      continue;
    }
    const ConnectionId id{++last_id_};
    auto watch = loop_.watch(client.fd(), [this, id] { serve(id); });
    Load& load = loads_[peer->uid];
    const bool is_spare = load.connections >= limits::connections_per_user;
    connections_.emplace(
        id, Connection{.socket = std::move(client), .peer = *peer, .watch = std::move(watch), .is_spare = is_spare});
    if (is_spare) {
      load.spares.insert(id);
    } else {
      ++load.connections;
    }
    serve(id);  // its request is usually there already
  }
}

void Listener::adopt(Fd socket, const Peer& peer) {
  const ConnectionId id{++last_id_};
  auto watch = loop_.watch(socket.get(), [this, id] { serve(id); });
  connections_.emplace(id,
                       Connection{.socket = FrameSocket{std::move(socket)}, .peer = peer, .watch = std::move(watch)});
  ++loads_[peer.uid].connections;
}

std::uint32_t Listener::connections_of(Uid user) const {
  const auto load = loads_.find(user);
  return load == loads_.end() ? 0 : load->second.connections;
}

std::optional<Error> Listener::objection_to(const Peer& peer) {
  if (!serve_everyone_ && peer.uid != own_uid() && peer.uid != root_uid) {
    return Error{.cause = "this cluster belongs to another user",
                 .remedy = "start your own with `allot up` and another ALLOT_DIR",
                 .fault = Fault::denied};
  }
  if (const Load& load = loads_[peer.uid]; load.connections >= limits::connections_per_user &&
                                           load.spares.size() >= limits::spare_connections && !make_room(load)) {
    return too_many_connections();
  }
  return std::nullopt;
}

// Closes an idle spare connection. Its client makes another when it needs one.
bool Listener::make_room(const Load& load) {
  const auto idle = std::ranges::find_if(load.spares, [&](ConnectionId id) {
    const Connection& connection = connections_.at(id);
    return connection.unanswered == 0 && connection.since_answer.elapsed() >= std::chrono::seconds{1};
  });
  if (idle == load.spares.end()) {
    return false;
  }
  turn_away(connections_.at(*idle).socket, too_many_connections());
  drop(*idle);
  return true;
}

// A request that keeps its connection makes it an ordinary one, if there is room for that.
bool Listener::admit_on_spare(ConnectionId id, Connection& connection, std::string_view frame) {
  const Result<api::Request> request = decode<api::Request>(frame);
  const std::optional<std::uint32_t> limit = request ? limit_on(*request) : std::nullopt;
  if (!limit) {
    ++connection.unanswered;
    return true;
  }
  Load& load = loads_[connection.peer.uid];
  if (load.connections >= *limit) {
    return false;
  }
  connection.is_spare = false;
  load.spares.erase(id);
  ++load.connections;
  return true;
}

void Listener::serve(ConnectionId id) {
  // The socket is read once a turn, so that one client cannot keep the others waiting.
  for (bool first = true;; first = false) {
    const auto found = connections_.find(id);
    if (found == connections_.end() || (!first && !found->second.socket.has_frame())) {
      return;
    }
    Connection& connection = found->second;
    auto frame = connection.socket.receive();
    if (!frame && frame.error().fault != Fault::unavailable) {
      turn_away(connection.socket, frame.error());
    }
    if (!frame || !connection.socket.flush() || !charge(connection)) {
      drop(id);
      return;
    }
    connection.watch.want({.write = connection.socket.unsent_bytes() > 0});
    if (!*frame) {
      return;
    }
    if (connection.is_spare && !admit_on_spare(id, connection, **frame)) {
      turn_away(connection.socket, too_many_connections());
      drop(id);
      return;
    }
    const Peer peer = connection.peer;
    handlers_.on_frame(id, peer, **std::move(frame));
  }
}

bool Listener::charge(Connection& connection) {
  std::size_t& total = loads_[connection.peer.uid].bytes;
  const std::size_t buffered = connection.socket.unsent_bytes() + connection.socket.unread_bytes();
  total = total - std::exchange(connection.charged_bytes, buffered) + buffered;
  return buffered == 0 || total <= buffered_bytes_per_user;
}

void Listener::send(ConnectionId id, std::string_view frame) {
  const auto found = connections_.find(id);
  if (found == connections_.end()) {
    return;
  }
  Connection& connection = found->second;
  if (connection.unanswered > 0) {
    --connection.unanswered;
    connection.since_answer = {};
  }
  if (!connection.socket.send(frame) || !charge(connection)) {
    ::shutdown(connection.socket.fd(), SHUT_RDWR);  // serve() then drops it, outside our caller
  }
  connection.watch.want({.write = connection.socket.unsent_bytes() > 0});
}

void Listener::drop(ConnectionId id) {
  close(id);
  handlers_.on_closed(id);
}

void Listener::close(ConnectionId id) {
  if (const auto gone = connections_.extract(id)) {
    Load& load = loads_[gone.mapped().peer.uid];
    load.bytes -= gone.mapped().charged_bytes;
    if (load.spares.erase(id) == 0) {
      --load.connections;
    }
  }
}

void Listener::close_all() {
  connections_.clear();
  loads_.clear();
}

}  // namespace allot
