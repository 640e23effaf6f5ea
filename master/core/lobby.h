#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "master/core/clients.h"

namespace allot {

// Keeps one user from taking a turn of the master for themselves. Each has an allowance of time in a turn, and their
// further requests wait here, in order, for the next ones.
class Lobby {
 public:
  struct Request {
    Caller caller;
    std::string frame;
  };

  // Whether a new request of theirs may be answered at once.
  [[nodiscard]] bool admits(Uid user) const;
  void charge(Uid user, Duration spent) { spent_[user] += spent; }
  // Refuses a user who has too much waiting already.
  Result<> seat(Request request);
  // The next of any user who has some allowance left.
  std::optional<Request> call_next();
  void end_turn() { spent_.clear(); }

  void drop(const ClientId& client);
  void drop_relayed_by(const std::string& node);
  [[nodiscard]] std::optional<Time> wake_at() const { return lines_.empty() ? std::nullopt : std::optional{Time{}}; }

 private:
  struct Line {
    std::deque<Request> requests;
    std::size_t bytes = 0;
  };
  struct Seats {
    Uid user{};
    std::size_t count = 0;
  };

  [[nodiscard]] bool has_allowance(Uid user) const;

  std::map<Uid, Duration> spent_;
  std::map<Uid, Line> lines_;  // none is empty
  std::map<ClientId, Seats> seats_;
};

}  // namespace allot
