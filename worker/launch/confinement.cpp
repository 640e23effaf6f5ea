#include "worker/launch/confinement.h"

#include <algorithm>
#include <csignal>

#include "common/model/try.h"
#include "common/text/units.h"
#include "worker/host/device_filter.h"

namespace allot::worker {
namespace {

// Ample for any program, and still far below what a fork bomb needs to hurt the node.
std::int64_t most_threads(Cpus cpus) { return 4096 + 1024 * cpus.value; }

}  // namespace

Result<Confinement> Confinement::create(const Assignment& assignment) {
  const auto& record = assignment.record;
  Confinement confinement;
  if (record.memory_limited) {
    confinement.meter_ = ProcessMeter{record.held.memory};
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
  kernel_counts_memory_ = cgroup_->set("memory.oom.group", "0");
  if (const std::optional<Megabytes> limit = meter_.limit(); kernel_counts_memory_ && limit) {
    kernel_counts_memory_ = cgroup_->set("memory.max", fmt::format("{}M", limit->value));
    cgroup_->set("memory.swap.max", "0");
  }
  cgroup_->set("pids.max", std::to_string(most_threads(record.held.cpus)));
  bind_to(record.cpus);
  return assignment.denied_devices.empty() ? Result<>{} : deny_devices(*cgroup_, assignment.denied_devices);
}

void Confinement::sample() {
  if (kernel_counts_memory_) {
    const auto status = cgroup_->text("memory.stat");
    meter_.note_memory(
        megabytes_holding(number_after(status, "anon ").value_or(0) + number_after(status, "shmem ").value_or(0)));
  } else {
    meter_.sample(processes());
  }
}

std::vector<ProcessStatus> Confinement::processes_without_runtimes() const {
  std::set<pid_t> of_runtimes = runtimes_;
  std::vector<ProcessStatus> rest;
  for (ProcessStatus& process : Descendants{}.list()) {  // parents come first
    if (of_runtimes.contains(process.parent) || of_runtimes.contains(process.pid)) {
      of_runtimes.insert(process.pid);
    } else {
      rest.push_back(std::move(process));
    }
  }
  return rest;
}

void Confinement::add(const GpuUse& use) {
  gpu_time_ += use.busy;
  peak_gpu_memory_ = std::max(peak_gpu_memory_, use.memory);
  if (use.watched > Duration{}) {
    last_gpu_use_ = use;
  }
}

Consumption Confinement::used() const {
  const Consumption& measured = meter_.used();
  return {.cpu_time = (cgroup_ ? cgroup_->cpu_time() : std::nullopt).value_or(measured.cpu_time),
          .peak_memory = measured.peak_memory,
          .gpu_time = gpu_time_,
          .peak_gpu_memory = peak_gpu_memory_};
}

link::PresentUse Confinement::present_use(Duration age) const {
  const GpuUse& cards = last_gpu_use_;
  return {.age = age,
          .memory = memory_now(),
          .gpus = cards.watched > Duration{} ? in_seconds(cards.busy) / in_seconds(cards.watched) : 0,
          .gpu_memory = cards.memory};
}

std::int64_t Confinement::memory_kills() const {
  return kernel_counts_memory_ ? cgroup_->number("memory.events", "oom_kill ").value_or(0) : meter_.kills();
}

Outcome Confinement::out_of_memory() const {
  return meter_.out_of_memory(
      megabytes_holding(kernel_counts_memory_ ? cgroup_->number("memory.peak").value_or(0) : 0));
}

void Confinement::bind_to(const CpuSet& cpus) const {
  if (cgroup_ && !cpus.empty()) {
    cgroup_->set("cpuset.cpus", cpus.text());
  }
}

void Confinement::kill_all() const {
  if (cgroup_) {
    cgroup_->kill();
  }
  Descendants::signal(SIGKILL);
}

}  // namespace allot::worker
