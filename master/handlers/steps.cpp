#include "common/model/try.h"
#include "common/model/validate.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

// A step runs as the job's owner, so not even an admin may start one in another's job.
Result<const LiveRun*> find_own_run(const JobCall& call, JobId task) {
  const FoundJob found = TRY(find_own_job(call, {.id = task}));
  if (found.job().owner.uid != call.caller.user.uid) {
    return fail(Error{.cause = fmt::format("job {} belongs to {}", found.job().task_name(task), found.job().owner.name),
                      .remedy = "only its owner may run commands in it",
                      .fault = Fault::denied});
  }
  if (call.scheduler.any_waiting(found.job().id, TaskSet{{task, 1}})) {
    return fail("job {} has not started", found.job().task_name(task));
  }
  const LiveRun* live = call.runs.find(task);
  if (live == nullptr) {
    return has_finished({.id = found.job().shown_number(task)});
  }
  return live;
}

}  // namespace

Result<> answer(const JobCall& call, const api::OpenStep& request) {
  TRY(validate(request.request));
  const LiveRun* live = TRY(find_own_run(call, request.task));
  if (live->stored.phase != RunPhase::running) {
    return fail(job_is_ending());
  }
  TRY(call.state.nodes.check_capabilities(live->run(), needed_by(request.request)));
  return call.steps.open(call.caller.id, live->run(), request.request, call.now);
}

Result<api::Done> answer(const JobCall& call, const api::ResumeStep& request) {
  TRY(find_own_run(call, request.layout.run.task));
  TRY(call.steps.resume(call.caller.id, {request.layout.run, request.layout.step}, call.now));
  return api::Done{};
}

Result<> answer(const JobCall& call, api::StepTraffic request) {
  call.steps.from_client(call.caller.id, std::move(request));
  return {};
}

Result<api::Done> answer(const JobCall& call, const api::EndStep& request) {
  TRY(validate_name(request.outcome.detail, "the reason"));
  TRY(find_own_run(call, request.step.run.task));
  call.steps.end(request.step, request.outcome, call.now);
  return api::Done{};
}

Result<api::Done> answer(const JobCall& call, const api::StopStep& request) {
  const FoundJob found = TRY(find_own_job(call, request.job));
  const std::vector<JobId> running = call.runs.among(found.job().tasks_with_steps(request.job), 2);
  if (running.size() > 1) {
    return fail(
        {.cause = fmt::format("several tasks of {} are running", request.job.text()),
         .remedy = fmt::format("name one, such as {}.{}", found.job().task_name(running.front()), request.step)});
  }
  const LiveRun* live = running.empty() ? nullptr : call.runs.find(running.front());
  if (live == nullptr || !call.steps.is_open({live->run().id, request.step})) {
    return fail({.cause = fmt::format("step {}.{} is not running", request.job.text(), request.step),
                 .fault = Fault::finished});
  }
  const StepKey key{live->run().id, request.step};
  if (request.signal == 0) {
    const bool gently = call.state.nodes.check_capabilities(live->run(), {Capability::step_resources}).has_value();
    call.steps.cancel(key, cancelled_by(call.caller), gently, call.now);
    return api::Done{};
  }
  TRY(validate_signal(request.signal));
  TRY(call.state.nodes.check_capabilities(live->run(), {Capability::step_resources}));
  TRY(call.steps.signal(key, request.signal));
  return api::Done{};
}

Result<api::StepPage> answer(const Call& call, const api::ListSteps& request) {
  constexpr std::size_t allotments_in_a_page_of_steps = 1000;
  api::StepPage page;
  std::size_t allotments = 0;
  const auto add = [&](StepView step) {
    if (allotments >= allotments_in_a_page_of_steps) {
      page.more_from = step.key;
      return false;
    }
    allotments += step.placement.size();
    step.used = step.ended ? step.used : call.state.steps.used_by(step.key);
    page.steps.push_back(std::move(step));
    return true;
  };
  call.state.records.each_step(request.from, request.end, add);
  return page;
}

}  // namespace allot
