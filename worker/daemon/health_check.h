#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/system/event_loop.h"
#include "worker/core/effects.h"
#include "worker/host/hook.h"

namespace allot::worker {

// Runs the site's health command beside the loop, one at a time.
class HealthCheck {
 public:
  // The failure is empty if it passed.
  HealthCheck(EventLoop& loop, std::function<void(std::string failure)> on_done)
      : loop_(loop), on_done_(std::move(on_done)) {}
  HealthCheck(const HealthCheck&) = delete;
  HealthCheck& operator=(const HealthCheck&) = delete;
  ~HealthCheck();

  void start(const CheckHealth& order, const Labels& variables, Time now);
  // Returns when it next wants calling.
  std::optional<Time> advance(Time now);

 private:
  void on_exit();

  EventLoop& loop_;
  std::function<void(std::string)> on_done_;
  std::optional<Hook> hook_;
  EventLoop::Watch watch_;
  Duration timeout_{};
  std::optional<Time> deadline_;  // none once its result has been told
};

}  // namespace allot::worker
