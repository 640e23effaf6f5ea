#include "master/handlers/running_jobs.h"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/units.h"

namespace allot {
namespace {

// Each is saved and logged, and all in one turn.
constexpr std::size_t most_changed_at_once = 5000;

Result<> signal_tasks(const JobCall& call, std::span<const JobId> tasks, const JobRef& ref,
                      const api::Control& control) {
  for (const JobId task : tasks) {
    const Run& run = call.runs.find(task)->run();
    if (const std::string& first = run.placement.front().node; !call.state.nodes.is_connected(first)) {
      return fail("job {} cannot take a signal while node {} is down", ref.text(), first);
    }
    if (run.suspended_since && control.signal != SIGKILL) {
      return fail({.cause = fmt::format("job {} cannot take a signal while it is suspended", ref.text()),
                   .remedy = "`allot continue` lets it go on"});
    }
    TRY(call.state.nodes.check_capabilities(run, link::needed_for<link::SignalRun>));
  }
  for (const JobId task : tasks) {
    call.runs.signal(task, control.signal, control.target);
  }
  return {};
}

Result<> check_can_be_told(const JobCall& call, const LiveRun& live, const JobRef& ref, Capabilities needs) {
  if (const auto absent = call.runs.absent_nodes(live); !absent.empty()) {
    return fail("job {} cannot be reached while node {} is down", ref.text(), absent.front());
  }
  return call.state.nodes.check_capabilities(live.run(), needs);
}

Result<> suspend_tasks(const JobCall& call, std::span<const JobId> tasks, const JobRef& ref) {
  for (const JobId task : tasks) {
    const LiveRun& live = *call.runs.find(task);
    TRY(check_can_be_told(call, live, ref, link::needed_for<link::SetSuspended>));
    if (const auto left = call.runs.pause_left(live);
        left && *left <= Duration{} && call.caller.user.name == live.stored.payer.user) {
      return fail("job {} has been suspended for as long as queue {} lets a job run", ref.text(), live.run().queue);
    }
  }
  for (const JobId task : tasks) {
    if (call.caller.admin || call.runs.find(task)->run().suspended_by.empty()) {
      call.runs.suspend_by_hand(task, call.caller.user.name, call.now);
    }
  }
  return {};
}

Result<> continue_tasks(const JobCall& call, std::vector<JobId> tasks, const JobRef& ref) {
  const Run& first = call.runs.find(tasks.front())->run();
  std::erase_if(tasks, [&](JobId task) { return call.runs.find(task)->run().suspended_by.empty(); });
  if (tasks.empty()) {
    return first.yields_to ? fail("job {} has yielded its cpus, and goes on by itself when they are free", ref.text())
                           : fail("job {} is not suspended", ref.text());
  }
  for (const JobId task : tasks) {
    const LiveRun& live = *call.runs.find(task);
    if (const std::string& by = live.run().suspended_by; !call.caller.admin && by != call.caller.user.name) {
      return fail({.cause = fmt::format("job {} was suspended by {}, so only an admin may continue it", ref.text(), by),
                   .fault = Fault::denied});
    }
    TRY(check_can_be_told(call, live, ref, {}));
  }
  for (const JobId task : tasks) {
    call.runs.suspend_by_hand(task, "", call.now);
  }
  return {};
}

Result<> check_may_extend(const JobCall& call, const Job& job, const Run& run, Duration extension) {
  const Duration limit = run.time_limit.value_or(Duration{}) + extension;
  if (limit > std::chrono::days{limits::duration_days}) {
    return fail("a time limit is at most {} days", limits::duration_days);
  }
  if (job.request.deadline && call.now + limit - run.run_time(call.now) > *job.request.deadline) {
    return fail("it must end by its deadline, {}", format_time(*job.request.deadline));
  }
  return call.scheduler.check_extension(run, extension, call.now);
}

Result<> extend_tasks(const JobCall& call, const Job& job, std::span<const JobId> tasks, const JobRef& ref,
                      Duration extension) {
  constexpr std::size_t most_extended_at_once = 100;  // each is weighed against the queue
  if (extension <= Duration{} || extension > std::chrono::days{limits::duration_days}) {
    return fail("a job can be extended by more than nothing, and at most {} days", limits::duration_days);
  }
  if (tasks.size() > most_extended_at_once) {
    return fail("at most {} tasks can be extended at once", most_extended_at_once);
  }
  TRY(check_may_use_tier(call, job.request.demand));
  for (const JobId task : tasks) {
    TRY(check_can_be_told(call, *call.runs.find(task), ref, link::needed_for<link::SetTimeLimit>));
  }
  // Each is weighed as if those before it had their time already.
  for (std::size_t at = 0; at < tasks.size(); ++at) {
    Run run = call.runs.find(tasks[at])->run();
    if (const Result<> allowed = check_may_extend(call, job, run, extension); !allowed) {
      for (const JobId earlier : tasks.first(at)) {
        call.scheduler.update_run(call.runs.find(earlier)->run(), call.now);
      }
      return within(fmt::format("job {} cannot be extended", job.task_name(tasks[at])), allowed);
    }
    if (at + 1 < tasks.size()) {
      run.time_limit = run.time_limit.value() + extension;
      call.scheduler.update_run(run, call.now);
    }
  }
  TaskSet extended;
  for (const JobId task : tasks) {
    call.runs.set_time_limit(task, call.runs.find(task)->run().time_limit.value() + extension, call.now);
    extended.insert(task);
  }
  call.records.log({.time = call.now,
                    .kind = EventKind::edited,
                    .job = job.id,
                    .tasks = std::move(extended),
                    .detail = fmt::format("extended by {}, by {}", format_duration(extension), call.caller.user.name)});
  return {};
}

}  // namespace

Result<Affected> order_running_tasks(const JobCall& call, const FoundJob& found, const JobRef& ref,
                                     const api::Control& control) {
  std::vector<JobId> tasks = call.runs.among(found.tasks);
  if (control.action == api::Action::signal) {
    if (tasks.empty()) {
      return fail("job {} has not started, so it cannot take a signal", ref.text());
    }
    TRY(signal_tasks(call, tasks, ref, control));
    return Affected{.running = tasks.size()};
  }
  if (tasks.empty()) {
    return fail({.cause = fmt::format("job {} is not running", ref.text()),
                 .remedy = control.action == api::Action::extend
                               ? "`allot edit --time` changes the limit of one that waits"
                           : control.action == api::Action::suspend ? "`allot hold` keeps it from starting"
                                                                    : "`allot release` lets a held job start"});
  }
  std::erase_if(tasks, [&](JobId task) { return call.runs.find(task)->stored.phase != RunPhase::running; });
  if (tasks.empty()) {
    return fail("job {} is ending", ref.text());
  }
  if (tasks.size() > most_changed_at_once) {
    return fail("job {} has more than {} running tasks; name a part of it", ref.text(), most_changed_at_once);
  }
  TRY(control.action == api::Action::suspend  ? suspend_tasks(call, tasks, ref)
      : control.action == api::Action::resume ? continue_tasks(call, tasks, ref)
                                              : extend_tasks(call, found.job(), tasks, ref, control.extension));
  return Affected{.running = tasks.size()};
}

}  // namespace allot
