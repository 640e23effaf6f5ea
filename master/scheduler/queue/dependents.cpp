#include "master/scheduler/queue/dependents.h"

#include <algorithm>
#include <iterator>

namespace allot::scheduling {
namespace {

constexpr std::uint64_t ids_in_a_block = 64;

TaskRange block_of(JobId job) { return block_with(job, ids_in_a_block); }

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
    if (entries_.at(change.job).task_count == 1) {
      // These go on watching, since the failure may be of a job that they do not await.
      const TaskRange block = block_of(change.job);
      const auto end = watchers_.lower_bound({Trigger::failure_in_block, block.end(), {}});
      for (auto at = watchers_.lower_bound({Trigger::failure_in_block, block.first, {}}); at != end; ++at) {
        concerned.push_back(std::get<Watcher>(*at));
      }
    }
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
    if (change != nullptr && !(term.of_several ? term.awaited.contains(change->job) : term.job == change->job)) {
      continue;
    }
    concerned = &term;
    if (change != nullptr) {
      term.job = change->job;
    } else if (term.of_several && minds_failure(term)) {
      watch_for_failures(term, {entry.id, dependency});
    }
    if (change != nullptr && change->ended) {
      note_ended(open, term, numbering_of(entry), numbering_of(entries_.at(change->job)), change->tasks,
                 change->succeeded, effect);
    }
    const Watcher watcher{entry.id, dependency};
    if (!term.possible_for.empty() && !(term.of_several ? watch_several(term, watcher) : watch(term, watcher))) {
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
  const TaskRange block = block_of(finished);
  const auto first = watchers_.lower_bound({Trigger::failure_in_block, block.first, {}});
  if (first != watchers_.end() && block.contains(std::get<JobId>(*first)) &&
      std::distance(entries_.lower_bound(block.first), entries_.lower_bound(block.end())) == 1) {
    take(Trigger::failure_in_block, block, dropped);
  }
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

bool Dependents::watch_several(DependencyTerm& term, Watcher watcher) {
  for (auto job = last_before(term.awaited, past_every_task); job; job = last_before(term.awaited, *job)) {
    const auto found = entries_.find(*job);
    // An end that has yet to be told may be a failure.
    if (found != entries_.end() &&
        (found->second.waiting() || found->second.running > 0 || found->second.unannounced > 0)) {
      term.job = *job;
      term.awaited.erase(TaskRange{*job + 1, past_every_task - (*job + 1)});
      watchers_.emplace(Trigger::end, *job, watcher);
      return true;
    }
  }
  return false;
}

void Dependents::watch_for_failures(const DependencyTerm& term, Watcher watcher) {
  auto job = last_before(term.awaited, past_every_task);
  while (job) {
    const bool is_active = entries_.contains(*job);
    if (is_active) {
      watchers_.emplace(Trigger::failure_in_block, block_of(*job).first, watcher);
    }
    job = last_before(term.awaited, is_active ? block_of(*job).first : *job);
  }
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
