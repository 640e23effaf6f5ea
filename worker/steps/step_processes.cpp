#include "worker/steps/step_processes.h"

#include <csignal>

#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::worker {

StepProcesses::~StepProcesses() {
  if (cgroup_) {
    cgroup_->remove();
  }
}

// The job's cgroup has processes of its own, and so can pass no controller on. Memory is therefore sampled.
Result<> StepProcesses::confine(const Cgroup* of_job, StepId step, std::optional<Megabytes> memory) {
  meter_ = ProcessMeter{memory};
  if (of_job != nullptr) {
    cgroup_ = TRY(Cgroup::open_or_create(fmt::format("{}/step-{}", of_job->path(), step)));
  }
  return {};
}

void StepProcesses::add(pid_t leader) {
  leaders_.insert(leader);
  sessions_.insert(leader);
}

void StepProcesses::on_exit(pid_t pid, const Consumption& used) {
  if (leaders_.erase(pid) > 0) {
    meter_.add_reaped(used);
  }
}

std::vector<ProcessStatus> StepProcesses::among(std::span<const ProcessStatus> of_job) {
  std::set<pid_t> family = leaders_;
  for (const std::string& pid : words(cgroup_ ? cgroup_->text("cgroup.procs") : "", "\n")) {
    family.insert(static_cast<pid_t>(number_after(pid).value_or(0)));
  }
  std::vector<ProcessStatus> own;
  for (const ProcessStatus& process : of_job) {
    if (family.contains(process.pid) || sessions_.contains(process.session) || family.contains(process.parent)) {
      own.push_back(process);
      family.insert(process.pid);
      if (!leaders_.contains(process.pid) && !cgroup_) {  // a leader may not have left our session yet
        sessions_.insert(process.session);
      }
    }
  }
  return own;
}

void StepProcesses::signal_all(int signal) {
  if (cgroup_ && signal == SIGKILL) {
    cgroup_->kill();
  }
  for (const ProcessStatus& process : among(Descendants{}.list())) {
    ::kill(process.pid, signal);
  }
}

Consumption StepProcesses::used() const {
  Consumption used = meter_.used();
  if (cgroup_) {
    used.cpu_time = cgroup_->cpu_time().value_or(used.cpu_time);
  }
  return used;
}

}  // namespace allot::worker
