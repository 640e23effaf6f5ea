#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/link/uplink.h"
#include "common/protocol/link.h"
#include "worker/core/effects.h"
#include "worker/protocol/records.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {

// The connections to the master, and to its standby, under the node's own key. It joins first if the master does not
// know that key and there is a token.
class MasterLink {
 public:
  struct Handlers {
    std::function<void(const std::string& endpoint)> on_connected;
    std::function<void(const std::string& endpoint)> on_disconnected;
    std::function<void(link::Down, const std::string& endpoint)> on_message;
    std::function<void(Error)> on_failed;  // for good
    // That of a master or standby on this host, if there is one by now.
    std::function<std::optional<std::string>()> local_endpoint = [] { return std::nullopt; };
  };

  // What was saved of the cluster that open() would connect to.
  static KnownMasters recall(const StateDirectory& state, const std::string& token);

  MasterLink(EventLoop& loop, StateDirectory state, std::string node, Handlers handlers);
  MasterLink(const MasterLink&) = delete;
  MasterLink& operator=(const MasterLink&) = delete;

  // `token` may be empty if the node has joined before.
  Result<> open(const std::string& token);
  // The one that is followed, or else the likeliest.
  [[nodiscard]] const std::string& endpoint() const { return followed_; }

  void send(const link::Up& message) { send_to(followed_, message); }
  void send_to(const std::string& endpoint, const link::Up& message);
  void follow(const std::string& endpoint) { followed_ = endpoint; }
  void remember(const KnownMasters& known);
  // As Uplink::pump(). Returns when it next wants calling.
  std::optional<Time> pump(Time now);

 private:
  // An Uplink's handlers must not replace it, so they leave that to pump().
  enum class Next { none, join, connect, open_more };

  struct Route {
    std::unique_ptr<Uplink> uplink;
    bool rejects = false;  // our key, at the latest try
    bool is_deposed = false;
    std::optional<Time> retry_at;
  };

  Result<> join();
  Result<> connect();
  Result<> open_routes_anew(std::string secret_key);
  Result<> open_routes();
  Result<> open_route(const std::string& endpoint);
  [[nodiscard]] std::vector<std::string> wanted_endpoints() const;
  void ask_to_join(Time now);
  void on_connected(const std::string& endpoint);
  void on_rejected(const std::string& endpoint);
  void give_up_key();
  void on_frame(const std::string& endpoint, std::string_view frame);
  void on_answer_to_join(const std::string& endpoint, const link::Down& message);

  EventLoop& loop_;
  StateDirectory state_;
  std::string node_;
  Handlers handlers_;
  std::optional<Token> token_;
  NodeCredentials credentials_;
  std::string secret_key_;  // the token's while joining
  bool joining_ = false;
  bool was_accepted_ = false;  // a master has answered to this key
  std::optional<Time> ask_again_at_;
  std::optional<Time> give_up_key_at_;
  Next next_ = Next::none;
  std::string followed_;
  std::map<std::string, Route> routes_;
};

}  // namespace allot::worker
