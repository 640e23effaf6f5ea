#include "worker/steps/steps.h"

#include <algorithm>
#include <utility>

#include "common/protocol/codec.h"
#include "worker/steps/local_step.h"

namespace allot::worker {

Steps::Steps(JobEnvironment& job, EventLoop& loop, Send send) : job_(job), loop_(loop), send_(std::move(send)) {}

Steps::~Steps() = default;

void Steps::on_bytes(StepId step, std::string_view bytes, Time now) {
  auto packet = decode<steps::Packet>(bytes);
  if (!packet || closed_.contains(step)) {
    return;
  }
  auto& local = open_[step];
  if (!local) {
    local = std::make_unique<LocalStep>(job_, loop_);
    if (stopping_) {
      local->on_stop(*stopping_);
    }
  }
  local->on_packet(*std::move(packet), now);
}

void Steps::on_closed(StepId step, Time now) {
  closed_.insert(step);
  if (const auto local = open_.find(step); local != open_.end()) {
    local->second->on_closed(now);
  }
}

void Steps::on_exit(pid_t pid, const Outcome& outcome, Time /*now*/) {
  for (const auto& [step, local] : open_) {
    local->on_exit(pid, outcome);
  }
}

void Steps::signal(int signal) {
  for (const auto& [step, local] : open_) {
    local->signal(signal);
  }
}

void Steps::on_stop(const Outcome& why, Time /*now*/) {
  stopping_ = why;
  for (const auto& [step, local] : open_) {
    local->on_stop(why);
  }
}

std::optional<Time> Steps::advance(Time now) {
  std::optional<Time> wake_at;
  for (const auto& [step, local] : open_) {
    const auto effects = local->advance(now);
    for (const auto& packet : effects.packets) {
      send_(step, encode(packet));
    }
    wake_at = sooner(wake_at, effects.wake_at);
  }
  std::erase_if(open_, [](const auto& entry) { return entry.second->gone(); });
  return wake_at;
}

bool Steps::settled() const {
  return std::ranges::all_of(open_, [](const auto& entry) { return entry.second->settled(); });
}

}  // namespace allot::worker
