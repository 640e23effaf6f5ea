#include "master/scheduler/scheduler.h"

#include <algorithm>

#include "common/model/try.h"
#include "master/scheduler/explain.h"
#include "master/scheduler/listings.h"
#include "master/scheduler/matchmaker.h"
#include "master/scheduler/overflow.h"
#include "master/scheduler/queue/regroup.h"

namespace allot {

using namespace scheduling;

struct Scheduler::Parts : Cluster {
  Parts(Site initial, Time start) : Cluster(std::move(initial)), now(start) {}

  Time now;
  bool unmatched = false;  // something has happened since the last match
  Time reconsider_at = never;

  // Every event begins with this.
  void happen(Time time) {
    pass_time(time);
    unmatched = true;
  }

  void pass_time(Time time) {
    const std::uint64_t service = inventory.service_version();
    if (time < now && !inventory.windows().empty()) {
      inventory.set_windows(inventory.windows());  // a job that would have run into one may fit again
    }
    inventory.pass_time(time);
    now = time;
    const bool begun = jobs.pass_time(now);
    unmatched = unmatched || begun || service != inventory.service_version() || now >= reconsider_at;
  }

  void regroup() {
    ledger.configure(site.fairshare, now);
    scheduling::regroup(jobs.entries(), shapes, backlog);
  }

  // And every event that touches jobs ends with this.
  void settle() {
    if (ledger.outdated()) {
      regroup();
    }
    jobs.settle(now);
  }

  Running& occupy(Entry& job, const Run& run, Placement placement) {
    const auto [slot, added] = runs.try_emplace(run.id.task);
    invariant(added, "a task has one run at a time");
    Running& running = slot->second;
    running = {run.id, &job, job.account, run.started, run.time_limit, run.queue, std::move(placement)};
    const Resources held = running.placement.total();
    running.rate = charge_rate(held, inventory.total(), site.fairshare);
    Load& load = job.account->person->loads[run.queue];
    ++load.runs;
    ++job.account->running;
    load.resources += held;
    inventory.take(running.placement);
    schedule_release(running);
    return running;
  }

  void vacate(const Running& running) {
    Load& load = running.account->person->loads[running.queue];
    --load.runs;
    --running.account->running;
    load.resources -= running.placement.total();
    backlog.lift_limits(*running.account->person);
    inventory.give(running.placement);
    shapes.note_freed(running.placement);
    cancel_release(running);
  }

  void schedule_release(Running& running) {
    running.release = timeline.add(running.placement, running.deadline());
    planner.note_taken(running.placement, running.deadline());
  }

  void cancel_release(const Running& running) {
    timeline.remove(running.placement, running.release);
    planner.note_given(running.placement, running.deadline());
  }

  void carry_out(Start start) {
    Entry& job = *start.job;
    planner.forget(job.id);
    const Run& run = decisions.started.emplace_back(Run{.id = jobs.start_next(job, now),
                                                        .job = job.id,
                                                        .started = now,
                                                        .time_limit = start.route->need.time_limit,
                                                        .queue = start.route->queue->name,
                                                        .placement = start.placement.allotments});
    ledger.begin_charging(*job.account, occupy(job, run, std::move(start.placement)).rate, now, now);
  }

  Running* find_run(RunId id) {
    const auto found = runs.find(id.task);
    return found != runs.end() && found->second.id == id ? &found->second : nullptr;
  }

