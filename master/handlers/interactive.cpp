#include "common/model/try.h"
#include "common/model/validate.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

Result<FoundJob> find_own_allocation(const JobCall& call, JobId job) {
  FoundJob found = TRY(find_own_job(call, {.id = job}));
  if (found.job().request.launch.program != Program::allocation) {
    return fail("job {} is not an allocation", job);
  }
  if (!call.scheduler.is_active(found.job().id)) {
    return has_finished({.id = job});
  }
  return found;
}

// A step runs as the job's owner, so not even an admin may start one in another's job.
Result<const LiveRun*> find_own_run(const JobCall& call, JobId task) {
  const FoundJob found = TRY(find_own_job(call, {.id = task}));
  if (found.job().owner.uid != call.caller.user.uid) {
    return fail(Error{.cause = fmt::format("job {} belongs to {}", task, found.job().owner.name),
                      .remedy = "only its owner may run commands in it",
                      .fault = Fault::denied});
  }
  if (call.scheduler.any_waiting(found.job().id, TaskSet{{task, 1}})) {
    return fail("job {} has not started", found.job().task_name(task));
  }
  const LiveRun* live = call.runs.find(task);
  if (live == nullptr) {
    return has_finished({.id = task});
  }
  return live;
}

}  // namespace

Result<api::Done> answer(const JobCall& call, const api::RenewLease& request) {
  const FoundJob found = TRY(find_own_allocation(call, request.job));
  call.leases.of(found.job().id).attach(call.caller.id);
  return api::Done{};
}

Result<api::Done> answer(const JobCall& call, const api::Finish& request) {
  const FoundJob found = TRY(find_own_allocation(call, request.job));
  TRY(validate_name(request.outcome.detail, "the reason"));
  call.leases.drop(found.job().id);
  if (call.scheduler.stop(found.tasks, request.outcome) == 0) {
    call.scheduler.cancel(found.job().id, found.tasks, cancelled_by(call.caller), call.now);
  }
  return api::Done{};
}

Result<> answer(const JobCall& call, const api::OpenStep& request) {
  TRY(validate(request.request));
  const LiveRun* live = TRY(find_own_run(call, request.task));
  TRY(call.state.nodes.check_capabilities(live->run(), link::needed_for<link::StepBytes>));
  return call.steps.open(call.caller.id, live->run(), request.request);
}

Result<api::Done> answer(const JobCall& call, const api::ResumeStep& request) {
  TRY(find_own_run(call, request.layout.run.task));
  TRY(call.steps.resume(call.caller.id, request.layout.run, request.layout.step));
  return api::Done{};
}

Result<> answer(const JobCall& call, api::StepTraffic request) {
  call.steps.from_client(call.caller.id, std::move(request));
  return {};
}

}  // namespace allot
