#include "master/server/requests/lookup.h"

#include "common/vocabulary/try.h"
#include "common/vocabulary/validate.h"

namespace allot {

Result<FoundJob> find_job(const Call& call, const JobRef& ref) {
  TRY(validate(ref));
  auto stored = call.cluster.records.job_with_task(ref.id);
  TaskSet tasks = stored ? stored->job.tasks_named(ref) : TaskSet{};
  if (tasks.empty()) {
    return fail(Error{.cause = fmt::format("there is no job {}", ref.text()),
                      .remedy = "`allot status --all` lists them",
                      .fault = Fault::not_found});
  }
  return FoundJob{.stored = *std::move(stored), .tasks = std::move(tasks)};
}

Result<FoundJob> find_own_job(const Call& call, const JobRef& ref) {
  FoundJob found = TRY(find_job(call, ref));
  if (const User& owner = found.job().owner; !call.caller.may_manage_jobs_of(owner.uid)) {
    return fail(Error{.cause = fmt::format("job {} belongs to {}", ref.text(), owner.name),
                      .remedy = "only its owner or an admin may do that",
                      .fault = Fault::denied});
  }
  return found;
}

std::unexpected<Error> has_finished(const JobRef& ref) {
  return fail(Error{.cause = fmt::format("job {} has already finished", ref.text()), .fault = Fault::finished});
}

Result<> Precedents::add(const Call& call, const std::vector<Dependency>& dependencies) {
  for (const Dependency& dependency : dependencies) {
    for (const Condition& condition : dependency.any_of) {
      const auto found = find_job(call, condition.job);
      if (!found) {
        return fail(found.error().within("bad dependency"));
      }
      const Job& job = found->job();
      if (jobs_read_.contains(job.id)) {
        continue;
      }
      jobs_read_.insert(job.id);
      Precedent& precedent = all_.emplace_back(Precedent{.job = job.id, .task_count = job.request.task_count()});
      if (job.request.array) {
        precedent.indices = job.request.array->indices;
      }
      call.cluster.records.each_ending(job.tasks(), [&](const Ended& ended) {
        (ended.outcome.succeeded() ? precedent.succeeded : precedent.unsuccessful).insert(ended.tasks);
        return true;
      });
    }
  }
  return {};
}

}  // namespace allot
