#include "gateway/relay/relay.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/local/stream_ticket.h"
#include "common/model/try.h"
#include "common/system/daemon.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/system/tcp.h"
#include "gateway/confine.h"

namespace allot::gateway {

Relay::Relay(Fd tickets, std::vector<Fd> listeners) : tickets_(std::move(tickets)), listeners_(std::move(listeners)) {
  set_nonblocking(tickets_.get());
}

void Relay::run() {
  std::vector<EventLoop::Watch> watches;
  watches.push_back(loop_.watch(tickets_.get(), [this] { read_tickets(); }));
  for (const Fd& listener : listeners_) {
    watches.push_back(loop_.watch(listener.get(), [this, fd = listener.get()] { accept_from(fd); }));
  }
  while (!master_is_gone_) {
    loop_.wait(drop_expired(wall_clock()));
    for (const std::string& ticket : std::exchange(ended_, {})) {
      drop(ticket);
    }
  }
}

void Relay::read_tickets() {
  StreamTicket ticket;
  ssize_t count = 0;
  while ((count = ::read(tickets_.get(), &ticket, sizeof ticket)) == sizeof ticket) {
    if (counts_[ticket.owner] >= most_streams_of_one_user) {
      log::warning("uid {} is refused more than {} streams", ticket.owner, most_streams_of_one_user);
      continue;
    }
    const std::string name{ticket.bytes.data(), ticket.bytes.size()};
    ++counts_[ticket.owner];
    streams_[name].owner = ticket.owner;
    expiries_.emplace_back(wall_clock() + api::ticket_lifetime, name);
  }
  master_is_gone_ = count == 0;
}

void Relay::accept_from(int listener) {
  Fd socket{::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
  // A real end greets at once, so the one that has been silent longest makes room.
  if (!arrivals_.empty() && (socket ? arrivals_.size() >= most_without_ticket : errno == EMFILE)) {
    arrivals_.pop_front();
  }
  if (socket) {
    tune_tcp(socket.get());
    const auto arrival = arrivals_.insert(arrivals_.end(), {.socket = std::move(socket)});
    arrival->watch = loop_.watch(arrival->socket.get(), [this, arrival] { read_greeting(arrival); });
  }
}

void Relay::read_greeting(std::list<Arrival>::iterator arrival) {
  std::array<char, api::ticket_bytes + 1> bytes{};
  std::string& greeting = arrival->greeting;
  const ssize_t count = ::read(arrival->socket.get(), bytes.data(), bytes.size() - greeting.size());
  greeting.append(bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  if (count > 0 ? greeting.size() < bytes.size() : count < 0 && errno == EAGAIN) {
    return;
  }
  arrival->watch = {};
  if (count > 0) {
    read_tickets();  // the master wrote it before it told anyone
    join(greeting.substr(0, api::ticket_bytes), greeting.back() == 0 ? 0 : 1, std::move(arrival->socket));
  }
  arrivals_.erase(arrival);
}

void Relay::join(const std::string& ticket, std::size_t end, Fd socket) {
  const auto found = streams_.find(ticket);
  if (found == streams_.end() || found->second.splice || found->second.ends.at(end)) {
    return;
  }
  Stream& stream = found->second;
  stream.ends.at(end) = std::move(socket);
  if (stream.ends[0] && stream.ends[1]) {
    stream.splice.emplace(loop_, std::move(stream.ends), [this, ticket] { ended_.push_back(ticket); });
  }
}

void Relay::drop(const std::string& ticket) {
  if (const auto stream = streams_.extract(ticket); stream && --counts_[stream.mapped().owner] == 0) {
    counts_.erase(stream.mapped().owner);
  }
}

std::optional<Time> Relay::drop_expired(Time now) {
  for (; !expiries_.empty() && expiries_.front().first <= now; expiries_.pop_front()) {
    const std::string& ticket = expiries_.front().second;
    if (const auto found = streams_.find(ticket); found != streams_.end() && !found->second.splice) {
      drop(ticket);
    }
  }
  return expiries_.empty() ? std::nullopt : std::optional{expiries_.front().first};
}

Result<> serve_as_relay() {
  std::vector<Fd> listeners;
  for (const int listener : {3, 4}) {
    if (::fcntl(listener, F_GETFD) >= 0) {
      listeners.emplace_back(listener);
    }
  }
  if (listeners.empty()) {
    return fail("only the master can start the relay");
  }
  prepare_daemon();
  TRY(confine());
  Relay{Fd{STDIN_FILENO}, std::move(listeners)}.run();
  return {};
}

}  // namespace allot::gateway
