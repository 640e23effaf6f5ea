#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "master/core/clients/clients.h"

namespace allot {

// Who a uid is, although the account database may be slow, fail, or forget people while it is cut off. Whoever has
// been seen stays who they were until it says otherwise. Anyone else waits for its answer, or is refused.
class KnownUsers {
 public:
  struct Identity {
    User user;
    bool confirmed = false;  // just now; a remembered name or group makes nobody an admin
  };
  struct Request {
    ClientId client;
    Uid uid{};
    Gid gid{};
    std::string frame;
    bool by_gateway = false;  // with a token of that user
  };

  KnownUsers(Host& host, const Scheduler& scheduler, Clients& clients);

  // None: hold() the request.
  std::optional<Result<Identity>> identify(Uid uid, Time now);
  // Refuses a user who has too much waiting already.
  Result<> hold(Request request);
  // Those that can now be identified or refused, each user's in order.
  std::vector<Request> take_ready(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

 private:
  // One that the database has not answered yet.
  struct Question {
    Time asked;
    Duration patience{};
    std::vector<Request> held;
    std::size_t bytes = 0;
    std::map<ClientId, Clients::Watch> watches;

    [[nodiscard]] bool is_overdue(Time now) const { return now >= asked + patience; }
  };

  std::optional<Result<User>> ask(Uid uid);
  [[nodiscard]] const User* remembered(Uid uid) const;
  [[nodiscard]] Duration patience_for(Uid uid) const;

  Host& host_;
  const Scheduler& scheduler_;
  Clients& clients_;
  std::map<Uid, User> seen_;
  std::map<Uid, Question> open_;
};

}  // namespace allot
