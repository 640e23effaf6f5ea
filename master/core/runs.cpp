#include "master/core/runs.h"

#include <algorithm>

namespace allot {
namespace {

const std::string& head_of(const Run& run) { return run.placement.front().node; }

// Adds what the script did to a verdict that was reached before its node reported.
void add_head_report(Outcome& verdict, const Outcome& head) {
  // Work that was done before the order to stop arrived is not thrown away, unless the user wants it done again.
  if (head.succeeded() && verdict.ending != Ending::requeued) {
    verdict = head;
  } else if (!verdict.exit_code && !verdict.signal) {
    verdict.exit_code = head.exit_code;
    verdict.signal = head.signal;
  }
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

Runs::Runs(Records& records, Accounts& accounts, Scheduler& scheduler, Ledger& ledger, Fleet& fleet)
    : records_(records), accounts_(accounts), scheduler_(scheduler), ledger_(ledger), fleet_(fleet) {
  for (StoredRun& stored : records.all<StoredRun>()) {
    track(std::move(stored));
  }
}

LiveRun& Runs::track(StoredRun stored) {
  const JobId task = stored.run.id.task;
  for (const Allotment& allotment : stored.run.placement) {
    by_node_[allotment.node].insert(task);
  }
  const auto [entry, is_new] = by_task_.try_emplace(task, LiveRun{.stored = std::move(stored)});
  invariant(is_new, "a task has two attempts under way");
  return entry->second;
}

void Runs::tell_unreported(const LiveRun& live, const auto& order) {
  for (const Allotment& allotment : live.run().placement) {
    if (!live.has_reported(allotment.node)) {
      fleet_.send(allotment.node, order);
    }
  }
}

Payer Runs::payer_for(const Job& job) const {
  const std::string& named = job.request.account;
  return {.user = job.owner.name,
          .account = named.empty() ? scheduler_.project_of(job.id) : named,
          .submitted = job.submitted};
}

link::StartRun Runs::start_order(const Run& run) const {
  StoredJob stored = records_.job(run.job);
  Payload payload = records_.payload_of(stored);
  return {.job = std::move(stored.job), .run = run, .payload = std::move(payload)};
}

void Runs::start(const Run& run) {
  link::StartRun order = start_order(run);
  records_.save(track({.run = run, .owner = order.job.owner.uid, .payer = payer_for(order.job)}).stored);
  fleet_.send(head_of(run), order);
  order.payload.script.clear();
  for (const Allotment& other : std::span{run.placement}.subspan(1)) {
    fleet_.send(other.node, order);
  }
}

void Runs::stop(JobId task, const Outcome& why, Time now) {
  LiveRun& live = by_task_.at(task);
  auto& verdict = live.stored.verdict;
  if (verdict && (why.ending != Ending::cancelled || verdict->succeeded())) {
    return;
  }
  Outcome overruling = why;
  if (verdict) {
    add_head_report(overruling, *verdict);  // the script may have ended already, and will not say so again
  }
  verdict = std::move(overruling);
  tell_unreported(live, link::StopRun{.run = live.run().id, .outcome = why});
  save_or_finish(live, now);
}

void Runs::signal(JobId task, std::uint32_t signal, api::SignalTarget target) {
  const LiveRun& live = by_task_.at(task);
  tell_unreported(live, link::SignalRun{.run = live.run().id, .signal = signal, .target = target});
}

void Runs::set_time_limit(JobId task, std::optional<Duration> limit, Time now) {
  LiveRun& live = by_task_.at(task);
  live.stored.run.time_limit = limit;
  live.stored.time_limit_changed = true;
  records_.save(live.stored);
  scheduler_.set_time_limit(live.run().id, limit, now);
  tell_unreported(live, link::SetTimeLimit{.run = live.run().id, .time_limit = limit});
}

StepId Runs::open_step(JobId task) {
  StoredRun& stored = by_task_.at(task).stored;
  const StepId step{stored.steps_opened++};
  records_.save(stored);
  return step;
}

LiveRun* Runs::awaiting(RunId run, const std::string& node) {
  const auto found = by_task_.find(run.task);
  if (found == by_task_.end()) {
    return nullptr;
  }
  LiveRun& live = found->second;
  return live.run().id == run && live.run().on(node) != nullptr && !live.has_reported(node) ? &live : nullptr;
}

void Runs::on_ended(Node& node, const link::RunEnded& report, Time now) {
  if (LiveRun* live = awaiting(report.run, node.name())) {
    take_report(*live, node.name(), report.outcome, report.time, now);
  } else if (node.strays.erase(report.run) > 0) {
    fleet_.offer(node, now);
  }
  fleet_.send(node.name(), link::Forget{report.run});
}

void Runs::take_report(LiveRun& live, const std::string& node, const Outcome& outcome, Time ended, Time now) {
  StoredRun& stored = live.stored;
  stored.reported.push_back(node);
  stored.used += outcome.used;
  stored.last_report = std::max({stored.last_report, stored.run.started, std::min(ended, now)});
  live.sampled.erase(node);
  if (!stored.verdict) {
    stored.verdict = outcome;
    tell_unreported(live, link::StopRun{.run = stored.run.id, .outcome = outcome});
  } else if (node == head_of(stored.run)) {
    add_head_report(*stored.verdict, outcome);
  }
  save_or_finish(live, now);
}

// The first node must report or be lost. Another that is away need not: its part is killed when it comes back.
void Runs::save_or_finish(LiveRun& live, Time now) {
  const Run& run = live.run();
  const bool over = live.has_reported(head_of(run)) && std::ranges::all_of(run.placement, [&](const Allotment& part) {
                      return live.has_reported(part.node) || !fleet_.is_connected(part.node);
                    });
  if (!over) {
    records_.save(live.stored);
    return;
  }
  Outcome outcome = *live.stored.verdict;
  outcome.used = live.used();
  const RunId id = run.id;
  accounts_.charge({.payer = live.stored.payer, .run = run, .ended = live.stored.last_report, .used = outcome.used});
  scheduler_.end(id, outcome, live.stored.last_report, now);
  ledger_.settle();
  records_.erase(live.stored);
  for (const Allotment& allotment : run.placement) {
    by_node_[allotment.node].erase(id.task);
  }
  by_task_.erase(id.task);
  over_.push_back({id, std::move(outcome)});
}

void Runs::on_samples(const std::string& node, std::span<const link::Sample> samples) {
  for (const link::Sample& sample : samples) {
    if (LiveRun* live = awaiting(sample.run, node)) {
      live->sampled[node] = sample.used;
    }
  }
}

void Runs::node_departed(const std::string& node, Time now) {
  for (const JobId task : on_node(node)) {
    if (LiveRun& live = by_task_.at(task); live.stored.verdict) {
      save_or_finish(live, now);
    }
  }
}

void Runs::node_lost(const std::string& node, const std::string& why, Time now) {
  for (const JobId task : on_node(node)) {
    if (LiveRun& live = by_task_.at(task); !live.has_reported(node)) {
      take_report(live, node, {.ending = Ending::node_lost, .detail = why}, now, now);
    }
  }
}

void Runs::node_removed(const std::string& node, Time now) {
  const Outcome why{.ending = Ending::node_lost, .detail = fmt::format("node {} was removed", node)};
  for (const JobId task : on_node(node)) {
    fleet_.send(node, link::StopRun{.run = by_task_.at(task).run().id, .outcome = why});
  }
  node_lost(node, why.detail, now);
}

const LiveRun* Runs::find(JobId task) const {
  const auto found = by_task_.find(task);
  return found == by_task_.end() ? nullptr : &found->second;
}

const LiveRun* Runs::find(RunId run) const {
  const LiveRun* live = find(run.task);
  return live != nullptr && live->run().id == run ? live : nullptr;
}

std::vector<JobId> Runs::among(const TaskSet& tasks, std::size_t most) const {
  std::vector<JobId> running;
  for (const TaskRange& range : tasks) {
    for (auto at = by_task_.lower_bound(range.first);
         at != by_task_.end() && at->first < range.end() && running.size() < most; ++at) {
      running.push_back(at->first);
    }
  }
  return running;
}

std::vector<JobId> Runs::on_node(const std::string& node) const {
  const auto found = by_node_.find(node);
  return found == by_node_.end() ? std::vector<JobId>{}
                                 : std::vector<JobId>{found->second.begin(), found->second.end()};
}

std::vector<JobId> Runs::all() const { return among(TaskSet{{JobId{}, UINT64_MAX}}); }

}  // namespace allot
