#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "client/library/client.h"
#include "common/system/event_loop.h"

namespace allot {

// Keeps a client connected from within an event loop. On each new connection it first makes its `claims`, in order.
class Tether {
 public:
  struct Handlers {
    std::function<void()> on_claimed;
    std::function<void(const Error&)> on_refused;  // and the tether does nothing more
    std::function<void(api::Response)> on_traffic;
  };

  // A client that is connected has made the claims already.
  Tether(Client& client, EventLoop& loop, std::vector<api::Request> claims, Handlers handlers);
  Tether(const Tether&) = delete;
  Tether& operator=(const Tether&) = delete;

  // Dropped unless the claims stand.
  void send(api::StepTraffic traffic);
  // Call it before each wait of the loop. Returns when it next wants calling.
  std::optional<Time> advance(Time now);

  [[nodiscard]] bool holds() const { return client_.fd() >= 0 && granted_ == claims_.size(); }

 private:
  void watch();
  void serve();
  void hear(api::Response response);
  void claim_next();
  void check(const Result<>& result);

  Client& client_;
  EventLoop& loop_;
  std::vector<api::Request> claims_;
  Handlers handlers_;
  std::size_t granted_ = 0;
  bool refused_ = false;
  Time retry_at_;
  Fd watched_;  // a duplicate, since the client closes its own before we can stop watching that
  EventLoop::Watch watch_;
};

}  // namespace allot
