#include "worker/steps/task_binding.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::worker {
namespace {

using steps::BindTo;

std::vector<Cpu> cpus_of_step(std::span<const Cpu> of_job, const StepShare& share, bool one_thread_per_core) {
  std::vector<Cpu> cpus{of_job.begin(), of_job.end()};
  if (!share.cpu_places.empty()) {
    cpus = transformed(share.cpu_places, [&](std::uint32_t place) { return of_job[place % of_job.size()]; });
  }
  return one_thread_per_core ? first_thread_of_each_core(cpus) : cpus;
}

// A task has neighbouring cpus. With more tasks than cpus, they take turns.
std::vector<std::span<const Cpu>> slices_of(std::span<const Cpu> cpus, std::uint32_t tasks, bool across_sockets) {
  const std::size_t each = std::max<std::size_t>(cpus.size() / tasks, 1);
  std::multimap<std::size_t, std::span<const Cpu>> by_turn;
  std::map<std::uint32_t, std::size_t> turns;
  for (std::size_t task = 0; task < tasks; ++task) {
    const auto slice = cpus.subspan(task * each % cpus.size(), each);
    by_turn.emplace(across_sockets ? turns[slice.front().socket]++ : task, slice);
  }
  return transformed(by_turn, [](const auto& entry) { return entry.second; });
}

CpuSet widened(std::span<const Cpu> slice, std::span<const Cpu> cpus, BindTo to) {
  const auto level = to == BindTo::cores        ? &Cpu::core
                     : to == BindTo::numa_nodes ? &Cpu::numa_node
                     : to == BindTo::sockets    ? &Cpu::socket
                                                : &Cpu::number;
  CpuSet set;
  for (const Cpu& cpu : cpus) {
    if (std::ranges::find(slice, cpu.*level, level) != slice.end()) {
      set.add(cpu.number);
    }
  }
  return set;
}

Result<std::vector<CpuSet>> by_masks(std::span<const Cpu> cpus, std::span<const steps::CpuMask> masks,
                                     std::uint32_t tasks) {
  masks = masks.first(std::min<std::size_t>(masks.size(), tasks));
  const auto all_named = [&](auto test) {
    return !masks.empty() && std::ranges::all_of(masks, [&](const steps::CpuMask& mask) {
      return !mask.cpus.empty() && std::ranges::all_of(mask.cpus, test);
    });
  };
  const CpuSet own = set_of(cpus);
  const bool of_host = all_named([&](std::uint32_t cpu) { return own.contains(cpu); });
  if (!of_host && !all_named([&](std::uint32_t cpu) { return cpu < cpus.size(); })) {
    return fail("the binding names cpus that are not the step's, which are {}", own.text());
  }
  std::vector<CpuSet> sets(tasks);
  for (std::size_t task = 0; task < tasks; ++task) {
    for (const std::uint32_t cpu : masks[task % masks.size()].cpus) {
      sets[task].add(of_host ? cpu : cpus[cpu].number);
    }
  }
  return sets;
}

}  // namespace

Result<std::vector<CpuSet>> bind_tasks(std::span<const Cpu> of_job, const StepShare& share,
                                       const steps::Binding& binding) {
  if (of_job.empty() || share.tasks == 0) {
    return std::vector<CpuSet>(share.tasks);
  }
  const std::vector<Cpu> cpus = cpus_of_step(of_job, share, binding.one_thread_per_core);
  if (binding.to == BindTo::nothing) {
    return std::vector(share.tasks, set_of(cpus));
  }
  if (binding.to == BindTo::masks) {
    return by_masks(cpus, binding.masks, share.tasks);
  }
  return transformed(slices_of(cpus, share.tasks, binding.across_sockets),
                     [&](std::span<const Cpu> slice) { return widened(slice, cpus, binding.to); });
}

// The job's lists have AMD's cards and then NVIDIA's. Where all are AMD's, CUDA's variable may repeat HIP's.
Labels narrow_gpu_variables(const Labels& of_job, std::size_t count, std::span<const std::size_t> places) {
  Labels variables = of_job;
  const auto list_of = [&](const char* name) {
    return of_job.contains(name) ? split(of_job.at(name), ',') : std::vector<std::string>{};
  };
  const std::vector<std::string> all_amd = list_of("ROCR_VISIBLE_DEVICES");
  const std::vector<std::string> all_cuda = list_of("CUDA_VISIBLE_DEVICES");
  std::vector<std::string> amd;
  std::vector<std::string> hip;
  std::vector<std::string> cuda;
  for (const std::size_t place : places) {
    if (place < all_amd.size()) {
      hip.push_back(std::to_string(amd.size()));
      amd.push_back(all_amd[place]);
    } else if (place - all_amd.size() < all_cuda.size()) {
      cuda.push_back(all_cuda[place - all_amd.size()]);
    }
  }
  if (of_job.contains("ROCR_VISIBLE_DEVICES")) {
    variables["ROCR_VISIBLE_DEVICES"] = join(amd, ",");
    variables["HIP_VISIBLE_DEVICES"] = join(hip, ",");
  }
  variables["CUDA_VISIBLE_DEVICES"] = join(all_amd.size() == count && !all_cuda.empty() ? hip : cuda, ",");
  return variables;
}

}  // namespace allot::worker
