#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>

#include "common/system/event_loop.h"
#include "common/system/process.h"
#include "worker/protocol/cards.h"

namespace allot::worker {

// Surveys the GPUs again and again, each time in a new process. So a driver that hangs costs only that process, one
// that is upgraded is seen as a job would see it, and nothing keeps a card from being reset.
class GpuMonitor {
 public:
  GpuMonitor(EventLoop& loop, std::function<void(GpuSurvey)> on_survey)
      : loop_(loop), on_survey_(std::move(on_survey)) {}
  GpuMonitor(const GpuMonitor&) = delete;
  GpuMonitor& operator=(const GpuMonitor&) = delete;
  ~GpuMonitor();

  // Returns when it next wants calling. A node that has no card to offer or wait for looks `seldom`.
  Time advance(Time now, bool seldom);

 private:
  struct Child {
    Process process;
    EventLoop::Watch end_watch;
  };

  Result<> start(Time now);
  void on_output();
  void finish(Time now);

  EventLoop& loop_;
  std::function<void(GpuSurvey)> on_survey_;
  std::list<Child> children_;  // until each has ended, which one that is stuck in a driver may never do

  // Of the survey that is under way:
  Fd output_;
  EventLoop::Watch output_watch_;
  std::string received_;
  Time started_;
  std::optional<Time> late_at_;

  std::vector<std::string> hung_;
  Duration last_took_{};
  Time next_start_;
};

// What that process does, under `allot-worker --survey-gpus`.
[[noreturn]] void print_gpu_survey(const std::vector<std::string>& hung);

}  // namespace allot::worker
