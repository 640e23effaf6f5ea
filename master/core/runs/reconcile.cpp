// The half of RunTable that meets a node at the start of a session. For each attempt:
//
//   the master has it   the node has it    then
//   yes                 running            repeat any order that it may have missed
//   yes                 ended              take the report
//   yes                 no, same boot      it never arrived: start it
//   yes                 no, another boot   it is lost
//   yes, by a backup    no                 it may have ended and been forgotten since: it is lost
//   no                  running or ended   adopt it if it was not replaced; else kill it, and take no work till then

#include <set>

#include "master/core/runs/run_table.h"
#include "master/records/step_numbers.h"

namespace allot {

void RunTable::reconcile(Node& node, const link::Inventory& inventory, Time now) {
  const std::string& name = node.name();
  const bool restored = node.stored.restored;
  const bool same_boot = node.stored.boot_id == inventory.boot_id;
  nodes_.take_inventory(node, inventory, now);

  take_ends(node, inventory.ended, now);
  for (const RunId run : inventory.running) {
    if (awaiting(run, name) != nullptr || adopt(run, name, now)) {
      repeat_orders(by_task_.at(run.task), name);
    } else {
      nodes_.add_replaced_run(node, run);
      const Outcome replaced{.ending = Ending::node_lost, .detail = "given up while its node was away"};
      nodes_.send(name, link::StopRun{.run = run, .outcome = replaced});
    }
  }
  const std::set<RunId> running{inventory.running.begin(), inventory.running.end()};
  for (const JobId task : on_node(name)) {
    LiveRun& live = by_task_.at(task);
    if (live.has_reported(name) || running.contains(live.run().id)) {
      continue;
    }
    if (same_boot && !restored && live.stored.phase == RunPhase::running) {
      nodes_.send(name, start_order(live.run()));
    } else {
      const std::string why =
          restored ? "the backup or salvaged store does not say how it ended" : fmt::format("node {} restarted", name);
      take_report(live, name, {.ending = Ending::node_lost, .detail = why}, now, now);
    }
  }
  nodes_.offer(node, now);
}

void RunTable::take_ends(Node& node, std::span<const link::RunEnded> ends, Time now) {
  std::vector<IgnoredEnd> ignored;
  for (const link::RunEnded& report : ends) {
    const bool is_wanted =
        !node.is_ignored(report) && (awaiting(report.run, node.name()) != nullptr ||
                                     (!report.outcome.interrupted() && adopt(report.run, node.name(), now)));
    if (!is_wanted) {
      ignored.push_back({report.run, report.time});
    }
    on_ended(node, report, now);
  }
  if (ignored != node.stored.ignored_ends) {
    node.stored.ignored_ends = std::move(ignored);
    records_.save(node.stored);
  }
}

void RunTable::repeat_orders(LiveRun& live, const std::string& node) {
  switch (live.stored.phase) {
    case RunPhase::running:
      if (live.stored.time_limit_changed) {
        nodes_.send(node, link::SetTimeLimit{.run = live.run().id, .time_limit = live.run().time_limit});
      }
      break;
    case RunPhase::stopping:
    case RunPhase::completing:
      nodes_.send(node, link::StopRun{.run = live.run().id, .outcome = *live.stored.outcome});
      break;
  }
}

// Only a run on one node can be adopted: the other parts of a wider one were stopped when this node was lost.
bool RunTable::adopt(RunId run, const std::string& node, Time now) {
  const auto given_up = records_.requeued_attempt(run);
  if (!given_up || given_up->outcome.ending != Ending::node_lost || by_task_.contains(run.task) ||
      given_up->run->node_names() != std::vector{node} || !scheduler_.adopt(*given_up->run, now)) {
    return false;
  }
  records_.erase(*given_up);
  const Job job = records_.job(given_up->job).job;
  const Payer payer = payer_for(job);
  accounts_.refund({.payer = payer, .run = *given_up->run, .ended = given_up->time, .used = given_up->outcome.used});
  LiveRun& live = track({.run = *given_up->run, .owner = job.owner.uid, .payer = payer, .time_limit_changed = true});
  skip_used_step_numbers(live.stored, now);
  records_.save(live.stored);
  records_.log({.time = now,
                .kind = EventKind::adopted,
                .job = given_up->job,
                .tasks = TaskSet{given_up->tasks},
                .attempt = run.attempt,
                .node = node});
  return true;
}

}  // namespace allot
