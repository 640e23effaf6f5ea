#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "master/core/steps/step_load.h"

namespace allot {

// What one node of a run has left for a step.
class StepRoom {
 public:
  // It keeps references to all three.
  StepRoom(const Allotment& held, const StepRequest& request, const StepLoad& load);

  [[nodiscard]] const Allotment& held() const { return *held_; }
  // The step's tasks that fit.
  [[nodiscard]] std::uint64_t slots() const { return slots_; }
  // If none does, what is short: "cpus", "GPUs" or "memory".
  [[nodiscard]] const char* lack() const { return lack_; }
  [[nodiscard]] std::size_t free_cards() const { return free_cards_.size(); }
  // The tasks of other steps, for each cpu.
  [[nodiscard]] double busyness() const;

  // `cards` counts only for a step that asks for its GPUs as a total.
  [[nodiscard]] StepShare carve(std::uint32_t tasks, std::size_t cards) const;

 private:
  void limit_slots(std::int64_t most, const char* lack);
  [[nodiscard]] bool takes_all_cpus() const;
  [[nodiscard]] Cpus cpus_for(std::uint32_t tasks) const;
  [[nodiscard]] Megabytes memory_for(std::uint32_t tasks) const;

  const Allotment* held_;
  const StepRequest* request_;
  const StepLoad* load_;
  Cpus free_cpus_;
  std::vector<GpuShare> free_cards_;  // each with the amount that the step would take
  std::uint64_t slots_;
  const char* lack_ = "cpus";
};

// How many cards an amount touches.
constexpr std::size_t cards_for(Gpus gpus) { return (gpus.value + one_gpu.value - 1) / one_gpu.value; }

}  // namespace allot
