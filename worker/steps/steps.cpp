#include "worker/steps/steps.h"

#include <algorithm>
#include <utility>

#include "common/protocol/codec.h"

namespace allot::worker {

void Steps::on_bytes(StepId step, std::string_view bytes, Time now) {
  auto packet = decode<steps::Packet>(bytes);
  if (!packet || closed_.contains(step)) {
    return;
  }
  // The master has handed a closed step's resources on. So a new one waits for its end, and the client asks again.
  if (!open_.contains(step) && std::ranges::any_of(open_, [](const auto& entry) { return entry.second.lingers(); })) {
    return;
  }
  const auto [entry, is_new] = open_.try_emplace(step, job_, loop_);
  if (is_new && stopping_) {
    entry->second.on_stop(*stopping_);
  }
  entry->second.on_packet(*std::move(packet), now);
}

void Steps::terminate(StepId step, const Outcome& why, Time now) {
  if (!closed_.contains(step)) {
    open_.try_emplace(step, job_, loop_).first->second.terminate(why, now);
  }
}

void Steps::on_closed(StepId step, Time now) {
  closed_.insert(step);
  if (const auto local = open_.find(step); local != open_.end()) {
    local->second.on_closed(now);
  }
}

void Steps::on_exit(pid_t pid, const Outcome& outcome) {
  for (auto& [step, local] : open_) {
    local.on_exit(pid, outcome);
  }
}

void Steps::signal(int signal, std::optional<StepId> only) {
  for (auto& [step, local] : open_) {
    if (only.value_or(step) == step) {
      local.signal(signal);
    }
  }
}

bool Steps::any_running() const {
  return std::ranges::any_of(open_, [](const auto& entry) { return entry.second.is_running(); });
}

bool Steps::any_limits_memory() const {
  return std::ranges::any_of(open_, [](const auto& entry) { return entry.second.limits_memory(); });
}

std::vector<link::StepSample> Steps::sample(std::span<const ProcessStatus> of_job) {
  std::vector<link::StepSample> samples;
  for (auto& [step, local] : open_) {
    if (local.is_running()) {
      samples.push_back({.step = step, .used = local.sample(of_job)});
    }
  }
  return samples;
}

void Steps::on_stop(const Outcome& why) {
  stopping_ = why;
  for (auto& [step, local] : open_) {
    local.on_stop(why);
  }
}

std::optional<Time> Steps::advance(Time now) {
  std::optional<Time> wake_at;
  for (auto& [step, local] : open_) {
    const auto effects = local.advance(now);
    for (const auto& packet : effects.packets) {
      send_(step, encode(packet));
    }
    wake_at = sooner(wake_at, effects.wake_at);
  }
  std::erase_if(open_, [](const auto& entry) { return entry.second.gone(); });
  return wake_at;
}

bool Steps::settled() const {
  return std::ranges::all_of(open_, [](const auto& entry) { return entry.second.settled(); });
}

}  // namespace allot::worker
