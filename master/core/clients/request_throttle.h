#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "master/core/clients/clients.h"

namespace allot {

// Keeps one user from taking a turn of the master for themselves. Each has an allowance of time in a turn, and their
// further requests wait here, in order, for the next ones. Reads wait here too, for the end of the turn.
class RequestThrottle {
 public:
  // Does a little more of a request that has begun, and returns whether that was the last.
  using Step = std::function<bool(const Caller& caller, Time now)>;
  struct Request {
    Caller caller;
    std::string frame;
    Step rest;  // if it has begun
  };

  explicit RequestThrottle(Clients& clients) : clients_(clients) {}

  // Whether a new request may be answered at once: not before its connection's others, or its user's of earlier turns.
  [[nodiscard]] bool admits(const Caller& caller) const;
  [[nodiscard]] bool has_allowance(Uid user) const;
  void charge(Uid user, Duration spent) { spent_[user] += spent; }
  // Refuses a user who has too much waiting already.
  Result<> enqueue(Request request);
  // For one that has begun. It goes behind the user's others, so that a long one does not keep them from cancelling.
  void put_back(Request request);
  // The next of any user who has some allowance left.
  std::optional<Request> take_next();
  void end_turn();

  [[nodiscard]] std::optional<Time> wake_at() const { return queues_.empty() ? std::nullopt : std::optional{Time{}}; }

 private:
  struct Queue {
    std::deque<Request> requests;
    std::size_t bytes = 0;
    bool overdue = false;  // it has outlasted a turn
  };
  struct Client {
    Uid user{};
    std::size_t requests = 0;
    Clients::Watch watch;
  };

  void drop(const ClientId& client);

  Clients& clients_;
  std::map<Uid, Duration> spent_;
  std::map<Uid, Queue> queues_;  // none is empty
  std::map<ClientId, Client> by_client_;
};

}  // namespace allot
