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

Numbering numbering_of(const Entry& entry) { return {entry.tasks(), entry.extra().indices}; }

}  // namespace

bool Dependents::await_start_of(JobId task) const {
  const auto found = watchers_.lower_bound({Cue::start, task, {}});
  return found != watchers_.end() && std::get<Cue>(*found) == Cue::start && std::get<JobId>(*found) == task;
}

std::vector<Watcher> Dependents::take_concerned(const News& news) {
  std::vector<Watcher> concerned;
  for (const TaskRange& range : news.tasks) {
    take(Cue::start, range, concerned);
    if (news.ended) {
      take(Cue::end, range, concerned);
    }
  }
  if (news.ended && !news.succeeded) {
    take(Cue::failure, {news.job, 1}, concerned);
  }
  take(Cue::any_news, {news.job, 1}, concerned);
  std::ranges::sort(concerned);
  concerned.erase(std::ranges::unique(concerned).begin(), concerned.end());
  return concerned;
}

Effect Dependents::review(Entry& entry, std::uint32_t dependency, const News* news) {
  OpenDependency& open = entry.extras->dependencies[dependency];
  Effect effect;
  const Prospect* concerned = nullptr;
  for (Prospect& prospect : open.prospects) {
    if (news != nullptr && prospect.job != news->job) {
      continue;
    }
    concerned = &prospect;
    if (news != nullptr && news->ended) {
      note_ended(open, prospect, numbering_of(entry), numbering_of(entries_.at(news->job)), news->tasks,
                 news->succeeded, effect);
    }
    if (!prospect.hopeful.empty() && !watch(prospect, {entry.id, dependency})) {
      note_nothing_outstanding(open, prospect, effect);
    }
  }
  if (concerned != nullptr) {
    give_up_hopeless(open, news == nullptr ? open.unmet : effect.tasks, *concerned, effect);
  }
  return effect;
}

void Dependents::forget(JobId finished) {
  std::vector<Watcher> dropped;
  take(Cue::failure, {finished, 1}, dropped);
  take(Cue::any_news, {finished, 1}, dropped);
}

void Dependents::take(Cue cue, TaskRange subjects, std::vector<Watcher>& taken) {
  const auto end = watchers_.lower_bound({cue, subjects.end(), {}});
  for (auto at = watchers_.lower_bound({cue, subjects.first, {}}); at != end; at = watchers_.erase(at)) {
    taken.push_back(std::get<Watcher>(*at));
  }
}

bool Dependents::watch(const Prospect& prospect, Watcher watcher) {
  const auto found = entries_.find(prospect.job);
  if (found == entries_.end()) {
    return prospect.after == After::same_task;
  }
  const auto task = prospect.after == After::same_task ? std::nullopt : last_outstanding(prospect, found->second);
  if (task) {
    watchers_.emplace(prospect.after == After::start ? Cue::start : Cue::end, *task, watcher);
    if (minds_failure(prospect) && prospect.awaited.task_count() > 1) {
      watchers_.emplace(Cue::failure, prospect.job, watcher);
    }
    return true;
  }
  // An end that has yet to be told may be a failure.
  if (prospect.after == After::same_task || found->second.untold > 0) {
    watchers_.emplace(Cue::any_news, prospect.job, watcher);
    return true;
  }
  return false;
}

std::optional<JobId> Dependents::last_outstanding(const Prospect& prospect, const Entry& awaited) const {
  // Leaps back through the awaited tasks and the outstanding ones in turn, until they meet.
  for (auto task = last_before(prospect.awaited, awaited.tasks().end()); task;) {
    const JobId end = *task + 1;
    auto outstanding = std::max(last_before(awaited.pending, end), last_before(awaited.held, end));
    if (const auto run = running_.lower_bound(end); prospect.after != After::start && run != running_.begin()) {
      outstanding = std::max(outstanding, std::optional(*std::prev(run)));
    }
    if (outstanding == task) {
      return task;
    }
    task = outstanding ? last_before(prospect.awaited, *outstanding + 1) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace allot::scheduling
