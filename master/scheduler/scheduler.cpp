#include "master/scheduler/scheduler.h"

#include <algorithm>

#include "common/model/try.h"
#include "common/text/units.h"
#include "master/scheduler/explain.h"
#include "master/scheduler/listings.h"
#include "master/scheduler/plan/claims.h"
#include "master/scheduler/plan/extension.h"
#include "master/scheduler/plan/provisioning.h"
#include "master/scheduler/plan/windows.h"

namespace allot {
namespace {

scheduling::Shape& shape_of_request(scheduling::ShapeTable& shapes, const JobRequest& request, const User& owner) {
  return shapes.intern(request.demand, shapes.rules().eligibility_of(owner, needed_by(request), std::nullopt));
}

}  // namespace

using namespace scheduling;

struct Scheduler::Parts : SchedulerState {
  Parts(Site initial, Time start) : SchedulerState(std::move(initial)), now(start) {
    reconnecting_until = start + std::chrono::seconds{10};
    inventory.pass_time(start);
  }

  Time now;
  bool unmatched = false;  // something has happened since the last match
  Time reconsider_at = never;
  NodeSet cards_taken_on;  // in this round

  // Every event begins with this.
  void begin_event(Time time) {
    pass_time(time);
    unmatched = true;
  }

  void pass_time(Time time) {
    const std::uint64_t service = inventory.service_version();
    if (time < now && !inventory.windows().empty()) {
      inventory.set_windows(inventory.windows());  // a job that would have run into one may fit again
    }
    inventory.pass_time(time);
    if (service != inventory.service_version()) {
      count_use_of_booked_nodes(*this);
    }
    now = time;
    if (reconnecting_until && now >= *reconnecting_until) {
      reconnecting_until.reset();
      shapes.end_reconnecting();
      unmatched = true;
    }
    const bool begun = jobs.pass_time(now);
    unmatched = unmatched || begun || service != inventory.service_version() || now >= reconsider_at;
  }

  void regroup() {
    usage_tracker.configure(site.fairshare, now);
    backlog.regroup(jobs.entries());
    count_use_of_booked_nodes(*this);  // a user may have joined a group that has booked
  }

  // And every event that touches jobs ends with this.
  void settle() {
    if (usage_tracker.outdated()) {
      regroup();
    }
    jobs.settle(now);
  }

  void carry_out(Start start) {
    suspend_victims(*this, start);
    if (!start.victims.empty()) {
      defer_start(*this, std::move(start), now);
      return;
    }
    for (std::size_t at = 0; at < start.placement.nodes.size(); ++at) {
      if (!start.placement.allotments[at].cards.empty()) {
        cards_taken_on.insert(start.placement.nodes[at]);
      }
    }
    const std::string& tier = start.route->tier->name;
    ActiveJob& job = *start.job;
    planner.forget(job.id);
    const Demand* own = job.own_demand_of(job.unblocked().front());
    const Run& run = decisions.started.emplace_back(Run{.id = jobs.start_next(job, now),
                                                        .job = job.id,
                                                        .started = now,
                                                        .time_limit = start.route->need.time_limit,
                                                        .queue = start.route->queue->name,
                                                        .placement = start.placement.allotments,
                                                        .tier = tier == normal_tier ? "" : tier,
                                                        .demand = own == nullptr ? std::nullopt : std::optional{*own}});
    usage_tracker.begin_charging(*job.account, add_claim(*this, job, run, std::move(start.placement)).rate, now, now);
  }

  void resume(ActiveJob& job, const Run& run, Placement placement, Time charged_until) {
    jobs.start(job, run.id.task, now);
    decisions.adopted.push_back(job.id);
    const double rate = add_claim(*this, job, run, std::move(placement)).rate;
    usage_tracker.resume_charging(*job.account, rate, run.started, charged_until, now);
    settle();
  }

  Claim* claim_of(RunId run) {
    const auto found = claims.find(run.task);
    return found != claims.end() && found->second.run == run ? &found->second : nullptr;
  }

