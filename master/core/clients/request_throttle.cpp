#include "master/core/clients/request_throttle.h"

#include "common/model/limits.h"

namespace allot {
namespace {

constexpr Duration allowance_in_a_turn = std::chrono::milliseconds{2};
constexpr std::size_t most_bytes_queued = 8 * limits::message_bytes;

std::size_t bytes_of(const RequestThrottle::Request& request) { return sizeof request + request.frame.size(); }

}  // namespace

bool RequestThrottle::has_allowance(Uid user) const {
  const auto spent = spent_.find(user);
  return spent == spent_.end() || spent->second < allowance_in_a_turn;
}

bool RequestThrottle::admits(const Caller& caller) const {
  const auto queue = queues_.find(caller.user.uid);
  return has_allowance(caller.user.uid) &&
         (queue == queues_.end() || !(queue->second.overdue || by_client_.contains(caller.id)));
}

void RequestThrottle::end_turn() {
  spent_.clear();
  for (auto& [user, queue] : queues_) {
    queue.overdue = true;
  }
}

Result<> RequestThrottle::enqueue(Request request) {
  if (const auto queue = queues_.find(request.caller.user.uid);
      queue != queues_.end() && queue->second.bytes > most_bytes_queued) {
    return fail(Error{.cause = fmt::format("you have {} MB of requests waiting at the master, which is the limit",
                                           most_bytes_queued >> 20U),
                      .remedy = "let some of your commands end first"});
  }
  put_back(std::move(request));
  return {};
}

void RequestThrottle::put_back(Request request) {
  const Uid user = request.caller.user.uid;
  Queue& queue = queues_[user];
  queue.bytes += bytes_of(request);
  const ClientId& id = request.caller.id;
  if (Client& client = by_client_[id]; client.requests++ == 0) {
    client.user = user;
    client.watch = clients_.on_disconnect(id, [this, id](Disconnect /*how*/, Time /*now*/) { drop(id); });
  }
  queue.requests.push_back(std::move(request));
}

std::optional<RequestThrottle::Request> RequestThrottle::take_next() {
  for (auto& [user, queue] : queues_) {
    if (!has_allowance(user)) {
      continue;
    }
    Request request = std::move(queue.requests.front());
    queue.requests.pop_front();
    queue.bytes -= bytes_of(request);
    if (queue.requests.empty()) {
      queues_.erase(request.caller.user.uid);
    }
    if (const auto known = by_client_.find(request.caller.id);
        known != by_client_.end() && --known->second.requests == 0) {
      by_client_.erase(known);
    }
    return request;
  }
  return std::nullopt;
}

void RequestThrottle::drop(const ClientId& client) {
  const auto known = by_client_.extract(client);
  const auto found = known ? queues_.find(known.mapped().user) : queues_.end();
  if (found == queues_.end()) {
    return;
  }
  Queue& queue = found->second;
  std::erase_if(queue.requests, [&](const Request& request) {
    const bool is_theirs = request.caller.id == client;
    queue.bytes -= is_theirs ? bytes_of(request) : 0;
    return is_theirs;
  });
  if (queue.requests.empty()) {
    queues_.erase(found);
  }
}

}  // namespace allot
