#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/system/event_loop.h"
#include "worker/launch/job_environment.h"
#include "worker/steps/local_step.h"

namespace allot::worker {

// The steps of one run on this node. The supervisor makes it when the run's first step traffic comes, and never
// before the prolog has passed.
//
// The supervisor reaps every child, so wait for none. It blocks signals and ignores none, since a job would inherit
// that. It forks without exec, so it must stay single-threaded.
class Steps {
 public:
  // To the step's client. Never blocks, and drops the bytes while the worker or the master is away.
  using Send = std::function<void(StepId step, std::string bytes)>;

  Steps(JobEnvironment& job, EventLoop& loop, Send send) : job_(job), loop_(loop), send_(std::move(send)) {}
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;

  void on_bytes(StepId step, std::string_view bytes, Time now);
  // Ends its tasks. Its client still gets the output and the exit codes.
  void terminate(StepId step, const Outcome& why, Time now);
  // The step's client has gone: end its tasks.
  void on_closed(StepId step, Time now);
  // Of a process from JobEnvironment::start().
  void on_exit(pid_t pid, const Outcome& outcome);
  // For the tasks of one step, or of all.
  void signal(int signal, std::optional<StepId> only);
  // The run is ending: start nothing more. The supervisor ends every process, and their exits are still told.
  void on_stop(const Outcome& why);

  [[nodiscard]] bool any_running() const;
  [[nodiscard]] bool any_limits_memory() const;
  std::vector<link::StepSample> sample(std::span<const ProcessStatus> of_job);

  // Called before each wait of the loop. Returns when it next wants calling.
  std::optional<Time> advance(Time now);
  // Nothing is owed to any client. A run that is ending waits for this, but no longer than its grace period.
  [[nodiscard]] bool settled() const;

 private:
  JobEnvironment& job_;
  EventLoop& loop_;
  Send send_;
  std::map<StepId, LocalStep> open_;
  std::set<StepId> closed_;  // so that a late packet cannot start one again
  std::optional<Outcome> stopping_;
};

}  // namespace allot::worker