  // Applies `change` to an active job's waiting tasks.
  std::uint64_t change_tasks(JobId id, Time time, const std::function<std::uint64_t(ActiveJob&)>& change) {
    begin_event(time);
    ActiveJob* job = jobs.find(id);
    const std::uint64_t count = job == nullptr ? 0 : change(*job);
    settle();
    return count;
  }
};

Scheduler::Scheduler(Site site, Time now) : parts_(std::make_unique<Parts>(std::move(site), now)) {}
Scheduler::Scheduler(Scheduler&& other) noexcept = default;
Scheduler& Scheduler::operator=(Scheduler&& other) noexcept = default;
Scheduler::~Scheduler() = default;

void Scheduler::restore(const UsageRecord& usage) { parts_->usage_tracker.restore(usage, parts_->now); }

// Dependencies are not looked at until the next event, when the jobs that they name are back too.
void Scheduler::restore(const Job& job, std::span<const Progress> slices, std::span<const Run> runs) {
  ActiveJob& entry = parts_->jobs.restore(job, slices, static_cast<std::uint32_t>(runs.size()));
  for (const Run& run : runs) {
    const double rate = add_claim(*parts_, entry, run, parts_->inventory.placement_of(run)).rate;
    parts_->usage_tracker.begin_charging(*entry.account, rate, run.started, parts_->now);
  }
  parts_->begin_event(parts_->now);
}

void Scheduler::configure(Site site, Time now) {
  parts_->begin_event(now);
  const Site before = std::exchange(parts_->site, std::move(site));
  const std::vector<RolloutGroup> rollouts = parts_->inventory.rollouts();
  const std::vector<OwnedNodes> owned = parts_->inventory.owned();
  parts_->inventory.configure(parts_->site);
  parts_->shapes.rank_again();
  find_yielding_claims(*parts_);
  parts_->backlog.lift_all_limits();
  // This visits every job, so it is done only if their leaves or eligibility may have changed.
  if (before.fairshare != parts_->site.fairshare || before.queues != parts_->site.queues ||
      before.limits != parts_->site.limits ||
      !std::ranges::equal(owned, parts_->inventory.owned(), {}, &OwnedNodes::owners, &OwnedNodes::owners) ||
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
  parts_->begin_event(now);
  parts_->inventory.remove(name);
  parts_->backlog.lift_all_limits();
}

void Scheduler::set_windows(std::vector<Window> windows, Time now) {
  const std::uint64_t traits = parts_->inventory.traits_version();
  parts_->inventory.set_windows(std::move(windows));
  parts_->begin_event(now);
  count_use_of_booked_nodes(*parts_);
  if (parts_->inventory.traits_version() != traits) {
    parts_->regroup();
  }
}

Result<Window> Scheduler::place_booking(Window booking) const {
  return scheduling::place_booking(*parts_, std::move(booking));
}

std::vector<JobId> Scheduler::runs_in_the_way(const Window& window) const {
  return scheduling::runs_in_the_way(*parts_, window);
}

Result<Admission> Scheduler::admit(const JobRequest& request, const User& owner) const {
  ShapeTable& shapes = parts_->shapes;
  Shape& shape = shape_of_request(shapes, request, owner);
  if (!shapes.is_resolved(shape)) {
    TRY(shapes.rules().check_effort(request.demand));
  }
  const Resolution& resolution = shapes.resolve(shape);
  if (resolution.refusal) {
    return fail(*resolution.refusal);
  }
  Admission admission{resolution.queue, resolution.warnings};
  if (auto warning = TRY(parts_->usage_tracker.tree().check_account(owner, request.account))) {
    admission.warnings.push_back(*std::move(warning));
  }
  return admission;
}

std::optional<Time> Scheduler::earliest_start(const JobRequest& request, const User& owner, Time now) const {
  ShapeTable& shapes = parts_->shapes;
  Shape& shape = shape_of_request(shapes, request, owner);
  const std::vector<Route>& routes = shapes.resolve(shape).routes;
  if (routes.empty() || request.hold || !request.dependencies.empty()) {
    return std::nullopt;
  }
  const auto found = parts_->timeline.earliest(routes.front().need, parts_->inventory.available_or_asleep(), now).found;
  return found ? std::max(found->start, request.begin) : std::nullopt;
}

void Scheduler::submit(const Job& job, std::span<const DependencyStatus> statuses, Time now) {
  parts_->jobs.submit(job, statuses, now);
  parts_->begin_event(now);
  parts_->settle();
}

void Scheduler::edit(const Job& job, std::optional<std::span<const DependencyStatus>> statuses, Time now) {
  parts_->change_tasks(job.id, now, [&](ActiveJob& entry) {
    parts_->planner.forget(job.id);
    parts_->jobs.edit(entry, job, statuses, now);
    return 0;
  });
}

std::map<JobId, Demand> Scheduler::own_demands(JobId job, const TaskSet& tasks) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  return entry == nullptr ? std::map<JobId, Demand>{} : entry->own_demands_among(entry->waiting_among(tasks));
}

void Scheduler::set_own_demand(JobId job, JobId task, Demand demand, Time now) {
  parts_->change_tasks(job, now, [&](ActiveJob& entry) {
    parts_->planner.forget(job);
    parts_->jobs.set_own_demand(entry, task, std::move(demand), now);
    return 0;
  });
}

void Scheduler::end_delay(JobId job, Time now) {
  parts_->change_tasks(job, now, [](ActiveJob& entry) {
    entry.edit_extra().delayed_until.reset();
    return 0;
  });
}

void Scheduler::rename(const Job& job, Time now) {
  parts_->change_tasks(job.id, now, [&](ActiveJob& entry) {
    parts_->jobs.rename(entry, job, now);
    return 0;
  });
}

std::uint64_t Scheduler::hold(JobId job, const TaskSet& tasks, Time now) {
  return parts_->change_tasks(job, now, [&](ActiveJob& entry) { return parts_->jobs.hold(entry, tasks, now); });
}

std::uint64_t Scheduler::release(JobId job, const TaskSet& tasks, Time now) {
  return parts_->change_tasks(job, now, [&](ActiveJob& entry) { return parts_->jobs.release(entry, tasks, now); });
}

Affected Scheduler::cancel(JobId job, const TaskSet& tasks, const Outcome& outcome, Time now) {
  const auto cancel_waiting = [&](ActiveJob& entry) { return parts_->jobs.cancel(entry, tasks, outcome, now); };
  return {.waiting = parts_->change_tasks(job, now, cancel_waiting), .running = stop(tasks, outcome)};
}

std::uint64_t Scheduler::stop(const TaskSet& tasks, const Outcome& outcome) {
  std::vector<StopOrder>& stops = parts_->decisions.stops;
  const std::size_t before = stops.size();
  for (const TaskRange& range : tasks) {
    for (auto at = parts_->claims.lower_bound(range.first); at != parts_->claims.end() && at->first < range.end();
         ++at) {
      stops.push_back({at->second.run, outcome});
      at->second.is_stopping = true;
      if (outcome.ending == Ending::preempted) {
        note_yielding(*parts_, at->second);
      }
    }
  }
  return stops.size() - before;
}

void Scheduler::stop_runs_in(const Window& window, const Outcome& outcome) {
  for (const JobId task : runs_in_the_way(window)) {
    Claim& claim = parts_->claims.at(task);
    Outcome order = outcome;
    if (window.is_booking() && parts_->inventory.all_support(claim.placement.nodes, Capability::tiers)) {
      order.ending = Ending::preempted;
      order.grace = grace_of(parts_->site, claim);
      note_yielding(*parts_, claim);
    }
    parts_->decisions.stops.push_back({claim.run, std::move(order)});
  }
}

void Scheduler::end(Run run, const Outcome& outcome, Time ended, Time now) {
  Claim* claim = parts_->claim_of(run.id);
  if (claim == nullptr) {
    return;
  }
  parts_->begin_event(now);
  ActiveJob& job = *claim->job;
  parts_->usage_tracker.stop_charging(*claim->account, claim->rate, claim->since, ended, now);
  // Only a run that went its own way tells how long such runs take.
  if (!outcome.interrupted() && outcome.final_state() != State::cancelled && !job.extra().demand) {
    parts_->backlog.note_run_time(*job.group, ended - claim->since - run.suspended_for);
  }
  remove_claim(*parts_, *claim);
  parts_->jobs.end(job, std::move(run), outcome, ended, now);
  parts_->settle();
}

bool Scheduler::adopt(const Run& run, Time now) {
  const JobId task = run.id.task;
  ActiveJob* job = parts_->jobs.find(run.job);
  if (job == nullptr || !(job->pending.contains(task) || job->held.contains(task))) {
    return false;
  }
  const auto rerun = job->extra().reruns.find(task);
  Placement placement = parts_->inventory.placement_of(run);
  if (rerun == job->extra().reruns.end() || rerun->second.next_attempt != next(run.id.attempt) ||
      !parts_->inventory.can_hold(placement)) {
    return false;
  }
  parts_->begin_event(now);
  parts_->resume(*job, run, std::move(placement), rerun->second.charged_until.value_or(run.started));
  return true;
}

void Scheduler::reopen(const Job& job, const Tally& tally, const Ended& given_up, Time now) {
  const Run& run = *given_up.run;
  revive(job, tally, given_up, now);
  parts_->resume(*parts_->jobs.find(job.id), run, parts_->inventory.placement_of(run), given_up.time);
}

void Scheduler::update_run(const Run& run, Time now) {
  if (Claim* claim = parts_->claim_of(run.id)) {
    parts_->begin_event(now);
    update_claim(*parts_, *claim, run);
  }
}

Result<> Scheduler::check_extension(const Run& run, Duration extension, Time now) const {
  const Claim* claim = parts_->claim_of(run.id);
  invariant(claim != nullptr, "only a run that is under way is extended");
  if (!run.time_limit) {
    return fail("it has no time limit");
  }
  std::vector<std::string> queues = transformed(claim->job->group->shape->demand.parts, &Part::queue);
  queues.push_back(run.queue);
  for (const std::string& name : queues) {
    if (const SiteQueue* queue = site().queue(name);
        queue != nullptr && queue->max_time && *run.time_limit + extension > *queue->max_time) {
      return fail("it has {}, and queue {} allows {}", format_duration(*run.time_limit), name,
                  format_duration(*queue->max_time));
    }
  }
  const Time old_end = now + *run.time_limit - run.run_time(now);
  return check_delays_nobody(*parts_, *claim, old_end, old_end + extension, now);
}

void Scheduler::revive(const Job& job, const Tally& tally, const Ended& ended, Time now) {
  ActiveJob* entry = parts_->jobs.find(job.id);
  if (entry == nullptr) {
    const Progress over{
        .job = job.id, .completed = tally.completed, .failed = tally.failed, .cancelled = tally.cancelled};
    entry = &parts_->jobs.restore(job, {&over, 1}, 0);
    std::erase_if(parts_->decisions.finished, [&](const JobFinished& finished) { return finished.job == job.id; });
  }
  const Run& run = *ended.run;
  entry->first_started = std::min(entry->first_started, run.started);
  parts_->jobs.revive(*entry, run.id.task, ended.outcome.final_state(), next(run.id.attempt), now);
  parts_->begin_event(now);
  parts_->settle();
}

void Scheduler::match(Time now, const std::function<bool(JobId)>& has_room_after) {
  Parts& parts = *parts_;
  parts.pass_time(now);
  if (!std::exchange(parts.unmatched, false)) {
    return;
  }
  bool has_room = true;
  bool leaves_more = false;
  // A start may meet another job's dependency, or leave less to be kept for free cards.
  do {
    parts.settle();
    if (!parts.deferred.empty()) {
      resume_deferred_starts(parts, now, [&](Start start) { parts.carry_out(std::move(start)); });
      parts.settle();
    }
    Matchmaker matchmaker(parts, parts.planner, now);
    while (has_room) {
      auto start = matchmaker.next();
      if (!start) {
        break;
      }
      const JobId job = start->job->id;
      parts.carry_out(*std::move(start));
      has_room = !has_room_after || has_room_after(job);
    }
    parts.reconsider_at = has_room ? matchmaker.reconsider_at() : now;
    leaves_more =
        !parts.cards_taken_on.empty() && parts.shapes.note_cards_taken(std::exchange(parts.cards_taken_on, {}));
  } while (leaves_more || (!parts.jobs.settled() && parts.jobs.has_allowance()));
  if (!parts.lending.empty()) {
    continue_lending_runs(parts);
  }
  parts.unmatched = !parts.jobs.settled();
}

std::size_t Scheduler::allow_settling(std::size_t steps) { return parts_->jobs.exchange_allowance(steps); }

bool Scheduler::is_settling(JobId job) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  return entry != nullptr && parts_->jobs.is_settling(*entry);
}

