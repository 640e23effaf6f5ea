#include "master/scheduler/queue/dependencies.h"

#include <map>

namespace allot::scheduling {
namespace {

TaskSet tasks_referred_to(const JobRef& ref, const DependencyStatus& job) {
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

Numbering numbering_of(const DependencyStatus& job) { return {{job.job, job.task_count}, job.indices}; }

void add_terms(OpenDependency& dependency, const Condition& condition, const Numbering& dependent,
               const DependencyStatus& status) {
  DependencyTerm term{.after = condition.after,
                      .job = status.job,
                      .awaited = tasks_referred_to(condition.job, status),
                      .possible_for = dependency.unmet};
  if (condition.after == After::same_task) {
    // A task that has no counterpart waits for the whole of the other job.
    DependencyTerm paired = term;
    paired.possible_for = counterparts(term.awaited, numbering_of(status), dependent);
    term.after = After::success;
    term.possible_for = term.possible_for - paired.possible_for;
    if (!paired.possible_for.empty()) {
      dependency.terms.push_back(std::move(paired));
    }
  }
  if (!term.possible_for.empty()) {
    dependency.terms.push_back(std::move(term));
  }
}

std::string why_impossible(const DependencyTerm& term) {
  if (term.after == After::same_task) {
    return fmt::format("its task of job {} did not succeed", term.job);
  }
  return fmt::format("job {} did not {}", term.job, term.after == After::failure ? "fail" : "succeed");
}

}  // namespace

Dependencies open_dependencies(const Job& job, std::span<const DependencyStatus> statuses) {
  std::map<JobId, const DependencyStatus*, std::greater<>> by_first_task;
  for (const DependencyStatus& status : statuses) {
    by_first_task.emplace(status.job, &status);
  }
  const std::optional<Indices> indices = job.request.array ? std::optional(job.request.array->indices) : std::nullopt;
  const Numbering dependent{job.tasks(), indices};
  Dependencies dependencies;
  for (const Dependency& wanted : job.request.dependencies) {
    OpenDependency& dependency = dependencies.emplace_back(OpenDependency{.unmet = TaskSet(job.tasks())});
    for (const Condition& condition : wanted.any_of) {
      const auto found = by_first_task.lower_bound(condition.job.id);
      invariant(found != by_first_task.end() && numbering_of(*found->second).tasks.contains(condition.job.id),
                "every job that a dependency names has a status");
      add_terms(dependency, condition, dependent, *found->second);
    }
    for (DependencyTerm& term : dependency.terms) {
      const DependencyStatus& status = *by_first_task.at(term.job);
      Effect unneeded;
      note_ended(dependency, term, dependent, numbering_of(status), status.succeeded, true, unneeded);
      note_ended(dependency, term, dependent, numbering_of(status), status.unsuccessful, false, unneeded);
    }
    if (wanted.any_of.empty()) {
      dependencies.pop_back();
    }
  }
  return dependencies;
}

bool minds_failure(const DependencyTerm& term) {
  return (term.after == After::success || term.after == After::failure) && !term.saw_failure;
}

void note_ended(OpenDependency& dependency, DependencyTerm& term, const Numbering& dependent, const Numbering& awaited,
                const TaskSet& ended, bool succeeded, Effect& effect) {
  if (term.after == After::same_task) {
    const TaskSet own = counterparts(ended & term.awaited, awaited, dependent) & term.possible_for;
    term.possible_for -= own;
    if (succeeded) {
      dependency.unmet -= own;
    }
    effect.tasks |= own;
    effect.must_save = effect.must_save || !own.empty();
  } else if (!succeeded && minds_failure(term) && ended.intersects(term.awaited)) {
    term.saw_failure = effect.must_save = true;
    if (term.after == After::success) {
      effect.tasks |= std::exchange(term.possible_for, {});
    }
  }
}

void note_nothing_outstanding(OpenDependency& dependency, DependencyTerm& term, Effect& effect) {
  if (term.after != After::failure || term.saw_failure) {
    dependency.unmet -= term.possible_for;
  }
  effect.tasks |= std::exchange(term.possible_for, {});
}

void drop_impossible(OpenDependency& dependency, const TaskSet& tasks, const DependencyTerm& last, Effect& effect) {
  effect.impossible = dependency.unmet & tasks;
  for (auto way = dependency.terms.rbegin(); way != dependency.terms.rend() && !effect.impossible.empty(); ++way) {
    effect.impossible = effect.impossible - way->possible_for;
  }
  if (!effect.impossible.empty()) {
    dependency.unmet -= effect.impossible;
    effect.tasks |= effect.impossible;
    effect.reason = fmt::format("dependency can never be met: {}", why_impossible(last));
  }
  if (dependency.unmet.empty()) {
    dependency.terms.clear();
  }
}

// From the back, as the last is never met.
TaskSet unblocked(const Dependencies& dependencies, TaskSet tasks) {
  for (auto dependency = dependencies.rbegin(); dependency != dependencies.rend() && !tasks.empty(); ++dependency) {
    tasks = tasks - dependency->unmet;
  }
  return tasks;
}

std::string describe(const DependencyTerm& term) {
  switch (term.after) {
    case After::start:
      return fmt::format("job {} to start", term.job);
    case After::success:
      return fmt::format("job {} to succeed", term.job);
    case After::failure:
      return fmt::format("job {} to fail", term.job);
    case After::same_task:
      return fmt::format("its task of job {} to succeed", term.job);
    case After::end:
      break;
  }
  return fmt::format("job {} to end", term.job);
}

}  // namespace allot::scheduling
