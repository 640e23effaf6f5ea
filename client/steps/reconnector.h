#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "client/library/client.h"
#include "common/system/event_loop.h"

namespace allot {

// Keeps a client connected from within an event loop. On each new connection it first sends the requests of
// its `handshake`, in order.
class Reconnector {
 public:
  struct Handlers {
    std::function<void()> on_ready;
    std::function<void(const Error&)> on_refused;  // and the reconnector does nothing more
    std::function<void(api::Response)> on_traffic;
    std::function<void(const Error&)> on_absence;  // once, when the master has been away or silent for a while
  };

  // A client that is connected has done the handshake already.
  Reconnector(Client& client, EventLoop& loop, std::vector<api::Request> handshake, Handlers handlers);
  Reconnector(const Reconnector&) = delete;
  Reconnector& operator=(const Reconnector&) = delete;

  // Dropped unless is_ready().
  void send(api::StepTraffic traffic);
  // Call it before each wait of the loop. Returns when it next wants calling.
  std::optional<Time> advance(Time now);

  [[nodiscard]] bool is_ready() const { return client_.fd() >= 0 && answered_ == handshake_.size(); }

 private:
  void watch();
  std::optional<Time> watch_for_absence(Time now);
  void serve();
  void handle(api::Response response);
  void continue_handshake();
  void check(const Result<>& result);

  Client& client_;
  EventLoop& loop_;
  std::vector<api::Request> handshake_;
  Handlers handlers_;
  std::size_t answered_ = 0;
  bool refused_ = false;
  Time retry_at_;
  Time checked_at_;  // for a takeover
  Error last_loss_;
  std::optional<Time> probe_at_;
  std::optional<Time> tell_at_;
  bool told_ = false;
  Fd watched_;  // a duplicate, since the client closes its own before we can stop watching that
  EventLoop::Watch watch_;
};

}  // namespace allot
