#include "master/scheduler/queue/job_table.h"

#include <algorithm>
#include <functional>

namespace allot::scheduling {
namespace {

std::uint64_t name_key_of(const Job& job) {
  return std::hash<std::string>{}(job.request.name) + std::to_underlying(job.owner.uid) * 0x9e3779b97f4a7c15;
}

std::uint32_t& counter_for(Entry& entry, State final_state) {
  if (final_state == State::completed) {
    return entry.completed;
  }
  return final_state == State::cancelled ? entry.cancelled : entry.failed;
}

// Moves those of `tasks` that are in `from`.
TaskSet move_tasks(const TaskSet& tasks, TaskSet& from, TaskSet& to) {
  TaskSet moved = from & tasks;
  from = from - moved;
  to = to | moved;
  return moved;
}

Progress progress_of(const Entry& entry) {
  Progress progress{.job = entry.id,
                    .waiting = entry.held.empty() ? entry.pending : entry.pending | entry.held,
                    .held = entry.held,
                    .completed = entry.completed,
                    .failed = entry.failed,
                    .cancelled = entry.cancelled,
                    .first_started = entry.began(),
                    .dependencies = entry.extra().dependencies,
                    .seniority = entry.seniority};
  for (const auto& rerun : entry.extra().reruns) {
    progress.reruns.push_back(rerun.second);
  }
  return progress;
}

}  // namespace

Entry& JobTable::add(const Job& job) {
  Entry& entry = entries_.try_emplace(entries_.end(), job.id)->second;
  invariant(entry.lane == nullptr, "a job is added once");
  entry.id = job.id;
  entry.owner = job.owner.uid;
  entry.task_count = job.request.task_count();
  ++active_by_owner_[entry.owner];
  apply_request(entry, job);
  return entry;
}

void JobTable::submit(const Job& job, std::span<const Precedent> precedents, Time now) {
  Entry& entry = add(job);
  (job.request.hold ? entry.held : entry.pending) = TaskSet(entry.tasks());
  if (!job.request.dependencies.empty()) {
    watch(entry, open_dependencies(job, precedents));
  }
  changed(entry, now);
}

Entry& JobTable::restore(const Job& job, const Progress& progress, std::span<const Run> runs) {
  Entry& entry = add(job);
  entry.pending = progress.held.empty() ? progress.waiting : progress.waiting - progress.held;
  entry.held = progress.held;
  entry.seniority = progress.seniority;
  entry.seniority.since = std::max(entry.seniority.since, job.submitted);
  entry.completed = progress.completed;
  entry.failed = progress.failed;
  entry.cancelled = progress.cancelled;
  entry.first_started = progress.first_started.value_or(Time::max());
  for (const Rerun& rerun : progress.reruns) {
    entry.edit_extra().reruns.emplace(rerun.task, rerun);
  }
  for (const Run& run : runs) {
    ++entry.running;
    running_tasks_.insert(run.id.task);
  }
  watch(entry, progress.dependencies);
  backlog_.set_ready(entry, is_ready(entry));
  return entry;
}

void JobTable::edit(Entry& entry, const Job& job, std::span<const Precedent> precedents, Time now) {
  const bool was_ready = entry.ready;
  backlog_.set_ready(entry, false);
  if (entry.name_key != name_key_of(job)) {
    names_.erase({entry.name_key, entry.id});
    refresh_next_namesake(entry, now);
  }
  apply_request(entry, job);
  watch(entry, open_dependencies(job, precedents));
  refresh_next_namesake(entry, now);
  pass_time(now);
  backlog_.set_ready(entry, was_ready && is_ready(entry));  // it keeps its age
  changed(entry, now);
}

void JobTable::regroup() {
  // A leaf's index may now mean another user, so no job may be ready in its old lane once the first has moved.
  std::vector<Shape*> old_shapes;
  std::vector<bool> were_ready;
  for (auto& [id, entry] : entries_) {
    ++old_shapes.emplace_back(entry.lane->shape)->lanes;
    were_ready.push_back(entry.ready);
    backlog_.remove(entry);
  }
  std::size_t position = 0;
  for (auto& [id, entry] : entries_) {
    Shape& old = *old_shapes[position];
    Standing standing = shapes_.rules().standing_of(entry.account->person->user, id);
    backlog_.assign(entry, standing == old.standing ? old : shapes_.intern(old.demand, std::move(standing)));
    backlog_.set_ready(entry, were_ready[position++]);
    --old.lanes;
  }
}

std::uint64_t JobTable::hold(Entry& entry, const TaskSet& tasks, Time now) {
  const std::uint64_t count = move_tasks(tasks, entry.pending, entry.held).task_count();
  changed(entry, now);
  return count;
}

std::uint64_t JobTable::release(Entry& entry, const TaskSet& tasks, Time now) {
  const std::uint64_t count = move_tasks(tasks, entry.held, entry.pending).task_count();
  changed(entry, now);
  return count;
}

std::uint64_t JobTable::cancel(Entry& entry, const TaskSet& tasks, const Outcome& outcome, Time now) {
  TaskSet gone;
  move_tasks(tasks, entry.pending, gone);
  move_tasks(tasks, entry.held, gone);
  const std::uint64_t count = gone.task_count();
  if (count == 0) {
    return 0;
  }
  for (const TaskRange& range : gone) {
    decisions_.ended.push_back({.job = entry.id, .tasks = range, .time = now, .outcome = outcome});
  }
  if (entry.extras) {
    std::erase_if(entry.extras->reruns, [&](const auto& rerun) { return gone.contains(rerun.first); });
  }
  counter_for(entry, outcome.final_state()) += count;
  announce(entry, std::move(gone), outcome.succeeded());
  changed(entry, now);
  return count;
}

void JobTable::revive(Entry& entry, JobId task, State ended_as, Attempt next_attempt, Time now) {
  std::uint32_t& counter = counter_for(entry, ended_as);
  if (counter == 0 || entry.pending.contains(task) || entry.held.contains(task) || running_tasks_.contains(task)) {
    return;
  }
  --counter;
  entry.pending.insert(task);
  entry.edit_extra().reruns[task] = {.task = task, .next_attempt = next_attempt};
  refresh_next_namesake(entry, now);
  changed(entry, now);
}

RunId JobTable::start_next(Entry& entry, Time now) {
  const Extras& extra = entry.extra();
  const JobId task =
      extra.dependencies.empty() ? entry.pending.front() : unblocked(extra.dependencies, entry.pending).front();
  const auto rerun = extra.reruns.find(task);
  start(entry, task, now);
  return {task, rerun == extra.reruns.end() ? first_attempt : rerun->second.next_attempt};
}

void JobTable::start(Entry& entry, JobId task, Time now) {
  entry.pending.erase(task);
  entry.held.erase(task);
  ++entry.running;
  running_tasks_.insert(task);
  if (!entry.began()) {
    entry.first_started = now;
    decisions_.began.push_back(entry.id);
    decisions_.waits.push_back(std::max(now - entry.seniority.since, Duration{}));
  }
  if (!dependents_.empty()) {
    announce(entry, {}, false);
  }
  changed(entry, now);
}

void JobTable::end(Entry& entry, Run run, const Outcome& outcome, Time ended, Time now) {
  const JobId task = run.id.task;
  --entry.running;
  running_tasks_.erase(task);

  const auto earlier = entry.extra().reruns.find(task);
  const std::uint32_t failures = earlier == entry.extra().reruns.end() ? 0 : earlier->second.failures;
  const bool own_failure = !outcome.interrupted() && outcome.final_state() == State::failed;
  const bool again = entry.requeue && (outcome.interrupted() || (own_failure && failures < entry.extra().retries));
  if (again) {
    entry.pending.insert(task);
    entry.edit_extra().reruns[task] = {task, next(run.id.attempt), failures + (own_failure ? 1 : 0), ended};
  } else {
    if (entry.extras) {
      entry.extras->reruns.erase(task);
    }
    ++counter_for(entry, outcome.final_state());
    announce(entry, TaskSet({task, 1}), outcome.succeeded());
  }
  decisions_.ended.push_back({entry.id, {task, 1}, std::move(run), ended, outcome, again});
  changed(entry, now);
}

bool JobTable::pass_time(Time now) {
  bool due = false;
  while (!begins_.empty() && begins_.begin()->first <= now) {
    Entry& entry = entries_.at(begins_.extract(begins_.begin()).value().second);
    entry.extras->begin.reset();
    refresh(entry, now);
    due = true;
  }
  return due;
}

// A list of work instead of recursion, because one failure can cancel a chain of any length.
void JobTable::settle(Time now) {
  for (const JobId job : std::exchange(unchecked_, {})) {
    if (Entry* entry = find(job)) {
      check_dependencies(*entry, std::nullopt, now);
    }
  }
  for (; !news_.empty(); news_.pop_front()) {
    Entry& entry = entries_.at(news_.front().job);
    --entry.untold;
    tell_dependents(entry, news_.front(), now);
    if (!entry.waiting() && entry.running == 0 && entry.untold == 0) {
      finish(entry, now);
    }
  }
}

std::optional<Time> JobTable::next_begin() const {
  return begins_.empty() ? std::nullopt : std::optional(begins_.begin()->first);
}

void JobTable::report_progress() {
  for (const JobId job : unsaved_) {
    if (Entry* entry = find(job); entry != nullptr && std::exchange(entry->unsaved, false)) {
      decisions_.progress.push_back(progress_of(*entry));
    }
  }
  unsaved_.clear();
}

Entry* JobTable::find(JobId job) {
  const auto found = entries_.find(job);
  return found == entries_.end() ? nullptr : &found->second;
}

std::uint64_t JobTable::active_jobs_of(Uid user) const {
  const auto found = active_by_owner_.find(user);
  return found == active_by_owner_.end() ? 0 : found->second;
}

Obstacle JobTable::gate_of(const Entry& entry) const {
  const Extras& extra = entry.extra();
  if (extra.begin) {
    return Obstacle::begin_time;
  }
  if (namesake_ahead(entry)) {
    return Obstacle::dependency;
  }
  return extra.array_limit && entry.running >= *extra.array_limit ? Obstacle::array_limit : Obstacle::none;
}

std::optional<JobId> JobTable::namesake_ahead(const Entry& entry) const {
  if (!entry.singleton) {
    return std::nullopt;
  }
  const JobId first = names_.lower_bound({entry.name_key, JobId{}})->second;
  return first == entry.id ? std::nullopt : std::optional(first);
}

// The entry must not be ready.
void JobTable::apply_request(Entry& entry, const Job& job) {
  const JobRequest& request = job.request;
  entry.account = &ledger_.account_for(job.owner, request.account);
  entry.name_key = name_key_of(job);
  entry.priority = request.priority;
  entry.requeue = request.requeue;
  entry.singleton = request.singleton;
  if (entry.extras || request.array || request.begin || request.retries > 0) {
    Extras& extras = entry.edit_extra();
    if (extras.begin) {
      begins_.erase({*extras.begin, entry.id});
    }
    extras.begin = request.begin;
    extras.retries = request.retries;
    if (request.array) {
      extras.indices = request.array->indices;
      extras.array_limit = request.array->limit == 0U ? std::nullopt : request.array->limit;
    }
  }
  if (request.begin) {
    begins_.emplace(*request.begin, entry.id);
  }
  if (indexed_owners_.contains(entry.owner)) {
    names_.emplace(entry.name_key, entry.id);
  } else if (request.singleton) {
    index_names_of(entry.owner);
  }
  backlog_.assign(entry, shapes_.intern(request.demand, shapes_.rules().standing_of(job.owner, job.id)));
}

void JobTable::watch(Entry& entry, Dependencies dependencies) {
  if (dependencies.empty() && !entry.extras) {
    return;
  }
  for (const OpenDependency& dependency : dependencies) {
    for (const Prospect& prospect : dependency.prospects) {
      dependents_.emplace(prospect.job, entry.id);
    }
  }
  if (!dependencies.empty()) {
    unchecked_.push_back(entry.id);
  }
  entry.edit_extra().dependencies = std::move(dependencies);
}

void JobTable::index_names_of(Uid owner) {
  indexed_owners_.insert(owner);
  for (const auto& [id, entry] : entries_) {
    if (entry.owner == owner) {
      names_.emplace(entry.name_key, id);
    }
  }
}

bool JobTable::is_ready(const Entry& entry) const {
  const Dependencies& dependencies = entry.extra().dependencies;
  return !entry.pending.empty() && gate_of(entry) == Obstacle::none &&
         (dependencies.empty() || !unblocked(dependencies, entry.pending).empty());
}

void JobTable::refresh(Entry& entry, Time now) {
  const bool ready = is_ready(entry);
  if (ready && !entry.ready) {
    const ShareTree& tree = ledger_.tree();
    entry.seniority = {now, tree.usage_of(entry.account->leaf, now), tree.usage_of(ShareTree::root, now)};
  }
  backlog_.set_ready(entry, ready);
}

void JobTable::changed(Entry& entry, Time now) {
  refresh(entry, now);
  if (!std::exchange(entry.unsaved, true)) {
    unsaved_.push_back(entry.id);
  }
}

void JobTable::announce(Entry& entry, TaskSet ended, bool succeeded) {
  ++entry.untold;
  news_.push_back({entry.id, std::move(ended), succeeded});
}

void JobTable::tell_dependents(const Entry& entry, const News& news, Time now) {
  auto watcher = dependents_.lower_bound({entry.id, JobId{}});
  while (watcher != dependents_.end() && watcher->first == entry.id) {
    Entry* dependent = find(watcher->second);
    if (dependent == nullptr || dependent->extra().dependencies.empty()) {
      watcher = dependents_.erase(watcher);
      continue;
    }
    if (note_ended(dependent->extras->dependencies, {dependent->tasks(), dependent->extras->indices},
                   {entry.tasks(), entry.extra().indices}, news.ended, news.succeeded)) {
      changed(*dependent, now);
    }
    check_dependencies(*dependent, entry.id, now);
    ++watcher;
  }
}

void JobTable::check_dependencies(Entry& entry, std::optional<JobId> awaited, Time now) {
  if (entry.extra().dependencies.empty()) {
    return;
  }
  const auto still_outstanding = [this](const Prospect& prospect) { return outstanding(prospect); };
  for (const Doomed& doomed : scheduling::settle(entry.extras->dependencies, awaited, still_outstanding)) {
    cancel(entry, doomed.tasks, {.ending = Ending::dependency, .detail = doomed.reason}, now);
  }
  // That one of many has been met need not be saved: after a restart, the awaited job's absence says so again.
  entry.extras->dependencies.empty() ? changed(entry, now) : refresh(entry, now);
}

bool JobTable::outstanding(const Prospect& prospect) const {
  const auto found = entries_.find(prospect.job);
  if (found == entries_.end()) {
    return false;
  }
  const Entry& entry = found->second;
  // An end that its dependents have not heard of may be a failure.
  if (entry.untold > 0 || !(entry.pending & prospect.awaited).empty() || !(entry.held & prospect.awaited).empty()) {
    return true;
  }
  return prospect.after != After::start && std::ranges::any_of(prospect.awaited, [&](const TaskRange& range) {
           const auto task = running_tasks_.lower_bound(range.first);
           return task != running_tasks_.end() && range.contains(*task);
         });
}

void JobTable::finish(Entry& entry, Time now) {
  decisions_.finished.push_back(
      {entry.id, entry.tally(), shapes_.resolve(*entry.lane->shape).queue, entry.began(), now});
  if (entry.extra().begin) {
    begins_.erase({*entry.extra().begin, entry.id});
  }
  dependents_.erase(dependents_.lower_bound({entry.id, JobId{}}), dependents_.lower_bound({entry.id + 1, JobId{}}));
  names_.erase({entry.name_key, entry.id});
  refresh_next_namesake(entry, now);
  --active_by_owner_[entry.owner];
  backlog_.remove(entry);
  entries_.erase(JobId{entry.id});
}

// Only the one just after it can have become, or ceased to be, the first of its name.
void JobTable::refresh_next_namesake(const Entry& entry, Time now) {
  if (const auto next = names_.upper_bound({entry.name_key, entry.id});
      next != names_.end() && next->first == entry.name_key) {
    refresh(entries_.at(next->second), now);
  }
}

}  // namespace allot::scheduling