  // Applies `change` to an active job's waiting tasks.
  std::uint64_t change_tasks(JobId id, Time time, const std::function<std::uint64_t(Entry&)>& change) {
    happen(time);
    Entry* job = jobs.find(id);
    const std::uint64_t count = job == nullptr ? 0 : change(*job);
    settle();
    return count;
  }
};

Scheduler::Scheduler(Site site, Time now) : parts_(std::make_unique<Parts>(std::move(site), now)) {}
Scheduler::Scheduler(Scheduler&& other) noexcept = default;
Scheduler& Scheduler::operator=(Scheduler&& other) noexcept = default;
Scheduler::~Scheduler() = default;

void Scheduler::restore(const UsageRecord& usage) { parts_->ledger.restore(usage, parts_->now); }

// Dependencies are not looked at until the next event, when the jobs that they name are back too.
void Scheduler::restore(const Job& job, std::span<const Progress> slices, std::span<const Run> runs) {
  Entry& entry = parts_->jobs.restore(job, slices, runs);
  for (const Run& run : runs) {
    const Running& running = parts_->occupy(entry, run, parts_->inventory.placement_of(run));
    parts_->ledger.begin_charging(*entry.account, running.rate, run.started, parts_->now);
  }
  parts_->happen(parts_->now);
}

void Scheduler::configure(Site site, Time now) {
  parts_->happen(now);
  const Site before = std::exchange(parts_->site, std::move(site));
  const std::vector<RolloutGroup> rollouts = parts_->inventory.rollouts();
  parts_->inventory.configure(parts_->site);
  parts_->backlog.lift_all_limits();
  // This visits every job, so it is done only if their leaves or standing may have changed.
  if (before.fairshare != parts_->site.fairshare || before.queues != parts_->site.queues ||
      !std::ranges::equal(rollouts, parts_->inventory.rollouts(), {}, &RolloutGroup::rollout, &RolloutGroup::rollout)) {
    parts_->regroup();
  }
}

void Scheduler::update_node(const NodeOffer& node, Time now) {
  Inventory& inventory = parts_->inventory;
  parts_->pass_time(now);
  const auto before =
      std::tuple(inventory.private_nodes().size(), inventory.traits_version(), inventory.service_version());
  inventory.update(node);
  if (inventory.private_nodes().size() != std::get<0>(before)) {
    parts_->regroup();
  }
  if (inventory.traits_version() != std::get<1>(before)) {
    parts_->backlog.lift_all_limits();
  }
  parts_->unmatched = parts_->unmatched || inventory.service_version() != std::get<2>(before);
}

void Scheduler::remove_node(const std::string& name, Time now) {
  parts_->happen(now);
  parts_->inventory.remove(name);
  parts_->backlog.lift_all_limits();
}

void Scheduler::set_windows(std::vector<Window> windows, Time now) {
  parts_->inventory.set_windows(std::move(windows));
  parts_->happen(now);
}

Result<Admission> Scheduler::admit(const JobRequest& request, const User& owner) const {
  ShapeTable& shapes = parts_->shapes;
  const Resolution& resolution =
      shapes.resolve(shapes.intern(request.demand, shapes.rules().standing_of(owner, std::nullopt)));
  if (resolution.refusal) {
    return fail(*resolution.refusal);
  }
  Admission admission{resolution.queue, resolution.warnings};
  if (auto warning = TRY(parts_->ledger.tree().check_account(owner, request.account))) {
    admission.warnings.push_back(*std::move(warning));
  }
  return admission;
}

void Scheduler::submit(const Job& job, std::span<const Precedent> precedents, Time now) {
  parts_->jobs.submit(job, precedents, now);
  parts_->happen(now);
  parts_->settle();
}

void Scheduler::edit(const Job& job, std::span<const Precedent> precedents, Time now) {
  parts_->change_tasks(job.id, now, [&](Entry& entry) {
    parts_->planner.forget(job.id);
    parts_->jobs.edit(entry, job, precedents, now);
    return 0;
  });
}

std::uint64_t Scheduler::hold(JobId job, const TaskSet& tasks, Time now) {
  return parts_->change_tasks(job, now, [&](Entry& entry) { return parts_->jobs.hold(entry, tasks, now); });
}

std::uint64_t Scheduler::release(JobId job, const TaskSet& tasks, Time now) {
  return parts_->change_tasks(job, now, [&](Entry& entry) { return parts_->jobs.release(entry, tasks, now); });
}

std::uint64_t Scheduler::cancel(JobId job, const TaskSet& tasks, const Outcome& outcome, Time now) {
  return parts_->change_tasks(job, now, [&](Entry& entry) { return parts_->jobs.cancel(entry, tasks, outcome, now); });
}

void Scheduler::end(RunId run, const Outcome& outcome, Time ended, Time now) {
  Running* running = parts_->find_run(run);
  if (running == nullptr) {
    return;
  }
  parts_->happen(now);
  parts_->vacate(*running);
  parts_->ledger.stop_charging(*running->account, running->rate, running->started, ended, now);
  Entry& job = *running->job;
  parts_->jobs.end(job,
                   {run, job.id, running->started, running->time_limit, std::move(running->queue),
                    std::move(running->placement.allotments)},
                   outcome, ended, now);
  parts_->runs.erase(run.task);
  parts_->settle();
}

bool Scheduler::adopt(const Run& run, Time now) {
  const JobId task = run.id.task;
  Entry* job = parts_->jobs.find(run.job);
  if (job == nullptr || !(job->pending.contains(task) || job->held.contains(task))) {
    return false;
  }
  const auto rerun = job->extra().reruns.find(task);
  Placement placement = parts_->inventory.placement_of(run);
  if (rerun == job->extra().reruns.end() || rerun->second.next_attempt != next(run.id.attempt) ||
      !parts_->inventory.has_room_for(placement)) {
    return false;
  }
  parts_->happen(now);
  const Time charged_until = rerun->second.charged_until.value_or(run.started);
  parts_->jobs.start(*job, task, now);
  const double rate = parts_->occupy(*job, run, std::move(placement)).rate;
  parts_->ledger.resume_charging(*job->account, rate, run.started, charged_until, now);
  parts_->settle();
  return true;
}

void Scheduler::set_time_limit(RunId run, std::optional<Duration> limit, Time now) {
  if (Running* running = parts_->find_run(run)) {
    parts_->happen(now);
    parts_->cancel_release(*running);
    running->time_limit = limit;
    parts_->schedule_release(*running);
  }
}

void Scheduler::revive(const Job& job, const Tally& tally, JobId task, State ended_as, Attempt next_attempt, Time now) {
  Entry* entry = parts_->jobs.find(job.id);
  if (entry == nullptr) {
    const Progress over{
        .job = job.id, .completed = tally.completed, .failed = tally.failed, .cancelled = tally.cancelled};
    entry = &parts_->jobs.restore(job, {&over, 1}, {});
    std::erase_if(parts_->decisions.finished, [&](const JobFinished& finished) { return finished.job == job.id; });
  }
  parts_->jobs.revive(*entry, task, ended_as, next_attempt, now);
  parts_->happen(now);
  parts_->settle();
}

void Scheduler::match(Time now, std::size_t most_starts) {
  Parts& parts = *parts_;
  parts.pass_time(now);
  if (!std::exchange(parts.unmatched, false)) {
    return;
  }
  // A start may meet another job's dependency.
  do {
    parts.settle();
    Matchmaker matchmaker(parts, parts.planner, now);
    for (; most_starts > 0; --most_starts) {
      auto start = matchmaker.next();
      if (!start) {
        break;
      }
      parts.carry_out(*std::move(start));
    }
    parts.reconsider_at = most_starts == 0 ? now : matchmaker.reconsider_at();
  } while (!parts.jobs.settled());
}

std::optional<Time> Scheduler::wake_at() const {
  Time wake = std::min(parts_->reconsider_at, parts_->jobs.next_begin().value_or(never));
  if (!parts_->backlog.waiting_leaves().empty()) {
    for (const Window& window : parts_->inventory.windows()) {
      wake = std::min(wake, window.end);
    }
  }
  return wake == never ? std::nullopt : std::optional(wake);
}

Decisions Scheduler::take_decisions() { return std::exchange(parts_->decisions, {}); }

Unsaved Scheduler::take_unsaved() {
  Unsaved unsaved{.usage = parts_->ledger.take_changes()};
  parts_->jobs.report_progress(unsaved);
  return unsaved;
}

const Site& Scheduler::site() const { return parts_->site; }

std::uint64_t Scheduler::active_jobs_of(Uid user) const { return parts_->jobs.active_jobs_of(user); }

std::optional<Tally> Scheduler::tally(JobId job) const {
  const Entry* entry = parts_->jobs.find(job);
  return entry == nullptr ? std::nullopt : std::optional(entry->tally());
}

std::string Scheduler::project_of(JobId job) const {
  const Entry* entry = parts_->jobs.find(job);
  const ShareTree& tree = parts_->ledger.tree();
  return entry == nullptr ? "" : tree[tree[entry->account->leaf].parent].name;
}

TaskSet Scheduler::waiting_tasks(JobId job) const {
  const Entry* entry = parts_->jobs.find(job);
  return entry == nullptr ? TaskSet{} : entry->pending | entry->held;
}

TaskSet Scheduler::waiting_among(JobId job, const TaskSet& tasks) const {
  const Entry* entry = parts_->jobs.find(job);
  return entry == nullptr ? TaskSet{} : entry->waiting_among(tasks);
}

bool Scheduler::any_waiting(JobId job, const TaskSet& tasks) const {
  const Entry* entry = parts_->jobs.find(job);
  return entry != nullptr && (entry->pending.intersects(tasks) || entry->held.intersects(tasks));
}

JobView Scheduler::view(JobId job, Time now) const {
  const Entry* entry = parts_->jobs.find(job);
  invariant(entry != nullptr, "only an active job is viewed");
  const Resolution& resolution = parts_->shapes.resolve(*entry->lane->shape);
  JobView view{.queue = resolution.queue,
               .time_limit = resolution.time_limit,
               .tally = entry->tally(),
               .first_started = entry->began(),
               .tasks = waiting_views(*parts_, *entry, now)};
  if (const auto run = parts_->runs.find(job); run != parts_->runs.end() && entry->task_count == 1) {
    view.queue = run->second.queue;
    view.time_limit = run->second.time_limit;
  }
  return view;
}

Explanation Scheduler::explain(JobId job, JobId waiting_task, Time now) const {
  Entry* entry = parts_->jobs.find(job);
  invariant(entry != nullptr, "only an active job is explained");
  return scheduling::explain(*parts_, *entry, waiting_task, now);
}

std::vector<NodeView> Scheduler::nodes(Time now) const { return list_nodes(*parts_, now); }

std::vector<Workload> Scheduler::workloads() const { return list_workloads(*parts_); }

std::vector<std::string> Scheduler::wanted_workers(Time now) const {
  std::vector<std::string> names;
  for (const NodeIndex node : scheduling::wanted_workers(*parts_, now)) {
    names.push_back(parts_->inventory[node].name);
  }
  return names;
}

Counts Scheduler::free_counted() const { return parts_->inventory.shared_free().counted; }

std::vector<ShareView> Scheduler::shares(Time now) const { return list_shares(*parts_, now); }

std::vector<ShareView> Scheduler::forecast(const Site& site, Time now) const {
  return forecast_under(*parts_, site, now);
}

std::vector<Stranded> Scheduler::stranded_under(const Site& site) const { return list_stranded(*parts_, site); }

}  // namespace allot
