#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/model/error.h"
#include "common/steps/messages.h"
#include "worker/protocol/cpu_set.h"

// Which of a job's cpus and cards on this node each task of a step gets.
namespace allot::worker {

// A set for each task. They are empty if the job is not bound. Masks are of the host's cpus where the step has all
// that they name, and otherwise count the step's own from 0, since a script cannot know which those will be.
Result<std::vector<CpuSet>> bind_tasks(std::span<const Cpu> of_job, const StepShare& share,
                                       const steps::Binding& binding);

// The job's variables for GPU runtimes, cut down to the cards at `places` among its `count`.
Labels narrow_gpu_variables(const Labels& of_job, std::size_t count, std::span<const std::size_t> places);

}  // namespace allot::worker
