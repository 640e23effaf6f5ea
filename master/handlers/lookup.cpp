#include "master/handlers/lookup.h"

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/protocol/unknown_job.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {

Result<> check_breadth(std::span<const JobRef> refs) {
  std::uint64_t pieces = 0;
  std::uint64_t jobs = 0;
  std::optional<JobId> last;
  for (const JobRef& ref : refs) {
    jobs += std::exchange(last, ref.id) == ref.id ? 0 : 1;
    pieces += ref.indices ? 0 : 1;
    for (const Stride& stride : ref.indices ? std::span{ref.indices->strides} : std::span<const Stride>{}) {
      pieces += 1 + (stride.step > 1 ? std::uint64_t{stride.last - stride.first} / stride.step : 0);
    }
  }
  if (pieces > limits::array_strides) {
    return fail(
        Error{.cause = fmt::format("one request can name at most {} separate jobs or tasks", limits::array_strides),
              .remedy = "name whole arrays, or ranges without a step"});
  }
  if (jobs > limits::names_per_request) {
    return fail("one request can name at most {} jobs", limits::names_per_request);
  }
  return {};
}

Result<> check_breadth(std::span<const std::string> names) {
  if (names.size() > limits::names_per_request) {
    return fail("one request can filter by at most {} names", limits::names_per_request);
  }
  return {};
}

std::optional<TaskRange> job_known_by(const Call& call, JobId task) {
  if (const auto active = call.state.scheduler.job_with_task(task)) {
    return active;
  }
  const auto finished = call.state.records.finished(task);
  return finished ? std::optional{TaskRange{task, finished->tally.finished()}} : std::nullopt;
}

bool was_pruned(const Call& call, const JobRef& ref) {
  const Records& records = call.state.records;
  return ref.id != JobId{} && ref.id <= records.setting<RetentionMark>().highest_task && !records.find_job(ref.id);
}

Result<FoundJob> find_job(const Call& call, const JobRef& ref) {
  TRY(check_breadth(std::span{&ref, 1}));
  TRY(validate(ref));
  const Records& records = call.state.records;
  // A look-up costs a fraction of a seek.
  auto stored = call.state.scheduler.is_active(ref.id) ? records.job(ref.id) : records.job_with_task(ref.id);
  TaskSet tasks = stored ? stored->job.tasks_named(ref) : TaskSet{};
  if (tasks.empty()) {
    return fail(unknown_job(ref, was_pruned(call, ref)));
  }
  return FoundJob{.stored = *std::move(stored), .tasks = std::move(tasks)};
}

Result<FoundJob> find_own_job(const Call& call, const JobRef& ref) {
  FoundJob found = TRY(find_job(call, ref));
  TRY(check_is_own(call, found, ref));
  return found;
}

Result<> check_is_own(const Call& call, const FoundJob& found, const JobRef& ref) {
  if (const User& owner = found.job().owner; !call.caller.may_manage_jobs_of(owner.uid)) {
    return fail(Error{.cause = fmt::format("job {} belongs to {}", ref.text(), owner.name),
                      .remedy = "only its owner or an admin may do that",
                      .fault = Fault::denied});
  }
  return {};
}

Result<> require_admin(const Caller& caller, std::string_view action) {
  if (caller.admin) {
    return {};
  }
  return fail(Error{.cause = fmt::format("only an admin may {}", action),
                    .remedy = caller.trusted ? "ask root, or someone in the site file's 'admins'"
                                             : "an admin must be on the master's host or on a 'trusted' node",
                    .fault = Fault::denied});
}

Result<> check_queue_limit(const Call& call, Uid owner, std::size_t new_jobs) {
  const auto limit = static_cast<std::uint64_t>(call.state.scheduler.site().max_queued_per_user);
  if (call.state.scheduler.active_jobs_of(owner) + call.state.submissions.promised_to(owner) + new_jobs > limit) {
    return fail(Error{.cause = fmt::format("that would give you more than {} queued jobs, which is the limit", limit),
                      .remedy = "wait for some to end, or submit an array, which counts once"});
  }
  return {};
}

std::unexpected<Error> has_finished(const JobRef& ref) {
  return fail(Error{.cause = fmt::format("job {} has already finished", ref.text()), .fault = Fault::finished});
}

Outcome cancelled_by(const Caller& caller) {
  return {.ending = Ending::cancelled, .detail = "cancelled by " + caller.user.name};
}

// One scan from the first to the last costs less than a seek for each range.
std::optional<JobId> first_failure(const Records& records, const TaskSet& tasks) {
  std::optional<JobId> failed;
  records.each_failure(tasks.extent(), [&](TaskRange range) {
    if (const JobId task = tasks.first_from(range.first); range.contains(task)) {
      failed = task;
    }
    return !failed;
  });
  return failed;
}

Result<NamedTasks> JobFinder::find_tasks(const JobRef& ref) {
  if (const auto job = ref.indices ? std::nullopt : job_known_by(call_, ref.id); job && job->first == ref.id) {
    return NamedTasks{job->first, TaskSet{*job}};
  }
  const FoundJob* found = TRY(find(ref));
  return NamedTasks{found->job().id, found->tasks};
}

Result<const FoundJob*> JobFinder::find(const JobRef& ref) {
  if (const auto known = arrays_.lower_bound(ref.id); known != arrays_.end() && validate(ref)) {
    FoundJob& array = known->second;
    if (array.tasks = array.job().tasks_named(ref); !array.tasks.empty()) {
      return &array;
    }
    if (ref.id == known->first) {
      return fail(unknown_job(ref, false));
    }
  }
  last_ = TRY(find_job(call_, ref));
  const JobId job = last_.job().id;
  return last_.job().request.array ? &arrays_.insert_or_assign(job, std::move(last_)).first->second : &last_;
}

Result<> check_may_use_tier(const Call& call, const Demand& demand) {
  const SiteTier* tier = call.state.scheduler.site().tier(demand.tier);
  if (tier == nullptr || !tier->users || call.caller.admin || tier->users->include(call.caller.user)) {
    return {};
  }
  return fail(Error{.cause = fmt::format("tier {} is only for admins{}{}", tier->name,
                                         tier->users->names.empty() ? "" : " and ", join(tier->users->names, ", ")),
                    .remedy = fmt::format("ask an admin for `allot edit JOB --tier {}`", tier->name),
                    .fault = Fault::denied});
}

std::unexpected<Error> no_such_node(const AdminCall& call, const std::string& name) {
  const auto known = transformed(call.scheduler.nodes(call.now), &NodeView::name);
  const bool declared = std::ranges::find(known, name) != known.end();
  return fail(Error{.cause = declared ? fmt::format("node {} has not joined", name)
                                      : fmt::format("there is no node '{}'{}", name, did_you_mean(name, known)),
                    .fault = Fault::not_found});
}

}  // namespace allot
