#include "master/core/lobby.h"

#include "common/model/limits.h"

namespace allot {
namespace {

constexpr Duration allowance_in_a_turn = std::chrono::milliseconds{2};
constexpr std::size_t most_bytes_in_a_line = 8 * limits::message_bytes;

std::size_t bytes_of(const Lobby::Request& request) { return sizeof request + request.frame.size(); }

}  // namespace

bool Lobby::has_allowance(Uid user) const {
  const auto spent = spent_.find(user);
  return spent == spent_.end() || spent->second < allowance_in_a_turn;
}

bool Lobby::admits(Uid user) const { return has_allowance(user) && !lines_.contains(user); }

Result<> Lobby::seat(Request request) {
  const Uid user = request.caller.user.uid;
  Line& line = lines_[user];
  if (line.bytes > most_bytes_in_a_line) {
    return fail(Error{.cause = fmt::format("you have {} MB of requests waiting at the master, which is the limit",
                                           most_bytes_in_a_line >> 20U),
                      .remedy = "let some of your commands end first"});
  }
  line.bytes += bytes_of(request);
  ++seats_.try_emplace(request.caller.id, Seats{.user = user}).first->second.count;
  line.requests.push_back(std::move(request));
  return {};
}

std::optional<Lobby::Request> Lobby::call_next() {
  for (auto& [user, line] : lines_) {
    if (!has_allowance(user)) {
      continue;
    }
    Request request = std::move(line.requests.front());
    line.requests.pop_front();
    line.bytes -= bytes_of(request);
    if (line.requests.empty()) {
      lines_.erase(request.caller.user.uid);
    }
    if (const auto seats = seats_.find(request.caller.id); seats != seats_.end() && --seats->second.count == 0) {
      seats_.erase(seats);
    }
    return request;
  }
  return std::nullopt;
}

void Lobby::drop(const ClientId& client) {
  const auto seats = seats_.extract(client);
  const auto found = seats ? lines_.find(seats.mapped().user) : lines_.end();
  if (found == lines_.end()) {
    return;
  }
  Line& line = found->second;
  std::erase_if(line.requests, [&](const Request& request) {
    const bool is_theirs = request.caller.id == client;
    line.bytes -= is_theirs ? bytes_of(request) : 0;
    return is_theirs;
  });
  if (line.requests.empty()) {
    lines_.erase(found);
  }
}

void Lobby::drop_relayed_by(const std::string& node) {
  for (const ClientId& client : clients_via(seats_, node)) {
    drop(client);
  }
}

}  // namespace allot
