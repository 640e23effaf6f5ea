#include "gateway/api/quotas.h"

namespace allot::gateway {

bool Quotas::allows_request(const std::string& asker, Time now, double cost) {
  const auto time_for = [](double requests) {
    return std::chrono::duration_cast<Duration>(std::chrono::duration<double>{requests / requests_a_second});
  };
  const std::scoped_lock lock{mutex_};
  if (now >= next_sweep_) {
    std::erase_if(uses_, [&](const auto& entry) {
      return entry.second.rested <= now && entry.second.at_work + entry.second.waiting + entry.second.flows == 0;
    });
    next_sweep_ = now + time_for(most_in_a_burst);
  }
  Time& rested = uses_[asker].rested;
  rested = std::max(rested, now);
  if (rested + time_for(1) > now + time_for(most_in_a_burst)) {
    return false;
  }
  rested += time_for(cost);
  return true;
}

Quotas::Held Quotas::await_turn(const std::string& asker) {
  std::unique_lock lock{mutex_};
  Use& use = uses_[asker];
  if (use.waiting >= most_waiting) {
    return nullptr;
  }
  ++use.waiting;
  turn_ended_.wait(lock, [&] { return use.at_work < most_at_work; });
  --use.waiting;
  ++use.at_work;
  return {this, [this, asker](void* /*self*/) {
            const std::scoped_lock again{mutex_};
            --uses_[asker].at_work;
            turn_ended_.notify_all();
          }};
}

Quotas::Held Quotas::take_flow(const std::string& asker) {
  const std::scoped_lock lock{mutex_};
  if (flows_ >= most_flows || uses_[asker].flows >= most_flows_of_one) {
    return nullptr;
  }
  ++flows_;
  ++uses_[asker].flows;
  return {this, [this, asker](void* /*self*/) {
            const std::scoped_lock again{mutex_};
            --flows_;
            --uses_[asker].flows;
          }};
}

}  // namespace allot::gateway
