#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "master/handlers/lookup.h"
#include "master/handlers/running_jobs.h"

namespace allot {
namespace {

// A step deals with so many ranges of tasks, runs or endings at most.
constexpr std::size_t pieces_in_a_slice = 500;

// The tasks that one step acts on: those named, from some task up to `end`.
struct Slice {
  TaskSet tasks;
  JobId end{};

  void cut_at(JobId task) {
    tasks = tasks.between(JobId{}, task);
    end = task;
  }
};

void leave_later_runs(const JobCall& call, Slice& slice) {
  if (const auto running = call.runs.among(slice.tasks, pieces_in_a_slice + 1); running.size() > pieces_in_a_slice) {
    slice.cut_at(running.back());
  }
}

// All the waiting tasks go at once, or they would start as fast as the runs before them were stopped.
Affected cancel_slice(const JobCall& call, JobId job, Slice& slice, bool force) {
  const Outcome outcome = cancelled_by(call.caller);
  const TaskSet waiting = call.scheduler.waiting_among(job, slice.tasks);
  leave_later_runs(call, slice);
  const Affected affected = call.scheduler.cancel(job, slice.tasks | waiting, outcome, call.now);
  for (const JobId task : force ? call.runs.among(slice.tasks) : std::vector<JobId>{}) {
    const LiveRun& live = *call.runs.find(task);
    const std::vector<std::string> absent = call.runs.absent_nodes(live);
    call.runs.stop({live.run().id, outcome}, call.now);  // first, or it would be requeued
    call.runs.give_up_on_request(task, absent, outcome.detail, call.now);
  }
  return affected;
}

// An order to stop is kept for a node that is away, and until then the job goes on.
std::string delay_of(const JobCall& call, const Job& job, const Slice& slice, api::Action action) {
  for (const JobId task : call.runs.among(slice.tasks)) {
    const LiveRun& live = *call.runs.find(task);
    if (action == api::Action::resume && live.run().yields_to) {
      return fmt::format("job {} has yielded its cpus, and goes on when they are free", job.task_name(task));
    }
    if (const auto absent = call.runs.absent_nodes(live); !absent.empty()) {
      return fmt::format(
          "job {0} may run on until node {1} answers; if you know that it does not: `allot {2} --force {0}`",
          job.task_name(task), compress_hosts(absent),
          action == api::Action::cancel || live.is_cancelled() ? "cancel" : "requeue");
    }
  }
  return "";
}

Affected hold_or_release(const JobCall& call, JobId job, const TaskSet& tasks, bool hold) {
  const TaskSet waiting = call.scheduler.waiting_among(job, tasks);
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

void revive(const JobCall& call, const Job& job, Ended ended, bool then_hold) {
  auto tally = call.scheduler.tally(job.id);
  if (!tally) {
    const FinishedJob finished = call.records.required_finished(job.id);
    call.records.unfinish(finished);
    tally = finished.tally;
  }
  const RunId run = ended.run->id;
  call.scheduler.revive(job, *tally, ended, call.now);
  call.records.erase(ended);
  ended.requeued = true;
  call.records.save(ended);
  call.records.log({.time = call.now,
                    .kind = EventKind::requeued,
                    .job = job.id,
                    .tasks = TaskSet{ended.tasks},
                    .attempt = run.attempt,
                    .detail = "requeued by " + call.caller.user.name});
  if (then_hold) {
    hold_or_release(call, job.id, TaskSet{ended.tasks}, true);
  }
}

void give_more(Demand& demand, const api::Control& control) {
  for (Part& part : control.memory ? std::span{demand.parts} : std::span<Part>{}) {
    part.memory = control.memory;
    part.memory_per = Per::node;
    part.all_memory = part.may_exceed_memory = false;
  }
  if (control.time_limit) {
    demand.time_limit = control.time_limit == Duration{} ? std::nullopt : control.time_limit;
  }
}

// Admits the job again, with the memory and time that its next attempts are to have.
Result<> readmit(const JobCall& call, Job& job, const api::Control& control) {
  TRY(check_may_use_tier(call, job.request.demand));
  if (!control.memory && !control.time_limit) {
    TRY(call.scheduler.admit(job.request, job.owner));
    return {};
  }
  StoredJob stored = call.records.job(job.id);  // it may have been edited since the last slice
  give_more(stored.job.request.demand, control);
  TRY(validate(stored.job.request));
  if (stored.job.request.latest_start().value_or(Time::max()) <= call.now) {
    return fail("job {} could no longer end by its deadline", job.id);
  }
  TRY(call.scheduler.admit(stored.job.request, job.owner));
  std::map<JobId, Demand> own_demands = call.scheduler.own_demands(job.id, TaskSet{job.tasks()});
  for (JobRequest request = stored.job.request; auto& [task, demand] : own_demands) {
    give_more(demand, control);
    request.demand = demand;
    TRY(call.scheduler.admit(request, job.owner));
  }
  for (auto& [task, demand] : own_demands) {
    call.scheduler.set_own_demand(job.id, task, std::move(demand), call.now);
  }
  call.records.save(stored);
  job = std::move(stored.job);
  if (call.scheduler.is_active(job.id)) {
    call.scheduler.edit(job, std::nullopt, call.now);
  }
  return {};
}

Result<Affected> requeue(const JobCall& call, Job& job, Slice& slice, const api::Control& control) {
  if (!job_known_by(call, job.id)) {
    return Affected{};  // retention has taken it since the last step
  }
  leave_later_runs(call, slice);
  std::vector<Ended> finished;
  std::size_t read = 0;
  std::optional<JobId> unread;
  for (const auto* range = slice.tasks.begin(); range != slice.tasks.end() && !unread; ++range) {
    call.records.each_ending(*range, [&](Ended ended) {
      if (++read > pieces_in_a_slice) {
        unread = std::max(ended.tasks.first, range->first);
      } else if (ended.run && !(control.only_failed && ended.outcome.succeeded())) {
        finished.push_back(std::move(ended));
      }
      return !unread;
    });
  }
  if (unread) {
    slice.cut_at(*unread);
  }
  if (control.only_failed) {
    slice.tasks = {};  // what runs goes on
  }
  const auto running = call.runs.among(slice.tasks);
  if (!finished.empty()) {
    if (call.scheduler.is_settling(job.id)) {
      return fail(Error{.cause = fmt::format("the jobs that depend on job {} are still being told of its end", job.id),
                        .remedy = "try again in a moment"});
    }
    TRY(check_queue_limit(call, job.owner.uid, call.scheduler.is_active(job.id) ? 0 : 1));
    TRY(readmit(call, job, control));
    call.deadlines.watch(job);
    call.bundles.add(call.records.job(job.id));
  }
  const std::string why = "requeued by " + call.caller.user.name;
  call.scheduler.stop(slice.tasks, {.ending = Ending::requeued, .detail = why});
  // Unless forced, not on a node that may be merely reconnecting, as all are after a restart of the master.
  for (const JobId task : running) {
    const LiveRun& live = *call.runs.find(task);
    if (live.is_cancelled()) {
      continue;  // which overrules a requeue
    }
    if (control.then_hold) {
      call.runs.hold_when_requeued(task);
    }
    const std::vector<std::string> nodes =
        control.force ? call.runs.absent_nodes(live) : transformed(live.stored.unreachable, &UnreachablePart::node);
    call.runs.give_up_on_request(task, nodes, why + " while its node was unreachable", call.now);
  }
  for (const Ended& ended : finished) {
    revive(call, job, ended, control.then_hold);
  }
  return Affected{.waiting = finished.size(), .running = running.size()};
}

Result<> check_action(const JobCall& call, api::Action action, const FoundJob& found, const JobRef& ref) {
  TRY(check_is_own(call, found, ref));
  if (action == api::Action::requeue) {
    if (!found.job().request.requeue) {
      return fail(Error{.cause = fmt::format("job {} may not start twice", ref.text()), .remedy = "submit it again"});
    }
    return {};
  }
  if (call.scheduler.any_waiting(found.job().id, found.tasks)) {
    return {};
  }
  if (call.runs.among(found.tasks, 1).empty()) {
    return has_finished(ref);
  }
  if (action == api::Action::hold || action == api::Action::release) {
    return fail("job {} is already running", ref.text());
  }
  return {};
}

// Each step acts on one job, or on one slice of an array.
class ControlSteps {
 public:
  explicit ControlSteps(api::Control request) : request_(std::move(request)) {}

  std::optional<Result<api::Verdicts>> operator()(const JobCall& call) {
    if (!is_done()) {
      if (const Result<> outcome = step(call); !outcome) {
        reply_.verdicts.back().error = outcome.error();
        next_task_ = past_every_task;
      }
    }
    return is_done() ? std::optional{Result<api::Verdicts>{std::move(reply_)}} : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_done() const {
    return next_task_ == past_every_task && reply_.verdicts.size() == request_.jobs.size();
  }

  Result<> step(const JobCall& call) {
    if (next_task_ == past_every_task) {
      const JobRef& ref = request_.jobs[reply_.verdicts.size()];
      reply_.verdicts.push_back({.job = ref});
      TRY(find(call, ref));
      TRY(check_action(call, request_.action, *found_, ref));
      next_task_ = found_->tasks.front();
    }
    api::Verdict& verdict = reply_.verdicts.back();
    Slice slice{.end = std::min(found_->tasks.cut_after(next_task_, pieces_in_a_slice),
                                call.scheduler.cut_waiting_after(found_->job().id, next_task_, pieces_in_a_slice))};
    slice.tasks = found_->tasks.between(next_task_, slice.end);
    const Affected affected = TRY(act_on(call, slice, verdict.job));
    verdict.waiting += affected.waiting;
    verdict.running += affected.running;
    if (affected.running > 0 && request_.action != api::Action::signal && verdict.delay.empty()) {
      verdict.delay = delay_of(call, found_->job(), slice, request_.action);
    }
    next_task_ = found_->tasks.first_from(slice.end);
    if (request_.action == api::Action::requeue && next_task_ == past_every_task &&
        verdict.waiting + verdict.running == 0) {
      return fail("job {} has not {}, so there is nothing to requeue", verdict.job.text(),
                  request_.only_failed ? "failed" : "run");
    }
    return {};
  }

  // An array, whose record may be large, is read once for all the names of its tasks that follow each other.
  Result<> find(const JobCall& call, const JobRef& ref) {
    if (found_ && found_->job().request.array && found_->job().tasks().contains(ref.id) && validate(ref)) {
      if (found_->tasks = found_->job().tasks_named(ref); !found_->tasks.empty()) {
        return {};
      }
    }
    found_ = TRY(find_job(call, ref));
    return {};
  }

  // It may cut the slice shorter.
  Result<Affected> act_on(const JobCall& call, Slice& slice, const JobRef& ref) {
    Job& job = found_->stored.job;
    switch (request_.action) {
      case api::Action::cancel:
        return cancel_slice(call, job.id, slice, request_.force);
      case api::Action::hold:
      case api::Action::release:
        return hold_or_release(call, job.id, slice.tasks, request_.action == api::Action::hold);
      case api::Action::requeue:
        return requeue(call, job, slice, request_);
      case api::Action::signal:
      case api::Action::suspend:
      case api::Action::resume:
      case api::Action::extend:
        slice.end = past_every_task;
        return order_running_tasks(call, *found_, ref, request_);
    }
    std::unreachable();
  }

  api::Control request_;
  api::Verdicts reply_;
  std::optional<FoundJob> found_;
  JobId next_task_ = past_every_task;  // of the last verdict's job, while that is under way
};

}  // namespace

Result<InSteps<api::Verdicts>> answer(const JobCall& /*call*/, api::Control request) {
  if (request.action == api::Action::signal) {
    TRY(validate_signal(request.signal));
  }
  if ((request.memory || request.time_limit) && !request.only_failed) {
    return fail({.cause = "only tasks that have failed can be given other memory or time",
                 .remedy = "add --failed, or use `allot edit` on a job that waits"});
  }
  TRY(check_breadth(request.jobs));
  return InSteps<api::Verdicts>{ControlSteps{std::move(request)}};
}

}  // namespace allot
