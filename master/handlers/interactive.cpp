#include "common/model/try.h"
#include "common/model/validate.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

Result<FoundJob> find_own_allocation(const Call& call, JobId job) {
  FoundJob found = TRY(find_own_job(call, {.id = job}));
  if (found.job().request.launch.program != Program::allocation) {
    return fail("job {} is not an allocation", job);
  }
  if (!call.cluster.ledger.active().contains(found.job().id)) {
    return has_finished({.id = job});
  }
  return found;
}

// A step runs as the job's owner, so not even an admin may start one in another's job.
Result<const LiveRun*> find_own_run(const Call& call, JobId task) {
  const FoundJob found = TRY(find_own_job(call, {.id = task}));
  if (found.job().owner.uid != call.caller.user.uid) {
    return fail(Error{.cause = fmt::format("job {} belongs to {}", task, found.job().owner.name),
                      .remedy = "only its owner may run commands in it",
                      .fault = Fault::denied});
  }
  if (call.cluster.scheduler.any_waiting(found.job().id, TaskSet{{task, 1}})) {
    return fail("job {} has not started", found.job().task_name(task));
  }
  const LiveRun* live = call.cluster.runs.find(task);
  if (live == nullptr) {
    return has_finished({.id = task});
  }
  return live;
}

}  // namespace

Result<api::Done> answer(const Call& call, const api::Attend& request) {
  const FoundJob found = TRY(find_own_allocation(call, request.job));
  call.cluster.tethers.tie(found.job().id, call.caller.id);
  return api::Done{};
}

Result<api::Done> answer(const Call& call, const api::Finish& request) {
  const FoundJob found = TRY(find_own_allocation(call, request.job));
  TRY(validate_name(request.outcome.detail, "the reason"));
  call.cluster.tethers.untie(found.job().id);
  if (call.cluster.runs.find(request.job) == nullptr) {
    call.cluster.cancel(found.named(), "cancelled by " + call.caller.user.name, call.now);
  } else {
    call.cluster.runs.stop(request.job, request.outcome, call.now);
  }
  return api::Done{};
}

Result<> answer(const Call& call, const api::OpenStep& request) {
  TRY(validate(request.request));
  const LiveRun* live = TRY(find_own_run(call, request.task));
  return call.cluster.steps.open(call.caller.id, live->run(), request.request);
}

Result<api::Done> answer(const Call& call, const api::ResumeStep& request) {
  TRY(find_own_run(call, request.layout.run.task));
  TRY(call.cluster.steps.resume(call.caller.id, request.layout.run, request.layout.step));
  return api::Done{};
}

Result<> answer(const Call& call, api::StepTraffic request) {
  call.cluster.steps.from_client(call.caller.id, std::move(request));
  return {};
}

}  // namespace allot
