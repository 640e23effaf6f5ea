#include "master/core/effects/port_orders.h"

#include <utility>

namespace allot {

void PortOrders::enqueue(std::function<void()> change) {
  waiting_.push_back(std::move(change));
  run_waiting();
}

void PortOrders::order(PortOrder order, Done done) {
  invariant(!done_, "one port order is out at a time");
  outbox_.port_order = std::move(order);
  done_ = std::move(done);
}

void PortOrders::on_done(const Result<std::string>& bound, Time now) {
  std::exchange(done_, {})(bound, now);
  run_waiting();
}

void PortOrders::run_waiting() {
  while (!done_ && !waiting_.empty()) {
    const auto change = std::move(waiting_.front());
    waiting_.pop_front();
    change();
  }
}

}  // namespace allot
