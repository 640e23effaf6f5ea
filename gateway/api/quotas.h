#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/model/time.h"

namespace allot::gateway {

// How much of the gateway each asker has: a user, all who show the shared token, or a host that shows bad tokens.
class Quotas {
 public:
  static constexpr double requests_a_second = 200;
  static constexpr double most_in_a_burst = 2000;
  static constexpr std::size_t most_at_work = 16;
  static constexpr std::size_t most_waiting = 256;  // half of the connections
  static constexpr std::size_t most_flows_of_one = 512;
  static constexpr std::size_t most_flows = 1024;

  // Given back when it is dropped.
  using Held = std::shared_ptr<void>;

  // A cost of 0 only looks.
  bool allows_request(const std::string& asker, Time now, double cost = 1);

  // Waits until fewer than `most_at_work` of the asker's requests are being answered. Null if too many wait.
  Held await_turn(const std::string& asker);

  // Null past a limit.
  Held take_flow(const std::string& asker);

 private:
  struct Use {
    Time rested;  // when it may have a whole burst again
    std::size_t at_work = 0;
    std::size_t waiting = 0;
    std::size_t flows = 0;
  };

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::map<std::string, Use> uses_;
  std::size_t flows_ = 0;
  Time next_sweep_;
};

}  // namespace allot::gateway