std::optional<Time> Scheduler::wake_at() const {
  Time wake =
      std::min(parts_->unmatched ? parts_->now : parts_->reconsider_at, parts_->jobs.next_begin().value_or(never));
  if (!parts_->backlog.waiting_leaves().empty()) {
    if (!parts_->yielding.empty() || parts_->shapes.any_meets_cards()) {
      wake = std::min(wake, parts_->reconnecting_until.value_or(never));
    }
    for (const Window& window : parts_->inventory.windows()) {
      wake = std::min(wake, window.is_booking() && window.start > parts_->now ? window.start : window.end);
    }
  }
  return wake == never ? std::nullopt : std::optional(wake);
}

Decisions Scheduler::take_decisions() { return std::exchange(parts_->decisions, {}); }

Unsaved Scheduler::take_unsaved() {
  Unsaved unsaved;
  parts_->usage_tracker.report(unsaved);
  parts_->jobs.report_progress(unsaved);
  parts_->shapes.drop_unused_large();
  return unsaved;
}

const Site& Scheduler::site() const { return parts_->site; }

const User* Scheduler::last_seen(Uid uid) const { return parts_->usage_tracker.last_seen(uid); }

std::uint64_t Scheduler::active_jobs_of(Uid user) const { return parts_->usage_tracker.active_jobs_of(user); }

