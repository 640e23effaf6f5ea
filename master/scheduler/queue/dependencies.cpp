#include "master/scheduler/queue/dependencies.h"

#include <algorithm>
#include <map>

namespace allot::scheduling {
namespace {

TaskSet tasks_referred_to(const JobRef& ref, const Precedent& job) {
  if (ref.indices) {
    return job.indices ? job.indices->tasks_with(*ref.indices, job.job) : TaskSet{};
  }
  return TaskSet(ref.id == job.job ? TaskRange{job.job, job.task_count} : TaskRange{ref.id, 1});
}

// The tasks of `to` that have the indices of `tasks` in `from`.
TaskSet counterparts(const TaskSet& tasks, const Numbering& from, const Numbering& to) {
  if (tasks.empty() || !from.indices || !to.indices) {
    return {};
  }
  return to.indices->tasks_with(from.indices->of_tasks(tasks, from.tasks.first), to.tasks.first);
}

Numbering numbering_of(const Precedent& job) { return {{job.job, job.task_count}, job.indices}; }

void add_prospects(OpenDependency& dependency, const Condition& condition, const Numbering& dependent,
                   const Precedent& precedent) {
  Prospect prospect{.after = condition.after,
                    .job = precedent.job,
                    .awaited = tasks_referred_to(condition.job, precedent),
                    .hopeful = dependency.unmet};
  if (condition.after == After::same_task) {
    // A task that has no counterpart waits for the whole of the other job.
    Prospect paired = prospect;
    paired.hopeful = counterparts(prospect.awaited, numbering_of(precedent), dependent);
    prospect.after = After::success;
    prospect.hopeful = prospect.hopeful - paired.hopeful;
    if (!paired.hopeful.empty()) {
      dependency.prospects.push_back(std::move(paired));
    }
  }
  if (!prospect.hopeful.empty()) {
    dependency.prospects.push_back(std::move(prospect));
  }
}

std::string why_hopeless(const Prospect& prospect) {
  if (prospect.after == After::same_task) {
    return fmt::format("its task of job {} did not succeed", prospect.job);
  }
  return fmt::format("job {} did not {}", prospect.job, prospect.after == After::failure ? "fail" : "succeed");
}

}  // namespace

Dependencies open_dependencies(const Job& job, std::span<const Precedent> precedents) {
  std::map<JobId, const Precedent*, std::greater<>> by_first_task;
  for (const Precedent& precedent : precedents) {
    by_first_task.emplace(precedent.job, &precedent);
  }
  const std::optional<Indices> indices = job.request.array ? std::optional(job.request.array->indices) : std::nullopt;
  const Numbering dependent{job.tasks(), indices};
  Dependencies dependencies;
  for (const Dependency& wanted : job.request.dependencies) {
    OpenDependency& dependency = dependencies.emplace_back(OpenDependency{.unmet = TaskSet(job.tasks())});
    for (const Condition& condition : wanted.any_of) {
      const auto found = by_first_task.lower_bound(condition.job.id);
      invariant(found != by_first_task.end() && numbering_of(*found->second).tasks.contains(condition.job.id),
                "every job that a dependency names is among the precedents");
      add_prospects(dependency, condition, dependent, *found->second);
    }
    for (Prospect& prospect : dependency.prospects) {
      const Precedent& precedent = *by_first_task.at(prospect.job);
      Effect unneeded;
      note_ended(dependency, prospect, dependent, numbering_of(precedent), precedent.succeeded, true, unneeded);
      note_ended(dependency, prospect, dependent, numbering_of(precedent), precedent.unsuccessful, false, unneeded);
    }
    if (wanted.any_of.empty()) {
      dependencies.pop_back();
    }
  }
  return dependencies;
}

bool minds_failure(const Prospect& prospect) {
  return (prospect.after == After::success || prospect.after == After::failure) && !prospect.saw_failure;
}

void note_ended(OpenDependency& dependency, Prospect& prospect, const Numbering& dependent, const Numbering& awaited,
                const TaskSet& ended, bool succeeded, Effect& effect) {
  if (prospect.after == After::same_task) {
    const TaskSet own = counterparts(ended & prospect.awaited, awaited, dependent) & prospect.hopeful;
    prospect.hopeful -= own;
    if (succeeded) {
      dependency.unmet -= own;
    }
    effect.tasks |= own;
    effect.must_save = effect.must_save || !own.empty();
  } else if (!succeeded && minds_failure(prospect) && ended.intersects(prospect.awaited)) {
    prospect.saw_failure = effect.must_save = true;
    if (prospect.after == After::success) {
      effect.tasks |= std::exchange(prospect.hopeful, {});
    }
  }
}

void note_nothing_outstanding(OpenDependency& dependency, Prospect& prospect, Effect& effect) {
  if (prospect.after != After::failure || prospect.saw_failure) {
    dependency.unmet -= prospect.hopeful;
  }
  effect.tasks |= std::exchange(prospect.hopeful, {});
}

void give_up_hopeless(OpenDependency& dependency, const TaskSet& tasks, const Prospect& last, Effect& effect) {
  effect.doomed = dependency.unmet & tasks;
  for (auto way = dependency.prospects.rbegin(); way != dependency.prospects.rend() && !effect.doomed.empty(); ++way) {
    effect.doomed = effect.doomed - way->hopeful;
  }
  if (!effect.doomed.empty()) {
    dependency.unmet -= effect.doomed;
    effect.tasks |= effect.doomed;
    effect.reason = fmt::format("dependency can never be met: {}", why_hopeless(last));
  }
  if (dependency.unmet.empty()) {
    dependency.prospects.clear();
  }
}

// From the back, as the last is never met.
TaskSet unblocked(const Dependencies& dependencies, TaskSet tasks) {
  for (auto dependency = dependencies.rbegin(); dependency != dependencies.rend() && !tasks.empty(); ++dependency) {
    tasks = tasks - dependency->unmet;
  }
  return tasks;
}

std::string describe(const Prospect& prospect) {
  switch (prospect.after) {
    case After::start:
      return fmt::format("job {} to start", prospect.job);
    case After::success:
      return fmt::format("job {} to succeed", prospect.job);
    case After::failure:
      return fmt::format("job {} to fail", prospect.job);
    case After::same_task:
      return fmt::format("its task of job {} to succeed", prospect.job);
    case After::end:
      break;
  }
  return fmt::format("job {} to end", prospect.job);
}

}  // namespace allot::scheduling
