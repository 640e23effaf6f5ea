#include "master/core/runs/run_table.h"

#include <algorithm>

#include "common/model/limits.h"
#include "common/model/transfer.h"
#include "common/text/strings.h"

namespace allot {
namespace {

// Adds what the script did to an outcome that was settled before its node reported.
void add_script_result(Outcome& settled, const Outcome& script) {
  // Work that was done before the order to stop arrived is not thrown away, unless the user wants it done again.
  // A job that yields may save its state and exit with 0.
  if (script.succeeded() && settled.ending != Ending::requeued && settled.ending != Ending::preempted) {
    settled = script;
  } else if (script.ending == Ending::out_of_memory && settled.ending == Ending::exited) {
    settled = script.with_status_of(settled);  // an allocation's client cannot tell
  } else if (!settled.exit_code && !settled.signal) {
    settled.exit_code = script.exit_code;
    settled.signal = script.signal;
  }
  // Only the first node can say that the script never ran.
  if (settled.interrupted() && script.never_began()) {
    settled.ending = Ending::node_fault;
  } else if (settled.never_began()) {
    settled.ending = Ending::node_lost;
  }
}

// The node's clock may be wrong, but how long the run took is not.
Time end_time_of(const Run& run, const link::RunEnded& report, Time now) {
  return std::max(report.time, run.started + std::min(std::max(report.ran_for, Duration{}), now - run.started));
}

}  // namespace

bool LiveRun::has_reported(const std::string& node) const {
  return std::ranges::find(stored.reported, node) != stored.reported.end();
}

Consumption LiveRun::used() const {
  Consumption total = stored.used;
  for (const auto& [node, sample] : sampled) {
    total += sample;
  }
  return total;
}

std::optional<Duration> LiveRun::enforced_limit() const {
  return stored.time_limit_changed ? stored.longest_limit : run().time_limit;
}

std::optional<Time> LiveRun::unreachable_since(const std::string& node) const {
  const auto part = std::ranges::find(stored.unreachable, node, &UnreachablePart::node);
  return part == stored.unreachable.end() ? std::nullopt : std::optional{part->since};
}

RunTable::RunTable(Records& records, Accounts& accounts, Scheduler& scheduler, NodeRegistry& nodes)
    : records_(records),
      accounts_(accounts),
      scheduler_(scheduler),
      nodes_(nodes),
      first_job_since_restore_(records.setting<Counters>().first_job_since_restore) {
  for (StoredRun& stored : records.all<StoredRun>()) {
    LiveRun& live = track(std::move(stored));
    if (live.stored.phase == RunPhase::running && live.stored.outcome) {  // release 0.1.0 stored no phase
      live.stored.phase = live.has_reported(live.first_node()) ? RunPhase::completing : RunPhase::stopping;
    }
  }
}

LiveRun& RunTable::track(StoredRun stored) {
  const JobId task = stored.run.id.task;
  for (const Allotment& allotment : stored.run.placement) {
    by_node_[allotment.node].insert(task);
  }
  note_pause(stored);
  const auto [entry, is_new] = by_task_.try_emplace(task, LiveRun{.stored = std::move(stored)});
  invariant(is_new, "a task has two attempts under way");
  return entry->second;
}

void RunTable::tell_unreported(const LiveRun& live, const auto& order) {
  for (const Allotment& allotment : live.run().placement) {
    if (!live.has_reported(allotment.node)) {
      nodes_.send(allotment.node, order);
    }
  }
}

Payer RunTable::payer_for(const Job& job) const {
  const std::string& named = job.request.account;
  return {.user = job.owner.name,
          .account = named.empty() ? scheduler_.project_of(job.id) : named,
          .submitted = job.submitted};
}

link::StartRun RunTable::start_order(const Run& run) const {
  StoredJob stored = records_.job_for_task(run.job, run.id.task);
  Payload payload = records_.payload_of(stored);
  const bool restored = run.job < first_job_since_restore_;
  if (restored) {
    Launch& launch = stored.job.request.launch;
    launch.append = true;
    launch.old_output = launch.old_error = std::nullopt;
  }
  return {.job = std::move(stored.job), .run = run, .payload = std::move(payload), .restored = restored};
}

void RunTable::start(const Run& run) {
  link::StartRun order = start_order(run);
  records_.save(track({.run = run, .owner = order.job.owner.uid, .payer = payer_for(order.job)}).stored);
  nodes_.send(run.placement.front().node, order);
  order.payload.script.clear();
  for (const Allotment& other : std::span{run.placement}.subspan(1)) {
    nodes_.send(other.node, order);
  }
}

void RunTable::stop(const StopOrder& order, Time now) {
  if (find(order.run) == nullptr) {
    return;  // it has ended since
  }
  LiveRun& live = by_task_.at(order.run.task);
  StoredRun& stored = live.stored;
  Outcome outcome = order.outcome;
  switch (stored.phase) {
    case RunPhase::running:
      stored.phase = RunPhase::stopping;
      break;
    case RunPhase::stopping:
    case RunPhase::completing:
      if (outcome.ending != Ending::cancelled || stored.outcome->succeeded()) {
        return;
      }
      add_script_result(outcome, *stored.outcome);  // the script may have ended already, and will not say so again
      break;
  }
  stored.outcome = std::move(outcome);
  tell_unreported(live, link::StopRun{.run = order.run, .outcome = order.outcome});
  save_or_finish(live, now);
}

void RunTable::on_requeued(const Ended& ended, Time now) {
  const auto held = to_hold_.extract(ended.run->id);
  if (held && scheduler_.hold(ended.job, TaskSet{ended.tasks}, now) > 0) {
    records_.log({.time = now,
                  .kind = EventKind::held,
                  .job = ended.job,
                  .tasks = TaskSet{ended.tasks},
                  .detail = held.mapped()});
  }
}

void RunTable::signal(JobId task, std::uint32_t signal, api::SignalTarget target) {
  const LiveRun& live = by_task_.at(task);
  tell_unreported(live, link::SignalRun{.run = live.run().id, .signal = signal, .target = target});
}

void RunTable::set_time_limit(JobId task, std::optional<Duration> limit, Time now) {
  LiveRun& live = by_task_.at(task);
  const auto before = live.enforced_limit();
  live.stored.longest_limit = before && limit ? std::max(before, limit) : std::nullopt;
  live.stored.run.time_limit = limit;
  live.stored.time_limit_changed = true;
  records_.save(live.stored);
  scheduler_.update_run(live.run(), now);
  tell_unreported(live, link::SetTimeLimit{.run = live.run().id, .time_limit = limit});
}

void RunTable::hold_when_requeued(JobId task) {
  StoredRun& stored = by_task_.at(task).stored;
  stored.hold_when_requeued = true;
  records_.save(stored);
}

void RunTable::set_told(JobId task, const Told& told) {
  StoredRun& stored = by_task_.at(task).stored;
  stored.told = told;
  records_.save(stored);
}

StepId RunTable::open_step(JobId task) {
  StoredRun& stored = by_task_.at(task).stored;
  const StepId step{stored.steps_opened++};
  records_.save(stored);
  return step;
}

LiveRun* RunTable::awaiting(RunId run, const std::string& node) {
  const auto found = by_task_.find(run.task);
  if (found == by_task_.end()) {
    return nullptr;
  }
  LiveRun& live = found->second;
  return live.run().id == run && live.run().on(node) != nullptr && !live.has_reported(node) ? &live : nullptr;
}

void RunTable::on_ended(Node& node, const link::RunEnded& report, Time now) {
  if (LiveRun* live = awaiting(report.run, node.name()); live != nullptr && !node.is_ignored(report)) {
    // An outcome that was settled by an order stays the run's.
    if (live->stored.phase == RunPhase::stopping) {
      live->stored.outcome = after_delivery(*live->stored.outcome, report.undelivered);
    }
    take_report(*live, node.name(), after_delivery(report.outcome, report.undelivered),
                end_time_of(live->run(), report, now), now);
  } else if (node.replaced_runs.erase(report.run) > 0) {
    node.stored.ignored_ends.push_back({report.run, report.time});
    records_.save(node.stored);
    nodes_.offer(node, now);
  }
  nodes_.send(node.name(), link::Forget{report.run});
}

void RunTable::take_report(LiveRun& live, const std::string& node, const Outcome& outcome, Time ended, Time now) {
  StoredRun& stored = live.stored;
  stored.reported.push_back(node);
  stored.used += outcome.used;
  stored.last_report = std::max({stored.last_report, stored.run.started, std::min(ended, now)});
  live.sampled.erase(node);
  std::erase_if(stored.unreachable, [&](const UnreachablePart& part) { return part.node == node; });
  const bool is_first = node == live.first_node();
  if (is_first) {
    live.activity.clear();
  }
  switch (stored.phase) {
    case RunPhase::running:
      stored.outcome = outcome;
      tell_unreported(live, link::StopRun{.run = stored.run.id, .outcome = outcome});
      stored.phase = is_first ? RunPhase::completing : RunPhase::stopping;
      break;
    case RunPhase::stopping:
      if (is_first) {
        add_script_result(*stored.outcome, outcome);
        stored.phase = RunPhase::completing;
      }
      break;
    case RunPhase::completing:
      break;
  }
  save_or_finish(live, now);
}

// Every node must report or be given up, since what still runs there may meet another attempt. Only a script that
// has succeeded does not wait for a node that is away, whose part is killed when it comes back.
void RunTable::save_or_finish(LiveRun& live, Time now) {
  StoredRun& stored = live.stored;
  const auto is_done = [&](const Allotment& part) {
    return live.has_reported(part.node) || (stored.outcome->succeeded() && !nodes_.is_connected(part.node));
  };
  if (stored.phase != RunPhase::completing || !std::ranges::all_of(stored.run.placement, is_done)) {
    records_.save(stored);
    return;
  }
  const JobId task = stored.run.id.task;
  stored.outcome->used = live.used();
  accounts_.charge({.payer = stored.payer,
                    .run = stored.run,
                    .ended = stored.last_report,
                    .used = stored.outcome->used,
                    .preempted = stored.outcome->ending == Ending::preempted});
  records_.erase(stored);
  for (const Allotment& allotment : stored.run.placement) {
    by_node_[allotment.node].erase(task);
  }
  forget_pause(stored.run);
  const RunId id = stored.run.id;
  const JobId job = stored.run.job;
  scheduler_.end(std::move(stored.run), *stored.outcome, stored.last_report, now);
  if ((stored.from_backup || stored.hold_when_requeued) && scheduler_.any_waiting(job, TaskSet{{task, 1}})) {
    to_hold_[id] = stored.from_backup ? may_have_run_since : "as was asked at its requeue";
  }
  by_task_.erase(task);
}

void RunTable::on_samples(const std::string& node, std::span<const link::Sample> samples, Time now) {
  for (const link::Sample& sample : samples) {
    if (LiveRun* live = awaiting(sample.run, node)) {
      live->sampled[node] = sample.used;
      if (node == live->first_node()) {
        live->activity = printable(sample.activity.substr(0, limits::name_bytes));
      }
      StoredRun& stored = live->stored;
      if (!stored.began_by && stored.run.time_limit &&
          live->sampled.size() + stored.reported.size() == stored.run.placement.size()) {
        stored.began_by = now;
        records_.save(stored);
      }
    }
  }
}

void RunTable::node_departed(const std::string& node, Time now) {
  for (const JobId task : on_node(node)) {
    if (LiveRun& live = by_task_.at(task); live.stored.phase == RunPhase::completing) {
      save_or_finish(live, now);
    }
  }
}

bool RunTable::mark_unreachable(JobId task, const std::string& node, Time now) {
  LiveRun& live = by_task_.at(task);
  if (live.unreachable_since(node)) {
    return false;
  }
  live.stored.unreachable.push_back({node, now});
  records_.save(live.stored);
  return true;
}

// Its owner is not charged for the wait.
void RunTable::give_up(JobId task, const std::string& node, const std::string& why, Time now) {
  LiveRun& live = by_task_.at(task);
  take_report(live, node, {.ending = Ending::node_lost, .detail = why}, live.unreachable_since(node).value_or(now),
              now);
}

void RunTable::give_up_on_request(JobId task, const std::vector<std::string>& nodes, const std::string& why, Time now) {
  for (const std::string& node : nodes) {
    if (const auto live = by_task_.find(task); live != by_task_.end()) {
      StoredRun& stored = live->second.stored;
      stored.from_backup = false;
      if (stored.outcome && stored.outcome->final_state() == State::failed) {
        stored.outcome->ending = Ending::node_lost;
        stored.outcome->detail = why;
      }
      give_up(task, node, why, now);
    }
  }
}

void RunTable::node_gone(const std::string& node, const std::string& why, Time now) {
  for (const JobId task : awaited_from(node)) {
    give_up(task, node, why, now);
  }
}

void RunTable::node_removed(const std::string& node, Time now) {
  const Outcome why{.ending = Ending::node_lost, .detail = fmt::format("node {} was removed", node)};
  for (const JobId task : on_node(node)) {
    nodes_.send(node, link::StopRun{.run = by_task_.at(task).run().id, .outcome = why});
  }
  node_gone(node, why.detail, now);
}

const LiveRun* RunTable::find(JobId task) const {
  const auto found = by_task_.find(task);
  return found == by_task_.end() ? nullptr : &found->second;
}

const LiveRun* RunTable::find(RunId run) const {
  const LiveRun* live = find(run.task);
  return live != nullptr && live->run().id == run ? live : nullptr;
}

std::vector<JobId> RunTable::among(const TaskSet& tasks, std::size_t most) const {
  std::vector<JobId> running;
  for (const TaskRange& range : tasks) {
    for (auto at = by_task_.lower_bound(range.first);
         at != by_task_.end() && at->first < range.end() && running.size() < most; ++at) {
      running.push_back(at->first);
    }
  }
  return running;
}

std::vector<JobId> RunTable::awaited_from(const std::string& node) const {
  std::vector<JobId> tasks = on_node(node);
  std::erase_if(tasks, [&](JobId task) { return by_task_.at(task).has_reported(node); });
  return tasks;
}

std::vector<std::string> RunTable::absent_nodes(const LiveRun& live) const {
  std::vector<std::string> absent;
  for (const Allotment& part : live.run().placement) {
    if (!nodes_.is_connected(part.node) && !live.has_reported(part.node)) {
      absent.push_back(part.node);
    }
  }
  return absent;
}

std::vector<JobId> RunTable::on_node(const std::string& node) const {
  const auto found = by_node_.find(node);
  return found == by_node_.end() ? std::vector<JobId>{}
                                 : std::vector<JobId>{found->second.begin(), found->second.end()};
}

}  // namespace allot
