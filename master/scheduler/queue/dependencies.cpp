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

bool note_ended_in(OpenDependency& dependency, Prospect& prospect, const Numbering& dependent, const Numbering& awaited,
                   const TaskSet& ended, bool succeeded) {
  if (succeeded && prospect.after != After::same_task) {
    return false;
  }
  const TaskSet concerned = ended & prospect.awaited;
  if (concerned.empty()) {
    return false;
  }
  if (prospect.after == After::same_task) {
    const TaskSet own = counterparts(concerned, awaited, dependent) & prospect.hopeful;
    prospect.hopeful = prospect.hopeful - own;
    if (succeeded) {
      dependency.unmet = dependency.unmet - own;
    }
    return true;
  }
  if (prospect.after == After::success) {
    prospect.hopeful = {};
  }
  return !std::exchange(prospect.saw_failure, true);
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
      note_ended_in(dependency, prospect, dependent, numbering_of(precedent), precedent.succeeded, true);
      note_ended_in(dependency, prospect, dependent, numbering_of(precedent), precedent.unsuccessful, false);
    }
    if (wanted.any_of.empty()) {
      dependencies.pop_back();
    }
  }
  return dependencies;
}

bool note_ended(Dependencies& dependencies, const Numbering& dependent, const Numbering& awaited, const TaskSet& ended,
                bool succeeded) {
  bool changed = false;
  for (OpenDependency& dependency : dependencies) {
    for (Prospect& prospect : dependency.prospects) {
      if (prospect.job == awaited.tasks.first) {
        changed = note_ended_in(dependency, prospect, dependent, awaited, ended, succeeded) || changed;
      }
    }
  }
  return changed;
}

std::vector<Doomed> settle(Dependencies& dependencies, std::optional<JobId> awaited, const Outstanding& outstanding) {
  std::vector<Doomed> doomed;
  for (OpenDependency& dependency : dependencies) {
    const Prospect* concerned = nullptr;
    for (Prospect& prospect : dependency.prospects) {
      if (awaited && prospect.job != awaited) {
        continue;
      }
      concerned = &prospect;
      if (prospect.after != After::same_task && !prospect.hopeful.empty() && !outstanding(prospect)) {
        if (prospect.after != After::failure || prospect.saw_failure) {
          dependency.unmet = dependency.unmet - prospect.hopeful;
        }
        prospect.hopeful = {};
      }
    }
    if (concerned == nullptr) {
      continue;
    }
    TaskSet hopeless = dependency.unmet;
    for (const Prospect& prospect : dependency.prospects) {
      hopeless = hopeless - prospect.hopeful;
    }
    if (!hopeless.empty()) {
      dependency.unmet = dependency.unmet - hopeless;
      doomed.push_back({hopeless, fmt::format("dependency can never be met: {}", why_hopeless(*concerned))});
    }
  }
  std::erase_if(dependencies, [](const OpenDependency& dependency) { return dependency.unmet.empty(); });
  return doomed;
}

TaskSet unblocked(const Dependencies& dependencies, TaskSet tasks) {
  for (auto dependency = dependencies.begin(); dependency != dependencies.end() && !tasks.empty(); ++dependency) {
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
