// The part of RunTable that suspends and continues runs.
#include <algorithm>

#include <fmt/format.h>

#include "common/text/host_list.h"
#include "master/core/runs/run_table.h"

namespace allot {

std::string LiveRun::suspension() const {
  if (!run().suspended_by.empty()) {
    return "suspended by " + run().suspended_by;
  }
  return run().yields_to ? fmt::format("suspended: it yielded its cpus to job {}", *run().yields_to) : "";
}

void RunTable::suspend(const SuspendOrder& order, Time now) {
  if (find(order.run) != nullptr) {
    LiveRun& live = by_task_.at(order.run.task);
    live.stored.run.yields_to = order.yields_to;
    update_suspension(live, now);
  }
}

void RunTable::suspend_by_hand(JobId task, const std::string& user, Time now) {
  LiveRun& live = by_task_.at(task);
  live.stored.run.suspended_by = user;
  update_suspension(live, now);
}

void RunTable::cut_short_for_deadline(const LiveRun& live, Time now) {
  const Run& run = live.run();
  const std::optional<Time> deadline = records_.job(run.job).job.request.deadline;
  if (const auto limit = deadline ? run.limit_to_end_by(*deadline, now) : std::nullopt) {
    set_time_limit(run.id.task, limit, now);
  }
}

void RunTable::update_suspension(LiveRun& live, Time now) {
  Run& run = live.stored.run;
  const std::string why = live.suspension();
  forget_pause(run);
  if (const bool suspended = !why.empty(); suspended != run.suspended_since.has_value()) {
    // Never zero again, which tells that a node may have an order to catch up on.
    run.suspended_for += suspended ? Duration{} : std::max(now - run.suspended_since.value_or(now), Duration{1});
    run.suspended_since = suspended ? std::optional{now} : std::nullopt;
    // A node's limit stands still until an order reaches it, so the limit no longer says when the run is over.
    live.stored.time_limit_changed = true;
    live.stored.longest_limit.reset();
    scheduler_.update_run(run, now);
    if (!suspended) {
      cut_short_for_deadline(live, now);
    }
    for (const Allotment& part : run.placement) {
      nodes_.send(part.node, link::SetSuspended{.run = run.id, .suspended = suspended});
    }
    records_.log({.time = now,
                  .kind = suspended ? EventKind::suspended : EventKind::continued,
                  .job = run.job,
                  .tasks = TaskSet{{run.id.task, 1}},
                  .attempt = run.id.attempt,
                  .node = compress_hosts(run.node_names()),
                  .detail = why});
  }
  note_pause(live.stored);
  records_.save(live.stored);
}

std::optional<Duration> RunTable::pause_left(const LiveRun& live) const {
  const SiteQueue* queue = scheduler_.site().queue(live.run().queue);
  return queue == nullptr || !queue->max_time ? std::nullopt
                                              : std::optional{*queue->max_time - live.run().suspended_for};
}

void RunTable::note_pause(const StoredRun& stored) {
  if (const Run& run = stored.run;
      run.suspended_since && !run.suspended_by.empty() && run.suspended_by == stored.payer.user) {
    paused_[run.queue].emplace(*run.suspended_since - run.suspended_for, run.id.task);
  }
}

void RunTable::forget_pause(const Run& run) {
  if (run.suspended_since) {
    paused_[run.queue].erase({*run.suspended_since - run.suspended_for, run.id.task});
  }
}

std::optional<std::pair<Time, JobId>> RunTable::next_pause_end() const {
  std::optional<std::pair<Time, JobId>> first;
  for (const auto& [name, runs] : paused_) {
    if (const SiteQueue* queue = scheduler_.site().queue(name); queue != nullptr && queue->max_time && !runs.empty()) {
      const std::pair<Time, JobId> end{runs.begin()->first + *queue->max_time, runs.begin()->second};
      first = std::min(first.value_or(end), end);
    }
  }
  return first;
}

void RunTable::continue_overdue(Time now) {
  for (auto end = next_pause_end(); end && end->first <= now; end = next_pause_end()) {
    suspend_by_hand(end->second, "", now);
  }
}

std::optional<Time> RunTable::wake_at() const {
  const auto end = next_pause_end();
  return end ? std::optional{end->first} : std::nullopt;
}

}  // namespace allot
