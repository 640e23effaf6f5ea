#include "master/scheduler/queue/job_table.h"

#include <algorithm>

#include "master/scheduler/queue/retries.h"

namespace allot::scheduling {
namespace {

std::uint32_t& counter_for(ActiveJob& entry, State final_state) {
  if (final_state == State::completed) {
    return entry.completed;
  }
  return final_state == State::cancelled ? entry.cancelled : entry.failed;
}

const Demand& demand_of(const ActiveJob& entry, JobId task) {
  const Demand* own = entry.own_demand_of(task);
  return own != nullptr ? *own : entry.extra().demand ? *entry.extra().demand : entry.group->shape->demand;
}

const Demand& next_demand_of(const ActiveJob& entry) {
  return entry.unblocked().empty() ? entry.extra().demand.value() : demand_of(entry, entry.unblocked().front());
}

// Before a task gets a demand of its own.
void keep_jobs_demand(ActiveJob& entry) {
  if (Extras& extras = entry.edit_extra(); !extras.demand) {
    extras.demand = entry.group->shape->demand;
    extras.needs = entry.group->shape->eligibility.needs;
  }
}

}  // namespace

ActiveJob& JobTable::add(const Job& job, Principal& owner) {
  ActiveJob& entry = entries_.try_emplace(entries_.end(), job.id)->second;
  invariant(entry.group == nullptr, "a job is added once");
  entry.id = job.id;
  entry.task_count = job.request.task_count();
  entry.name_key = name_key_of(job);
  const MailRequest& mail = job.request.mail;
  entry.wants_mail = mail.on_begin || mail.on_end || mail.on_failure || mail.on_time_limit ||
                     mail.on_invalid_dependency || job.request.notify != NotifyRequest{};
  ++owner.active_jobs;
  apply_request(entry, job, owner);
  return entry;
}

void JobTable::submit(const Job& job, std::span<const DependencyStatus> statuses, Time now) {
  ActiveJob& entry = add(job, usage_tracker_.identify(job.owner, now));
  move_tasks(entry, TaskSet(entry.tasks()), job.request.hold ? &entry.held : &entry.pending);
  if (!job.request.dependencies.empty()) {
    set_dependencies(entry, open_dependencies(job, statuses));
  }
  changed(entry, now);
}

ActiveJob& JobTable::restore(const Job& job, std::span<const Progress> slices, std::uint32_t running) {
  Progress progress = joined(slices);
  ActiveJob& entry = add(job, usage_tracker_.recall(job.owner, job.submitted));
  entry.pending = std::move(progress.waiting -= progress.held);
  entry.held = std::move(progress.held);
  Backlog::count_tasks(entry, 1);
  entry.ready_since = std::max(progress.seniority.since, job.submitted);
  entry.completed = progress.completed;
  entry.failed = progress.failed;
  entry.cancelled = progress.cancelled;
  entry.first_started = progress.first_started.value_or(Time::max());
  for (const Rerun& rerun : progress.reruns) {
    entry.edit_extra().reruns.emplace(rerun.task, rerun);
    if (rerun.demand) {
      keep_jobs_demand(entry);
    }
    if (rerun.not_before) {
      back_off(entry, rerun.task, *rerun.not_before);
    }
  }
  entry.running = running;
  if (progress.delayed_until) {
    entry.edit_extra().delayed_until = progress.delayed_until;
    set_begin(entry, job.request.begin);
  }
  set_dependencies(entry, std::move(progress.dependencies));
  for (UntoldEnd& end : progress.untold) {
    announce(entry, {entry.id, std::move(end.tasks), true, end.succeeded});
  }
  progress_.restore(slices);
  set_ready(entry, is_ready(entry));
  return entry;
}

void JobTable::edit(ActiveJob& entry, const Job& job, std::optional<std::span<const DependencyStatus>> statuses,
                    Time now) {
  const bool was_ready = entry.ready;
  rename(entry, job, now);
  backlog_.set_ready(entry, false);
  if (statuses && entry.extras) {
    entry.extras->delayed_until.reset();
  }
  apply_request(entry, job, *entry.account->principal);
  if (statuses) {
    set_dependencies(entry, open_dependencies(job, *statuses));
  }
  pass_time(now);
  set_ready(entry, was_ready && is_ready(entry));  // it keeps its age
  changed(entry, now);
}

void JobTable::rename(ActiveJob& entry, const Job& job, Time now) {
  if (entry.name_key == name_key_of(job)) {
    return;
  }
  singletons_.remove(entry);
  refresh_next_of_name(entry, now);
  entry.name_key = name_key_of(job);
  singletons_.add(entry);
  refresh_next_of_name(entry, now);
  changed(entry, now);
}

void JobTable::set_own_demand(ActiveJob& entry, JobId task, Demand demand, Time now) {
  keep_jobs_demand(entry);
  Rerun& rerun = entry.extras->reruns.try_emplace(task, Rerun{task, first_attempt}).first->second;
  rerun.demand = std::move(demand);
  touch(entry, TaskSet({task, 1}));
  changed(entry, now);
}

std::uint64_t JobTable::hold(ActiveJob& entry, const TaskSet& tasks, Time now) {
  const TaskSet moved = entry.pending & tasks;
  move_tasks(entry, moved, &entry.held);
  changed(entry, now);
  return moved.task_count();
}

std::uint64_t JobTable::release(ActiveJob& entry, const TaskSet& tasks, Time now) {
  const TaskSet moved = entry.held & tasks;
  move_tasks(entry, moved, &entry.pending);
  changed(entry, now);
  return moved.task_count();
}

std::uint64_t JobTable::cancel(ActiveJob& entry, const TaskSet& tasks, const Outcome& outcome, Time now) {
  TaskSet gone = entry.waiting_among(tasks);
  const std::uint64_t count = gone.task_count();
  if (count == 0) {
    return 0;
  }
  move_tasks(entry, gone, nullptr);
  for (const TaskRange& range : gone) {
    decisions_.ended.push_back({.job = entry.id, .tasks = range, .time = now, .outcome = outcome});
    if (entry.extras) {
      for (const TaskRange& paused : entry.extras->backing_off& TaskSet{range}) {
        for (JobId task = paused.first; task < paused.end(); task = task + 1) {
          end_back_off(entry, task);
        }
      }
      auto& reruns = entry.extras->reruns;
      reruns.erase(reruns.lower_bound(range.first), reruns.lower_bound(range.end()));
    }
  }
  counter_for(entry, outcome.final_state()) += count;
  announce(entry, {entry.id, std::move(gone), true, outcome.succeeded()});
  changed(entry, now);
  return count;
}

void JobTable::revive(ActiveJob& entry, JobId task, State ended_as, Attempt next_attempt, Time now) {
  std::uint32_t& counter = counter_for(entry, ended_as);
  if (counter == 0 || entry.pending.contains(task) || entry.held.contains(task) || claims_.contains(task)) {
    return;
  }
  --counter;
  move_tasks(entry, TaskSet({task, 1}), &entry.pending);
  entry.edit_extra().reruns[task] = {.task = task, .next_attempt = next_attempt};
  refresh_next_of_name(entry, now);
  changed(entry, now);
}

void JobTable::defer(ActiveJob& entry, Time now) {
  ++entry.edit_extra().deferred;
  refresh(entry, now);
}

void JobTable::undefer(ActiveJob& entry, bool starts_now, Time now) {
  --entry.edit_extra().deferred;
  if (!starts_now) {
    refresh(entry, now);
  }
}

RunId JobTable::start_next(ActiveJob& entry, Time now) {
  const Extras& extra = entry.extra();
  const JobId task = entry.unblocked().front();
  const auto rerun = extra.reruns.find(task);
  start(entry, task, now);
  return {task, rerun == extra.reruns.end() ? first_attempt : rerun->second.next_attempt};
}

void JobTable::start(ActiveJob& entry, JobId task, Time now) {
  const TaskSet tasks({task, 1});
  move_tasks(entry, tasks, nullptr);
  ++entry.running;
  if (!entry.began()) {
    entry.first_started = now;
    decisions_.began.push_back({entry.id, std::max(now - entry.ready_since, Duration{}), entry.wants_mail});
  }
  if (dependents_.await_start_of(task)) {
    announce(entry, {entry.id, tasks});
  }
  changed(entry, now);
}

void JobTable::end(ActiveJob& entry, Run run, const Outcome& outcome, Time ended, Time now) {
  const JobId task = run.id.task;
  --entry.running;

  const auto earlier = entry.extra().reruns.find(task);
  const std::uint32_t failures = earlier == entry.extra().reruns.end() ? 0 : earlier->second.failures;
  const bool own_failure = !outcome.interrupted() && outcome.final_state() == State::failed;
  // The client of an allocation could not follow it to another attempt.
  const bool may_start = entry.requeue || (outcome.never_began() && !entry.is_allocation);
  const bool again = may_start && (outcome.interrupted() || (own_failure && failures < entry.extra().retries));
  Outcome told = outcome;
  if (again) {
    const auto admits = [&](const Demand& demand) { return !shapes_.resolve(shape_for(entry, demand)).refusal; };
    auto raised = raised_for_retry(demand_of(entry, task), run, outcome, shapes_.rules().site(), admits);
    Rerun& rerun = entry.edit_extra().reruns[task];
    rerun = {task, next(run.id.attempt), failures + (own_failure ? 1 : 0), ended, {}, std::move(rerun.demand)};
    if (raised) {
      keep_jobs_demand(entry);
      rerun.demand = std::move(raised->demand);
      told.detail = fmt::format("{}; {}", outcome.reason(), raised->remark);
    }
    if (own_failure) {
      back_off(entry, task, now + pause_after(failures + 1));
    }
  }
  TaskSet tasks({task, 1});
  move_tasks(entry, tasks, again ? &entry.pending : nullptr);
  if (!again) {
    if (entry.extras) {
      entry.extras->reruns.erase(task);
    }
    ++counter_for(entry, outcome.final_state());
    announce(entry, {entry.id, std::move(tasks), true, outcome.succeeded()});
  }
  decisions_.ended.push_back({entry.id, {task, 1}, std::move(run), ended, std::move(told), again});
  changed(entry, now);
}

bool JobTable::pass_time(Time now) {
  bool due = false;
  while (!begins_.empty() && begins_.begin()->first <= now) {
    ActiveJob& entry = entries_.at(begins_.extract(begins_.begin()).value().second);
    entry.extras->begin.reset();
    refresh(entry, now);
    due = true;
  }
  while (!retries_.empty()) {
    const auto [time, job, task] = *retries_.begin();
    if (now < time && time <= now + longest_pause) {  // if it is further off, the clock was set back
      break;
    }
    ActiveJob& entry = entries_.at(job);
    end_back_off(entry, task);
    touch(entry, TaskSet({task, 1}));
    changed(entry, now);
    due = true;
  }
  return due;
}

// A list of work instead of recursion, because one failure can cancel a chain of any length.
void JobTable::settle(Time now) {
  for (const Watcher watcher : std::exchange(unchecked_, {})) {
    review(watcher, nullptr, now);
  }
  for (; !changes_.empty() && allowance_ > 0; --allowance_) {
    const TaskChange& change = changes_.front();
    ActiveJob& entry = entries_.at(change.job);
    if (!untold_) {
      --entry.unannounced;
      untold_ = dependents_.take_concerned(change);
      std::ranges::reverse(*untold_);
    }
    if (!untold_->empty()) {
      review(untold_->back(), &change, now);
      untold_->pop_back();
      continue;
    }
    untold_.reset();
    changes_.pop_front();
    if (!entry.waiting() && entry.running == 0 && entry.unannounced == 0) {
      finish(entry, now);
    }
  }
  for (const JobId id : std::exchange(misplaced_, {})) {
    if (ActiveJob* entry = find(id)) {
      backlog_.assign(*entry, shape_for(*entry, next_demand_of(*entry)));
      backlog_.set_ready(*entry, is_ready(*entry));
    }
  }
}

bool JobTable::is_settling(const ActiveJob& entry) const {
  return entry.unannounced > 0 || (untold_ && changes_.front().job == entry.id);
}

// To a restarted master, a job with nothing outstanding would look as if its dependents had been told of any failure.
void JobTable::report_progress(Unsaved& unsaved) {
  progress_.report(unsaved);
  if (changes_.empty()) {
    return;
  }
  std::unordered_map<JobId, Progress*> first_slices;
  for (Progress& slice : unsaved.progress) {
    first_slices.try_emplace(slice.job, &slice);
  }
  for (const TaskChange& change : changes_) {
    if (const auto slice = first_slices.find(change.job); change.ended && slice != first_slices.end()) {
      slice->second->untold.push_back({change.tasks, change.succeeded});
    }
  }
}

std::optional<Time> JobTable::next_begin() const {
  return sooner(begins_.empty() ? std::nullopt : std::optional(begins_.begin()->first),
                retries_.empty() ? std::nullopt : std::optional(std::get<Time>(*retries_.begin())));
}

ActiveJob* JobTable::find(JobId job) {
  const auto found = entries_.find(job);
  return found == entries_.end() ? nullptr : &found->second;
}

Obstacle JobTable::gate_of(const ActiveJob& entry) const {
  const Extras& extra = entry.extra();
  if (extra.begin) {
    return Obstacle::begin_time;
  }
  if (singletons_.ahead_of(entry)) {
    return Obstacle::dependency;
  }
  return extra.array_limit && entry.running >= *extra.array_limit ? Obstacle::array_limit : Obstacle::none;
}

bool JobTable::is_in_place(const ActiveJob& entry) {
  return !entry.extra().demand || next_demand_of(entry) == entry.group->shape->demand;
}

Shape& JobTable::shape_of(const ActiveJob& entry) const {
  return entry.extra().demand ? shape_for(entry, *entry.extra().demand) : *entry.group->shape;
}

Shape& JobTable::shape_for(const ActiveJob& entry, const Demand& demand) const {
  const Capabilities of_job = entry.extra().demand ? entry.extra().needs : entry.group->shape->eligibility.needs;
  const Capabilities needs = of_job | needed_by(JobRequest{.demand = demand});
  return shapes_.intern(demand, shapes_.rules().eligibility_of(entry.account->principal->user, needs, entry.id));
}

// The entry must not be ready.
void JobTable::apply_request(ActiveJob& entry, const Job& job, Principal& owner) {
  const JobRequest& request = job.request;
  entry.account = &usage_tracker_.account_for(owner, request.account);
  entry.priority = request.priority;
  entry.requeue = request.requeue;
  entry.is_allocation = request.launch.program == Program::allocation;
  entry.singleton = request.singleton;
  if (entry.extras || request.array || request.begin || request.retries > 0) {
    Extras& extras = entry.edit_extra();
    set_begin(entry, request.begin);
    if (extras.demand) {
      extras.demand = request.demand;
      extras.needs = needed_by(request);
    }
    extras.retries = request.retries;
    if (request.array) {
      extras.indices = request.array->indices;
      extras.array_limit = request.array->limit == 0U ? std::nullopt : request.array->limit;
    }
  }
  singletons_.add(entry);
  backlog_.assign(
      entry, shapes_.intern(request.demand, shapes_.rules().eligibility_of(owner.user, needed_by(request), job.id)));
}

void JobTable::set_dependencies(ActiveJob& entry, Dependencies dependencies) {
  if (dependencies.empty() && !entry.extra().may_block()) {
    return;
  }
  for (std::uint32_t index = 0; index < dependencies.size(); ++index) {
    unchecked_.push_back({entry.id, index});
  }
  entry.edit_extra().dependencies = std::move(dependencies);
  touch(entry, TaskSet(entry.tasks()));
}

void JobTable::move_tasks(ActiveJob& entry, const TaskSet& tasks, TaskSet* to) {
  Backlog::count_tasks(entry, -1);
  for (TaskSet* set : {&entry.pending, &entry.held}) {
    if (set == to) {
      *set |= tasks;
    } else {
      *set -= tasks;
    }
  }
  Backlog::count_tasks(entry, 1);
  touch(entry, tasks);
}

// For a task that has a rerun. After either of these, the caller touches it.
void JobTable::back_off(ActiveJob& entry, JobId task, Time until) {
  entry.extras->reruns.at(task).not_before = until;
  entry.extras->backing_off.insert(task);
  retries_.emplace(until, entry.id, task);
}

void JobTable::end_back_off(ActiveJob& entry, JobId task) {
  if (const auto until = std::exchange(entry.extras->reruns.at(task).not_before, std::nullopt)) {
    entry.extras->backing_off.erase(task);
    retries_.erase({*until, entry.id, task});
  }
}

// Every change to a task's state or to what holds it back comes here.
void JobTable::touch(ActiveJob& entry, const TaskSet& tasks) {
  if (!entry.extras) {
    return;
  }
  progress_.touch(entry, tasks);
  if (Extras& extras = *entry.extras; !extras.may_block()) {
    extras.unblocked = {};
  } else {
    extras.unblocked -= tasks;
    extras.unblocked |= unblocked(extras.dependencies, (entry.pending & tasks) - extras.backing_off);
  }
}

bool JobTable::is_ready(const ActiveJob& entry) const {
  // Where tasks differ, only the next one's demand is known to the matchmaker.
  const std::uint64_t most = entry.extra().demand ? 1 : UINT64_MAX;
  return std::min(entry.startable(entry.unblocked()), most) > entry.extra().deferred &&
         gate_of(entry) == Obstacle::none;
}

void JobTable::set_ready(ActiveJob& entry, bool ready) {
  if (!is_in_place(entry)) {
    misplaced_.push_back(entry.id);
    ready = false;
  }
  backlog_.set_ready(entry, ready);
}

void JobTable::set_begin(ActiveJob& entry, std::optional<Time> begin) {
  Extras& extras = entry.edit_extra();
  if (extras.begin) {
    begins_.erase({*extras.begin, entry.id});
  }
  extras.begin = std::max(begin, extras.delayed_until);
  if (extras.begin) {
    begins_.emplace(*extras.begin, entry.id);
  }
}

void JobTable::refresh(ActiveJob& entry, Time now) {
  const bool ready = is_ready(entry);
  if (ready && !entry.ready) {
    entry.ready_since = now;
    if (entry.extras) {
      entry.extras->oldest_since = never;
    }
  }
  set_ready(entry, ready);
}

void JobTable::changed(ActiveJob& entry, Time now) {
  refresh(entry, now);
  progress_.mark_unsaved(entry);
}

void JobTable::announce(ActiveJob& entry, TaskChange change) {
  ++entry.unannounced;
  changes_.push_back(std::move(change));
}

void JobTable::review(Watcher watcher, const TaskChange* change, Time now) {
  ActiveJob* entry = find(watcher.job);
  if (entry == nullptr || watcher.dependency >= entry->extra().dependencies.size()) {
    return;
  }
  const Effect effect = dependents_.review(*entry, watcher.dependency, change);
  Dependencies& dependencies = entry->extras->dependencies;
  while (!dependencies.empty() && dependencies.back().unmet.empty()) {
    dependencies.pop_back();
  }
  touch(*entry, effect.tasks);
  const bool is_delayed = effect.delay > Duration{};
  if (is_delayed) {
    entry->extras->delayed_until = std::max(entry->extras->delayed_until.value_or(now), now + effect.delay);
    set_begin(*entry, entry->extras->begin);
  }
  cancel(*entry, effect.impossible, {.ending = Ending::dependency, .detail = effect.reason}, now);
  // That one of many has been met need not be saved: after a restart, the awaited job's absence says so again.
  if (effect.must_save || is_delayed || dependencies.empty()) {
    changed(*entry, now);
  } else {
    refresh(*entry, now);
  }
}

void JobTable::finish(ActiveJob& entry, Time now) {
  Principal& owner = *entry.account->principal;
  const Resolution& resolution = shapes_.resolve(shape_of(entry));
  decisions_.finished.push_back({{entry.id, entry.tally(), resolution.queue, owner.user.name, entry.began(), now,
                                  resolution.time_limit, usage_tracker_.tree().project_of(entry.account->leaf)},
                                 entry.wants_mail});
  if (entry.extra().begin) {
    begins_.erase({*entry.extra().begin, entry.id});
  }
  dependents_.forget(entry.id);
  progress_.forget(entry);
  singletons_.remove(entry);
  refresh_next_of_name(entry, now);
  --owner.active_jobs;
  backlog_.remove(entry);
  entries_.erase(JobId{entry.id});
}

void JobTable::refresh_next_of_name(const ActiveJob& entry, Time now) {
  if (const auto next = singletons_.next_after(entry)) {
    refresh(entries_.at(*next), now);
  }
}

}  // namespace allot::scheduling