bool Scheduler::is_active(JobId job) const { return parts_->jobs.entries().contains(job); }

bool Scheduler::wants_mail(JobId job) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  return entry != nullptr && entry->wants_mail;
}

std::optional<TaskRange> Scheduler::job_with_task(JobId task) const {
  const ActiveJobs& jobs = parts_->jobs.entries();
  const auto after = jobs.upper_bound(task);
  if (after == jobs.begin() || !std::prev(after)->second.tasks().contains(task)) {
    return std::nullopt;
  }
  return std::prev(after)->second.tasks();
}

void Scheduler::each_active_job(JobId from, const std::function<bool(JobId, const std::string&)>& visit) const {
  const ActiveJobs& jobs = parts_->jobs.entries();
  for (auto at = jobs.lower_bound(from);
       at != jobs.end() && visit(at->first, at->second.account->principal->user.name);) {
    ++at;
  }
}

const std::string& Scheduler::user_of(JobId active_job) const {
  return parts_->jobs.entries().at(active_job).account->principal->user.name;
}

std::optional<Tally> Scheduler::tally(JobId job) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  return entry == nullptr ? std::nullopt : std::optional(entry->tally());
}

std::string Scheduler::project_of(JobId job) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  return entry == nullptr ? "" : parts_->usage_tracker.tree().project_of(entry->account->leaf);
}

