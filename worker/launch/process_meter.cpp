#include "worker/launch/process_meter.h"

#include <algorithm>
#include <csignal>

#include "common/text/lists.h"
#include "common/text/units.h"

namespace allot::worker {

void ProcessMeter::sample(std::span<const ProcessStatus> processes) {
  Megabytes memory = megabytes_holding(quick_memory_bytes(processes));
  if (processes.size() > 1 && memory > std::min(sampled_peak_, limit_.value_or(sampled_peak_))) {
    memory = megabytes_holding(exact_memory_bytes(processes));
  }
  note_memory(memory);
  used_.cpu_time = std::max(used_.cpu_time, reaped_cpu_time_ + summed(processes, &ProcessStatus::cpu_time));
  if (limit_ && memory > *limit_) {
    kill_largest(processes, *limit_);
  }
}

void ProcessMeter::kill_largest(std::span<const ProcessStatus> processes, Megabytes limit) {
  using Sized = std::pair<std::int64_t, pid_t>;
  std::vector<Sized> sized = transformed(
      processes, [](const ProcessStatus& process) { return Sized{exact_memory_bytes({&process, 1}), process.pid}; });
  std::ranges::sort(sized);
  for (auto left = summed(sized, &Sized::first); !sized.empty() && megabytes_holding(left) > limit; sized.pop_back()) {
    ::kill(sized.back().second, SIGKILL);
    left -= sized.back().first;
    ++kills_;
  }
}

void ProcessMeter::note_memory(Megabytes now) {
  memory_now_ = now;
  sampled_peak_ = std::max(sampled_peak_, now);
  used_.peak_memory = std::max(used_.peak_memory, now);
}

void ProcessMeter::add_reaped(const Consumption& used) {
  reaped_cpu_time_ += used.cpu_time;
  used_.cpu_time = std::max(used_.cpu_time, reaped_cpu_time_);
  used_.peak_memory = std::max(used_.peak_memory, used.peak_memory);
}

Outcome ProcessMeter::out_of_memory(Megabytes peak) const {
  peak = std::max(peak, sampled_peak_);
  const auto limit = limit_ ? fmt::format("its limit is {}", format_size(*limit_))
                            : std::string{"it has no limit, but the node has no more"};
  return {.ending = Ending::out_of_memory,
          .detail = fmt::format("out of memory: {}, and its peak was {}", limit, format_size(peak)),
          .used = {.peak_memory = peak}};
}

}  // namespace allot::worker
