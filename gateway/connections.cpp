#include "gateway/connections.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "common/system/host.h"
#include "common/system/tcp.h"

namespace allot::web {
namespace {

constexpr std::size_t most_connections = 512;
constexpr std::size_t most_unsent_bytes = 32U << 20U;
constexpr Duration connection_lifetime = std::chrono::seconds{30};

}  // namespace

Connections::Connections(EventLoop& loop, Fd port, Handler handler)
    : loop_(loop),
      port_(std::move(port)),
      handler_(std::move(handler)),
      watch_(loop.watch(port_.get(), [this] { accept_one(); })) {}

void Connections::drop_overdue(Time now) {
  while (!open_.empty() && open_.front().deadline <= now) {
    open_.pop_front();
  }
}

std::optional<Time> Connections::wake_at() const {
  return open_.empty() ? std::nullopt : std::optional{open_.front().deadline};
}

// One a turn, so that a flood cannot push out a connection whose request has come.
void Connections::accept_one() {
  Fd socket{::accept4(port_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
  if (!open_.empty() && (socket ? open_.size() == most_connections : errno == EMFILE)) {
    const auto idle = std::ranges::find_if(open_, [](const Connection& other) { return other.unsent.empty(); });
    open_.erase(idle == open_.end() ? open_.begin() : idle);
  }
  if (socket) {
    const auto connection =
        open_.insert(open_.end(), {.socket = std::move(socket), .deadline = wall_clock() + connection_lifetime});
    connection->watch = loop_.watch(connection->socket.get(), [this, connection] { serve(connection); });
  }
}

void Connections::serve(Place connection) {
  if ((connection->unsent.empty() && !receive(*connection)) || !send(*connection)) {
    open_.erase(connection);
    return;
  }
  const bool sending = !connection->unsent.empty();
  connection->watch.want({.read = !sending, .write = sending});
  if (sending) {
    limit_unsent_bytes();
  }
}

// It reads on after the answer, since to close with bytes unread would reset the connection and lose the answer.
bool Connections::receive(Connection& connection) {
  std::array<char, most_request_bytes> buffer{};
  const ssize_t count = ::recv(connection.socket.get(), buffer.data(), buffer.size(), 0);
  if (count <= 0 || connection.answered) {
    return count > 0 || (count < 0 && errno == EAGAIN);
  }
  connection.received.append(buffer.data(), static_cast<std::size_t>(count));
  if (is_enough(connection.received)) {
    connection.answered = true;
    connection.unsent = respond(std::exchange(connection.received, {}), [&](const Request& request) {
      return handler_(request, local_address_of(connection.socket.get()));
    });
  }
  return true;
}

bool Connections::send(Connection& connection) {
  if (connection.unsent.empty()) {
    return true;
  }
  const ssize_t count =
      ::send(connection.socket.get(), connection.unsent.data(), connection.unsent.size(), MSG_NOSIGNAL);
  if (count < 0) {
    return errno == EAGAIN;
  }
  connection.unsent.erase(0, static_cast<std::size_t>(count)).shrink_to_fit();
  return !connection.unsent.empty() || ::shutdown(connection.socket.get(), SHUT_WR) == 0;
}

void Connections::limit_unsent_bytes() {
  std::size_t bytes = 0;
  for (auto at = open_.end(); at != open_.begin();) {
    bytes += (--at)->unsent.size();
    if (bytes > most_unsent_bytes && !at->unsent.empty()) {
      at = open_.erase(at);
    }
  }
}

}  // namespace allot::web
