#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

constexpr std::size_t most_revived_at_once = 10'000;

Affected cancel(const JobCall& call, const FoundJob& found, bool force) {
  const Outcome outcome = cancelled_by(call.caller);
  const Affected affected = call.scheduler.cancel(found.job().id, found.tasks, outcome, call.now);
  for (const JobId task : force ? call.runs.among(found.tasks) : std::vector<JobId>{}) {
    const LiveRun& live = *call.runs.find(task);
    const std::vector<std::string> absent = call.runs.absent_nodes(live);
    call.runs.stop({live.run().id, outcome}, call.now);  // first, or it would be requeued
    call.runs.give_up_on_request(task, absent, outcome.detail, call.now);
  }
  return affected;
}

// An order to stop is kept for a node that is away, and until then the job goes on.
std::string delay_of(const JobCall& call, const FoundJob& found, api::Action action) {
  for (const JobId task : call.runs.among(found.tasks)) {
    const LiveRun& live = *call.runs.find(task);
    if (const auto absent = call.runs.absent_nodes(live); !absent.empty()) {
      return fmt::format(
          "job {0} may run on until node {1} answers; if you know that it does not: `allot {2} --force {0}`",
          found.job().task_name(task), compress_hosts(absent),
          action == api::Action::cancel || live.is_cancelled() ? "cancel" : "requeue");
    }
  }
  return "";
}

Result<Affected> hold_or_release(const JobCall& call, const FoundJob& found, const JobRef& ref, bool hold) {
  const JobId job = found.job().id;
  const TaskSet waiting = call.scheduler.waiting_among(job, found.tasks);
  if (waiting.empty()) {
    return fail("job {} is already running", ref.text());
  }
  const std::uint64_t changed =
      hold ? call.scheduler.hold(job, waiting, call.now) : call.scheduler.release(job, waiting, call.now);
  if (changed > 0) {
    call.records.log({.time = call.now,
                      .kind = hold ? EventKind::held : EventKind::released,
                      .job = job,
                      .tasks = waiting,
                      .detail = "by " + call.caller.user.name});
  }
  return Affected{.waiting = changed};
}

Result<Affected> send_signal(const JobCall& call, const FoundJob& found, const JobRef& ref,
                             const api::Control& control) {
  const auto running = call.runs.among(found.tasks);
  if (running.empty()) {
    return fail("job {} has not started, so it cannot take a signal", ref.text());
  }
  for (const JobId task : running) {
    const Run& run = call.runs.find(task)->run();
    if (const std::string& first = run.placement.front().node; !call.state.nodes.is_connected(first)) {
      return fail("job {} cannot take a signal while node {} is down", ref.text(), first);
    }
    TRY(call.state.nodes.check_capabilities(run, link::needed_for<link::SignalRun>));
  }
  for (const JobId task : running) {
    call.runs.signal(task, control.signal, control.target);
  }
  return Affected{.running = running.size()};
}

void revive(const JobCall& call, const Job& job, Ended ended) {
  auto tally = call.scheduler.tally(job.id);
  if (!tally) {
    const FinishedJob finished = call.records.required_finished(job.id);
    call.records.unfinish(finished);
    tally = finished.tally;
  }
  const RunId run = ended.run->id;
  call.scheduler.revive(job, *tally, run.task, ended.outcome.final_state(), next(run.attempt), call.now);
  call.records.erase(ended);
  ended.requeued = true;
  call.records.save(ended);
  call.records.log({.time = call.now,
                    .kind = EventKind::requeued,
                    .job = job.id,
                    .tasks = TaskSet{ended.tasks},
                    .attempt = run.attempt,
                    .detail = "requeued by " + call.caller.user.name});
}

Result<Affected> requeue(const JobCall& call, const FoundJob& found, const JobRef& ref, bool force) {
  const Job& job = found.job();
  if (!job.request.requeue) {
    return fail(Error{.cause = fmt::format("job {} may not start twice", ref.text()), .remedy = "submit it again"});
  }
  std::vector<Ended> finished;
  for (const TaskRange& range : found.tasks) {
    call.records.each_ending(range, [&](Ended ended) {
      if (ended.run) {
        finished.push_back(std::move(ended));
      }
      return finished.size() <= most_revived_at_once;
    });
  }
  const auto running = call.runs.among(found.tasks);
  if (running.empty() && finished.empty()) {
    return fail("job {} has not run, so there is nothing to requeue", ref.text());
  }
  if (finished.size() > most_revived_at_once) {
    return fail("at most {} finished tasks can be requeued at once", most_revived_at_once);
  }
  if (!finished.empty()) {
    TRY(check_queue_limit(call, job.owner.uid, call.scheduler.is_active(job.id) ? 0 : 1));
    TRY(call.scheduler.admit(job.request, job.owner));
  }
  const std::string why = "requeued by " + call.caller.user.name;
  call.scheduler.stop(found.tasks, {.ending = Ending::requeued, .detail = why});
  // Unless forced, not on a node that may be merely reconnecting, as all are after a restart of the master.
  for (const JobId task : running) {
    const LiveRun& live = *call.runs.find(task);
    if (live.is_cancelled()) {
      continue;  // which overrules a requeue
    }
    const std::vector<std::string> nodes =
        force ? call.runs.absent_nodes(live) : transformed(live.stored.unreachable, &UnreachablePart::node);
    call.runs.give_up_on_request(task, nodes, why + " while its node was unreachable", call.now);
  }
  for (const Ended& ended : finished) {
    revive(call, job, ended);
  }
  return Affected{.waiting = finished.size(), .running = running.size()};
}

Result<Affected> control_one(const JobCall& call, const api::Control& control, const JobRef& ref, JobFinder& finder) {
  const FoundJob& found = *TRY(finder.find(ref));
  TRY(check_is_own(call, found, ref));
  if (control.action != api::Action::requeue && call.runs.among(found.tasks, 1).empty() &&
      !call.scheduler.any_waiting(found.job().id, found.tasks)) {
    return has_finished(ref);
  }
  switch (control.action) {
    case api::Action::cancel:
      return cancel(call, found, control.force);
    case api::Action::hold:
    case api::Action::release:
      return hold_or_release(call, found, ref, control.action == api::Action::hold);
    case api::Action::requeue:
      return requeue(call, found, ref, control.force);
    case api::Action::signal:
      return send_signal(call, found, ref, control);
  }
  std::unreachable();
}

}  // namespace

Result<api::Verdicts> answer(const JobCall& call, const api::Control& request) {
  if (request.action == api::Action::signal) {
    TRY(validate_signal(request.signal));
  }
  TRY(check_breadth(request.jobs));
  api::Verdicts reply;
  JobFinder finder(call);
  for (const JobRef& ref : request.jobs) {
    api::Verdict& verdict = reply.verdicts.emplace_back(api::Verdict{.job = ref});
    if (const auto affected = control_one(call, request, ref, finder)) {
      verdict.waiting = affected->waiting;
      verdict.running = affected->running;
      if (verdict.running > 0 && request.action != api::Action::signal) {
        verdict.delay = delay_of(call, **finder.find(ref), request.action);
      }
    } else {
      verdict.error = affected.error();
    }
  }
  return reply;
}

}  // namespace allot
