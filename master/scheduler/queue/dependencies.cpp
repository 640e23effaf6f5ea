#include "master/scheduler/queue/dependencies.h"

#include <algorithm>

#include "common/text/lists.h"

namespace allot::scheduling {
namespace {

// So many of a job's dependencies stay apart, so that the reason for its waiting can name the first few.
constexpr std::size_t dependencies_kept_apart = 4;

// Dependencies on the success, or the end, of jobs of one task each. N jobs that each wait for the same N would
// otherwise be N squared of everything, where this makes it one set each, and mostly of one range.
class SeveralJobs {
 public:
  // False for a dependency that must stay apart.
  bool take(const Condition& condition, const DependencyStatus& status) {
    if ((condition.after != After::success && condition.after != After::end) || condition.job.indices ||
        condition.delay != Duration{} || status.task_count > 1 || !status.unsuccessful.empty()) {
      return false;
    }
    (condition.after == After::success ? to_succeed_ : to_end_).push_back(status.job);
    return true;
  }

  void add_to(Dependencies& dependencies, const TaskSet& dependent) {
    for (const auto& [after, jobs] : {std::pair{After::success, &to_succeed_}, {After::end, &to_end_}}) {
      if (jobs->empty()) {
        continue;
      }
      std::ranges::sort(*jobs);
      DependencyTerm term{.after = after, .job = jobs->back(), .possible_for = dependent, .of_several = true};
      for (const JobId job : *jobs) {
        term.awaited.insert(job);
      }
      dependencies.push_back({.unmet = dependent, .terms = {std::move(term)}});
    }
  }

 private:
  std::vector<JobId> to_succeed_;
  std::vector<JobId> to_end_;
};

TaskSet tasks_referred_to(const JobRef& ref, const DependencyStatus& job) {
  if (ref.indices) {
    return job.indices ? job.indices->tasks_with(*ref.indices, job.job) : TaskSet{};
  }
  if (ref.id == job.job) {
    return TaskSet({job.job, job.task_count});
  }
  return TaskSet({job.last_has_own_number ? job.job + ((ref.id - job.job) - 1) : ref.id, 1});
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
  const Duration served = condition.after == After::start ? status.since_start : status.since_end;
  term.delay = std::max(condition.delay - served, Duration{});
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
  auto in_order = transformed(statuses, [](const DependencyStatus& status) { return &status; });
  std::ranges::sort(in_order, {}, &DependencyStatus::job);
  const auto status_of = [&](JobId task) -> const DependencyStatus& {
    const auto after = std::ranges::upper_bound(in_order, task, {}, &DependencyStatus::job);
    invariant(after != in_order.begin() && numbering_of(**std::prev(after)).tasks.contains(task),
              "every job that a dependency names has a status");
    return **std::prev(after);
  };
  const std::optional<Indices> indices = job.request.array ? std::optional(job.request.array->indices) : std::nullopt;
  const Numbering dependent{job.tasks(), indices};
  Dependencies dependencies;
  SeveralJobs several;
  for (const Dependency& wanted : job.request.dependencies) {
    if (dependencies.size() >= dependencies_kept_apart && wanted.any_of.size() == 1 &&
        several.take(wanted.any_of.front(), status_of(wanted.any_of.front().job.id))) {
      continue;
    }
    OpenDependency& dependency = dependencies.emplace_back(OpenDependency{.unmet = TaskSet(job.tasks())});
    for (const Condition& condition : wanted.any_of) {
      add_terms(dependency, condition, dependent, status_of(condition.job.id));
    }
    for (DependencyTerm& term : dependency.terms) {
      const DependencyStatus& status = status_of(term.job);
      Effect unneeded;
      note_ended(dependency, term, dependent, numbering_of(status), status.succeeded, true, unneeded);
      note_ended(dependency, term, dependent, numbering_of(status), status.unsuccessful, false, unneeded);
    }
    if (wanted.any_of.empty()) {
      dependencies.pop_back();
    }
  }
  several.add_to(dependencies, TaskSet(job.tasks()));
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
    effect.delay = term.delay;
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