TaskSet Scheduler::waiting_among(JobId job, const TaskSet& tasks) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  return entry == nullptr ? TaskSet{} : entry->waiting_among(tasks);
}

bool Scheduler::any_waiting(JobId job, const TaskSet& tasks) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  return entry != nullptr && (entry->pending.intersects(tasks) || entry->held.intersects(tasks));
}

JobId Scheduler::cut_waiting_after(JobId job, JobId from, std::size_t ranges) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  return entry == nullptr ? past_every_task
                          : std::min({entry->pending.cut_after(from, ranges), entry->held.cut_after(from, ranges),
                                      entry->unblocked().cut_after(from, ranges)});
}

std::optional<JobId> Scheduler::first_waiting(JobId job, const TaskSet& tasks) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  for (const auto* range = tasks.begin(); entry != nullptr && range != tasks.end(); ++range) {
    const JobId first = std::min(entry->pending.first_from(range->first), entry->held.first_from(range->first));
    if (range->contains(first)) {
      return first;
    }
  }
  return std::nullopt;
}

JobView Scheduler::view(JobId job, const TaskSet& tasks, Time now) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  invariant(entry != nullptr, "only an active job is viewed");
  const Resolution& resolution = parts_->shapes.resolve(parts_->jobs.shape_of(*entry));
  const SiteTier* tier =
      parts_->shapes.rules().tier_of(entry->extra().demand ? *entry->extra().demand : entry->group->shape->demand);
  return {.queue = resolution.queue,
          .time_limit = resolution.time_limit,
          .tally = entry->tally(),
          .first_started = entry->began(),
          .tasks = waiting_views(*parts_, *entry, tasks, now),
          .tier = tier == nullptr ? "" : tier->name};
}

std::optional<WaitingJob> Scheduler::waiting_job(JobId job, Time now) const {
  const ActiveJob* entry = parts_->jobs.find(job);
  return entry == nullptr ? std::nullopt : scheduling::waiting_job(*parts_, *entry, now);
}

Explanation Scheduler::explain(JobId job, JobId waiting_task, Time now) const {
  ActiveJob* entry = parts_->jobs.find(job);
  invariant(entry != nullptr, "only an active job is explained");
  return scheduling::explain(*parts_, *entry, waiting_task, now);
}

std::vector<NodeView> Scheduler::nodes(Time now) const { return list_nodes(*parts_, now); }

std::size_t Scheduler::rows_in_node_list() const { return parts_->inventory.size() + parts_->allotments; }

std::vector<Workload> Scheduler::workloads() const { return list_workloads(*parts_); }

std::vector<TierLoad> Scheduler::tier_loads() const { return list_tier_loads(*parts_); }

std::vector<std::string> Scheduler::wanted_nodes(Time now) const {
  return parts_->inventory.names(scheduling::wanted_nodes(*parts_, now));
}

std::vector<std::string> Scheduler::nodes_matching(const Selector& selector) const {
  return parts_->inventory.names(parts_->inventory.matching(selector));
}

Counts Scheduler::free_counted() const { return free_without_deferred(*parts_).shared.counted; }

std::vector<ShareView> Scheduler::shares(Time now) const { return list_shares(*parts_, now); }

std::vector<ShareView> Scheduler::forecast(const Site& site, Time now) const {
  return forecast_under(*parts_, site, now);
}

StrandedJobs Scheduler::stranded_under(const Site& site) const { return list_stranded(*parts_, site); }

}  // namespace allot
