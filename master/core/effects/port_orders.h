#pragma once

#include <deque>
#include <functional>
#include <string>

#include "master/core/effects/outbox.h"

namespace allot {

// Changes the master's TCP ports through the outbox. Changes run one at a time, since each starts from the address
// that the last one bound.
class PortOrders {
 public:
  using Done = std::function<void(const Result<std::string>& bound, Time now)>;

  explicit PortOrders(Outbox& outbox) : outbox_(outbox) {}

  // Runs `change` when the earlier ones are over. It, and each Done that follows from it, may give one order.
  void enqueue(std::function<void()> change);
  void order(PortOrder order, Done done);
  void on_done(const Result<std::string>& bound, Time now);

 private:
  void run_waiting();

  Outbox& outbox_;
  std::deque<std::function<void()>> waiting_;
  Done done_;  // of the order that is out
};

}  // namespace allot
