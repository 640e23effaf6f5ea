#include "master/core/steps/step_room.h"

#include <algorithm>

#include "common/model/limits.h"

namespace allot {
namespace {

std::vector<GpuShare> cards_left(const Allotment& held, const StepRequest& request, const StepLoad& load) {
  std::vector<GpuShare> left;
  for (const GpuShare& share : held.cards) {
    const Gpus wanted = std::min(request.gpus.value_or(one_gpu), share.amount);
    const auto taken = load.cards.find(share.card);
    if (!request.exclusive || taken == load.cards.end() || taken->second + wanted <= share.amount) {
      left.push_back({.card = share.card, .amount = wanted});
    }
  }
  // Fractions fill one card before they begin the next.
  std::ranges::stable_partition(
      left, [&](const GpuShare& share) { return request.exclusive && load.cards.contains(share.card); });
  return left;
}

}  // namespace

StepRoom::StepRoom(const Allotment& held, const StepRequest& request, const StepLoad& load)
    : held_(&held),
      request_(&request),
      load_(&load),
      free_cpus_(held.usable_cpus() - (request.exclusive ? load.cpus : Cpus{})),
      free_cards_(cards_left(held, request, load)),
      slots_(std::min(request.tasks_per_node.value_or(UINT32_MAX), limits::step_tasks_on_a_node)) {
  const Cpus per_task = request.cpus_per_task.value_or(Cpus{1});
  if (free_cpus_ < per_task || (request.all_cpus && free_cpus_ < held.usable_cpus())) {
    limit_slots(0, "cpus");
  } else if (!request.overcommit) {
    limit_slots(free_cpus_.value / per_task.value, "cpus");
  }

  const std::size_t cards = request.gpus ? cards_for(*request.gpus) : request.all_gpus ? held.cards.size() : 0;
  if (free_cards_.size() < (request.gpus_per == Per::part ? std::min<std::size_t>(cards, 1) : cards)) {
    limit_slots(0, "GPUs");
  } else if (cards > 0 && request.gpus_per == Per::task) {
    limit_slots(static_cast<std::int64_t>(free_cards_.size() / cards), "GPUs");
  }

  // A job that named no memory has reserved none to divide.
  if (request.memory && held.memory_limited) {
    const Megabytes left = held.resources.memory - (request.exclusive ? load.memory : Megabytes{});
    if (memory_for(1) > left) {
      limit_slots(0, "memory");
    } else if (request.memory_per == Per::task || (request.memory_per == Per::cpu && !takes_all_cpus())) {
      limit_slots(left.value / memory_for(1).value, "memory");
    }
  }
}

Cpus StepRoom::cpus_for(std::uint32_t tasks) const {
  return takes_all_cpus() ? free_cpus_ : std::min(request_->cpus_per_task.value_or(Cpus{1}) * tasks, free_cpus_);
}

Megabytes StepRoom::memory_for(std::uint32_t tasks) const {
  const Per per = request_->memory_per;
  return request_->memory.value_or(Megabytes{}) * (per == Per::cpu    ? std::max(cpus_for(tasks), Cpus{1}).value
                                                   : per == Per::task ? tasks
                                                                      : 1);
}

void StepRoom::limit_slots(std::int64_t most, const char* lack) {
  if (static_cast<std::uint64_t>(most) < slots_) {
    slots_ = most;
    lack_ = lack;
  }
}

bool StepRoom::takes_all_cpus() const {
  return request_->all_cpus || (!request_->exclusive && !request_->cpus_per_task);
}

double StepRoom::busyness() const {
  return static_cast<double>(load_->tasks) / static_cast<double>(std::max(held_->usable_cpus(), Cpus{1}).value);
}

StepShare StepRoom::carve(std::uint32_t tasks, std::size_t cards) const {
  const StepRequest& request = *request_;
  StepShare share{.node = held_->node, .tasks = tasks, .cpus = cpus_for(tasks)};
  if (request.exclusive && share.cpus < held_->usable_cpus()) {
    for (std::uint32_t place = 0; std::ssize(share.cpu_places) < share.cpus.value; ++place) {
      if (!load_->cpu_places.contains(place)) {
        share.cpu_places.push_back(place);
      }
    }
  }
  if (request.gpus || request.all_gpus) {
    share.cards = free_cards_;
  }
  if (request.gpus) {
    const std::size_t each = cards_for(*request.gpus);
    share.cards->resize(request.gpus_per == Per::part ? cards : request.gpus_per == Per::task ? each * tasks : each);
    std::ranges::sort(*share.cards, {}, &GpuShare::card);
  }
  if (request.memory) {
    share.memory = memory_for(tasks);
  }
  return share;
}

}  // namespace allot
