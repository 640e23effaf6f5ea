#include "master/scheduler/queue/dependents.h"

#include <algorithm>
#include <iterator>

namespace allot::scheduling {
namespace {

std::optional<JobId> last_before(const TaskSet& tasks, JobId end) {
  const auto* after = std::ranges::lower_bound(tasks, end, {}, &TaskRange::first);
  if (after == tasks.begin()) {
    return std::nullopt;
  }
  const TaskRange& range = *std::prev(after);
  return range.first + (std::min(range.end(), end) - range.first - 1);
}

Numbering numbering_of(const ActiveJob& entry) { return {entry.tasks(), entry.extra().indices}; }

}  // namespace

bool Dependents::await_start_of(JobId task) const {
  const auto found = watchers_.lower_bound({Trigger::start, task, {}});
  return found != watchers_.end() && std::get<Trigger>(*found) == Trigger::start && std::get<JobId>(*found) == task;
}

std::vector<Watcher> Dependents::take_concerned(const TaskChange& change) {
  std::vector<Watcher> concerned;
  for (const TaskRange& range : change.tasks) {
    take(Trigger::start, range, concerned);
    if (change.ended) {
      take(Trigger::end, range, concerned);
    }
  }
  if (change.ended && !change.succeeded) {
    take(Trigger::failure, {change.job, 1}, concerned);
  }
  take(Trigger::any_change, {change.job, 1}, concerned);
  std::ranges::sort(concerned);
  concerned.erase(std::ranges::unique(concerned).begin(), concerned.end());
  return concerned;
}

Effect Dependents::review(ActiveJob& entry, std::uint32_t dependency, const TaskChange* change) {
  OpenDependency& open = entry.extras->dependencies[dependency];
  Effect effect;
  const DependencyTerm* concerned = nullptr;
  for (DependencyTerm& term : open.terms) {
    if (change != nullptr && term.job != change->job) {
      continue;
    }
    concerned = &term;
    if (change != nullptr && change->ended) {
      note_ended(open, term, numbering_of(entry), numbering_of(entries_.at(change->job)), change->tasks,
                 change->succeeded, effect);
    }
    if (!term.possible_for.empty() && !watch(term, {entry.id, dependency})) {
      note_nothing_outstanding(open, term, effect);
    }
  }
  if (concerned != nullptr) {
    drop_impossible(open, change == nullptr ? open.unmet : effect.tasks, *concerned, effect);
  }
  return effect;
}

void Dependents::forget(JobId finished) {
  std::vector<Watcher> dropped;
  take(Trigger::failure, {finished, 1}, dropped);
  take(Trigger::any_change, {finished, 1}, dropped);
}

void Dependents::take(Trigger trigger, TaskRange subjects, std::vector<Watcher>& taken) {
  const auto end = watchers_.lower_bound({trigger, subjects.end(), {}});
  for (auto at = watchers_.lower_bound({trigger, subjects.first, {}}); at != end; at = watchers_.erase(at)) {
    taken.push_back(std::get<Watcher>(*at));
  }
}

bool Dependents::watch(const DependencyTerm& term, Watcher watcher) {
  const auto found = entries_.find(term.job);
  if (found == entries_.end()) {
    return term.after == After::same_task;
  }
  const auto task = term.after == After::same_task ? std::nullopt : last_outstanding(term, found->second);
  if (task) {
    watchers_.emplace(term.after == After::start ? Trigger::start : Trigger::end, *task, watcher);
    if (minds_failure(term) && term.awaited.task_count() > 1) {
      watchers_.emplace(Trigger::failure, term.job, watcher);
    }
    return true;
  }
  // An end that has yet to be told may be a failure.
  if (term.after == After::same_task || found->second.unannounced > 0) {
    watchers_.emplace(Trigger::any_change, term.job, watcher);
    return true;
  }
  return false;
}

std::optional<JobId> Dependents::last_outstanding(const DependencyTerm& term, const ActiveJob& awaited) const {
  // Leaps back through the awaited tasks and the outstanding ones in turn, until they meet.
  for (auto task = last_before(term.awaited, awaited.tasks().end()); task;) {
    const JobId end = *task + 1;
    auto outstanding = std::max(last_before(awaited.pending, end), last_before(awaited.held, end));
    if (const auto run = claims_.lower_bound(end); term.after != After::start && run != claims_.begin()) {
      outstanding = std::max(outstanding, std::optional(std::prev(run)->first));
    }
    if (outstanding == task) {
      return task;
    }
    task = outstanding ? last_before(term.awaited, *outstanding + 1) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace allot::scheduling
