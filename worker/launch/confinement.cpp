#include "worker/launch/confinement.h"

#include <algorithm>
#include <csignal>

#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "worker/host/device_filter.h"

namespace allot::worker {
namespace {

// Ample for any program, and still far below what a fork bomb needs to hurt the node.
std::int64_t most_threads(Cpus cpus) { return 4096 + 1024 * cpus.value; }

Duration duration_of(timeval time) { return std::chrono::seconds{time.tv_sec} + Duration{time.tv_usec}; }

}  // namespace

Result<Confinement> Confinement::create(const Assignment& assignment) {
  const auto& record = assignment.record;
  Confinement confinement;
  if (record.memory_limited) {
    confinement.limit_ = record.held.memory;
  }
  if (!record.cgroup.empty()) {
    confinement.cgroup_ = TRY(Cgroup::open_or_create(record.cgroup));
    TRY(confinement.enter_limits(assignment));
  }
  return confinement;
}

Confinement::~Confinement() {
  if (cgroup_ && cgroup_->fd() >= 0) {
    cgroup_->remove();
  }
}

Result<> Confinement::enter_limits(const Assignment& assignment) {
  const auto& record = assignment.record;
  kernel_counts_memory_ = cgroup_->set("memory.oom.group", "1");
  if (kernel_counts_memory_ && limit_) {
    kernel_counts_memory_ = cgroup_->set("memory.max", fmt::format("{}M", limit_->value));
    cgroup_->set("memory.swap.max", "0");
  }
  cgroup_->set("pids.max", std::to_string(most_threads(record.held.cpus)));
  if (!record.cpus.empty()) {
    cgroup_->set("cpuset.cpus", join(record.cpus.members(), ",", [](auto cpu) { return std::to_string(cpu); }));
  }
  return assignment.denied_devices.empty() ? Result<>{} : deny_devices(*cgroup_, assignment.denied_devices);
}

void Confinement::sample() {
  if (kernel_counts_memory_) {
    const auto status = cgroup_->text("memory.stat");
    memory_now_ =
        megabytes_holding(number_after(status, "anon ").value_or(0) + number_after(status, "shmem ").value_or(0));
  } else {
    const auto processes = descendants_.list();
    memory_now_ = megabytes_holding(quick_memory_bytes(processes));
    if (processes.size() > 1 && memory_now_ > sampled_peak_) {
      memory_now_ = megabytes_holding(exact_memory_bytes(processes));
    }
    used_.cpu_time = std::max(used_.cpu_time, reaped_cpu_time_ + summed(processes, &ProcessStatus::cpu_time));
  }
  sampled_peak_ = std::max(sampled_peak_, memory_now_);
  used_.peak_memory = std::max(used_.peak_memory, sampled_peak_);
}

void Confinement::add_reaped(const rusage& usage) {
  reaped_cpu_time_ += duration_of(usage.ru_utime) + duration_of(usage.ru_stime);
  used_.cpu_time = std::max(used_.cpu_time, reaped_cpu_time_);
  used_.peak_memory = std::max(used_.peak_memory, megabytes_holding(usage.ru_maxrss * 1024));
}

void Confinement::add(const GpuUse& use) {
  used_.gpu_time += use.busy;
  used_.peak_gpu_memory = std::max(used_.peak_gpu_memory, use.memory);
}

Consumption Confinement::used() const {
  auto used = used_;
  if (const auto microseconds = cgroup_ ? cgroup_->number("cpu.stat", "usage_usec ") : std::nullopt) {
    used.cpu_time = Duration{*microseconds};
  }
  return used;
}

std::optional<Outcome> Confinement::out_of_memory() const {
  auto peak = sampled_peak_;
  if (kernel_counts_memory_) {
    if (cgroup_->number("memory.events", "oom_kill ").value_or(0) == 0) {
      return std::nullopt;
    }
    peak = std::max(peak, megabytes_holding(cgroup_->number("memory.peak").value_or(0)));
  } else if (!limit_ || peak <= *limit_) {
    return std::nullopt;
  }
  const auto limit = limit_ ? fmt::format("its limit is {}", format_size(*limit_))
                            : std::string{"it reserved none, and the node has no more"};
  return Outcome{.ending = Ending::out_of_memory,
                 .detail = fmt::format("out of memory: {}, and its peak was {}", limit, format_size(peak)),
                 .used = {.peak_memory = peak}};
}

void Confinement::kill_all() const {
  if (cgroup_) {
    cgroup_->kill();
  }
  Descendants::signal(SIGKILL);
}

}  // namespace allot::worker
