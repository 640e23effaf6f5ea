#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/link/uplink.h"
#include "common/protocol/link.h"
#include "worker/protocol/records.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {

// The connection to the master under the node's own key. It joins first if the master does not know that key and
// there is a token.
class MasterLink {
 public:
  struct Handlers {
    std::function<void()> on_connected;
    std::function<void()> on_disconnected;
    std::function<void(link::Down)> on_message;
    std::function<void(Error)> on_failed;  // for good
  };

  MasterLink(EventLoop& loop, StateDirectory state, std::string node, Handlers handlers);
  MasterLink(const MasterLink&) = delete;
  MasterLink& operator=(const MasterLink&) = delete;

  // `token` may be empty if the node has joined before.
  Result<> open(const std::string& token);
  [[nodiscard]] const std::string& endpoint() const { return credentials_.endpoint; }

  void send(const link::Up& message);
  // As Uplink::pump(). Returns when it next wants calling.
  std::optional<Time> pump(Time now);

 private:
  enum class Next { none, join, connect };

  Result<> join();
  Result<> connect();
  Result<> open_uplink(const std::string& secret_key);
  void ask_to_join(Time now);
  void on_rejected();
  void on_frame(std::string_view frame);

  EventLoop& loop_;
  StateDirectory state_;
  std::string node_;
  Handlers handlers_;
  std::optional<Token> token_;
  NodeCredentials credentials_;
  bool joining_ = false;
  std::optional<Time> ask_again_at_;
  Next next_ = Next::none;  // an Uplink's handlers must not replace it
  std::unique_ptr<Uplink> uplink_;
};

}  // namespace allot::worker
