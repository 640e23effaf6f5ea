#include "tests/faults/simulation/checker.h"

#include <algorithm>

#include <fmt/format.h>

#include "common/protocol/codec.h"

namespace allot::faults {

using enum Promise;

void Checker::on_master_started() {
  for (auto& [name, node] : nodes_) {
    node.heard = env_.now();
  }
}

void Checker::on_master_awake() {
  for (auto& [name, node] : nodes_) {
    if (env_.now() - node.heard >= node_timeout_) {
      node.troubled = env_.now();
    }
  }
}

void Checker::on_order(const std::string& node, const link::Down& order) {
  if (!nodes_.contains(node)) {
    require(std::holds_alternative<link::Refused>(order.body), kernel_says_who_you_are, "{} was let in", node);
  } else if (std::holds_alternative<link::Welcome>(order.body) || std::holds_alternative<link::Heartbeat>(order.body)) {
    nodes_.at(node).heard = env_.now();
  } else if (const auto* start = std::get_if<link::StartRun>(&order.body)) {
    if (!runs_.contains(start->run.id)) {
      on_first_order(*start);
    }
    require(encode(runs_.at(start->run.id).run) == encode(start->run), printed_id_is_on_disk, "{} means two things",
            start->run.id);
  }
}

void Checker::on_first_order(const link::StartRun& order) {
  const RunId run = order.run.id;
  const PlannedJob& plan = plans_.at(std::stoul(order.job.request.name));
  env_.trace("the master orders {} on {}", run, fmt::join(order.run.node_names(), ","));
  require(order.job.owner.uid == plan.owner, kernel_says_who_you_are, "{} runs as another user", run);
  require(encode(order.job.request) == encode(plan.job()) &&
              encode(order.payload) == encode(plan.request.submission.payload),
          nothing_silently_dropped, "{} is not what was submitted", run);
  require(!plan.job().hold || plan.released, nothing_silently_dropped, "{} starts while it is held", run);
  require(plan.requeued || !plan.cancelled_for_sure.contains(run.task), nothing_silently_dropped,
          "{} starts after it was cancelled", run);
  if (const RunTruth* earlier = latest(run.task)) {
    check_succession(*earlier);
  }
  for (const Allotment& part : order.run.placement) {
    for (const auto& [other, process] : nodes_.at(part.node).processes) {
      require(other.task != run.task && latest(other.task)->run.id == other, lost_node_loses_no_job,
              "{} gets new work while {}, which was replaced, lives there", part.node, other);
    }
  }
  runs_[run] = {.plan = &plan, .run = order.run};
}

void Checker::check_succession(const RunTruth& earlier) const {
  const PlannedJob& plan = *earlier.plan;
  const bool is_retried = plan.job().retries > 0 && earlier.outcome && !earlier.outcome->succeeded();
  require(plan.job().requeue, lost_node_loses_no_job, "task {} may not start twice, and does", earlier.run.id.task);
  require(plan.requeued || is_retried || met_trouble(earlier), jobs_outlive_daemons,
          "{} is replaced, although no node of it was lost", earlier.run.id);
}

void Checker::on_launched(const worker::Assignment& assignment) {
  const RunId run = assignment.record.run;
  const auto found = runs_.find(run);
  require(found != runs_.end(), nothing_handed_out_twice, "{} starts before it is on the master's disk", run);
  RunTruth& truth = found->second;
  if (assignment.node == truth.run.placement.front().node) {
    require(!std::exchange(truth.began, true), met_trouble(truth) ? lost_node_loses_no_job : jobs_outlive_daemons,
            "{} starts twice", run);
  }
  nodes_.at(assignment.node).processes[run] = assignment.record;
  check_capacity(assignment.node);
  check_licences();
}

void Checker::check_capacity(const std::string& node) const {
  const NodeTruth& truth = nodes_.at(node);
  Resources held;
  std::set<std::uint32_t> cpus;
  std::map<std::uint32_t, Gpus> cards;
  for (const auto& [run, process] : truth.processes) {
    held += process.held;
    for (const std::uint32_t cpu : process.cpus.members()) {
      cpus.insert(cpu);
    }
    for (const GpuShare& share : process.cards) {
      require((cards[share.card] += share.amount) <= one_gpu, nothing_handed_out_twice,
              "GPU {} of {} is given out more than once", share.card, node);
    }
  }
  require(truth.hardware.total().covers(held), nothing_handed_out_twice, "{} runs more than it has room for", node);
  require(std::ssize(cpus) == held.cpus.value, nothing_handed_out_twice, "jobs on {} share a cpu", node);
}

// An attempt on a node that was lost may overlap with anything.
void Checker::check_licences() const {
  const auto in_use = std::ranges::count_if(runs_, [&](const auto& entry) {
    const auto& [run, truth] = entry;
    return truth.plan->needs_licence() && !met_trouble(truth) &&
           nodes_.at(truth.run.placement.front().node).processes.contains(run);
  });
  require(in_use <= licences, nothing_handed_out_twice, "{} licences are in use", in_use);
}

void Checker::on_told_to_stop(const std::string& node, RunId run) {
  const RunTruth& truth = runs_.at(run);
  const PlannedJob& plan = *truth.plan;
  if (node != truth.run.placement.front().node || plan.requeued || plan.cancelled.contains(run.task)) {
    return;
  }
  require(met_trouble(truth), jobs_outlive_daemons, "{} is killed, although no node of it was lost", run);
  // The other parts of a wide run were stopped, and a licence may have gone to a job that has started since.
  const bool lost_its_licence =
      plan.needs_licence() && std::ranges::any_of(runs_, [&](const auto& other) {
        return other.second.plan->needs_licence() && other.second.run.started > truth.run.started;
      });
  const bool is_adoptable = plan.job().requeue && truth.run.placement.size() == 1 && !lost_its_licence;
  require(!is_adoptable || latest(run.task) != &truth, lost_node_loses_no_job, "{} is killed, and was not replaced",
          run);
}

void Checker::on_gone(const std::string& node, RunId run, const std::optional<Outcome>& outcome) {
  nodes_.at(node).processes.erase(run);
  if (RunTruth& truth = runs_.at(run); node == truth.run.placement.front().node) {
    truth.outcome = outcome;
  }
}

void Checker::check(const NodeView& node) const {
  Resources held;
  for (const Tenant& tenant : node.tenants) {
    held += tenant.resources;
  }
  require(node.hardware.total().covers(held), nothing_handed_out_twice, "the master has overfilled {}", node.name);
  require(node.state == NodeState::down || node.state == NodeState::draining || node.state == NodeState::drained ||
              held + node.free == node.hardware.total(),
          nothing_handed_out_twice, "what is held and free on {} is not what it has", node.name);
}

void Checker::check(const PlannedJob& plan, const JobView& job) const {
  require(job.job.id == plan.id && encode(job.job.request) == encode(plan.job()), printed_id_is_on_disk,
          "job {} is not the one that was printed as {}", job.job.id, *plan.id);
  TaskSet unseen{plan.tasks()};
  for (const TaskView& view : job.tasks) {
    for (const TaskRange& range : view.tasks) {
      for (JobId task = range.first; task < range.end(); task = task + 1) {
        require(unseen.contains(task) && view.outcome, nothing_silently_dropped, "task {} has not one end", task);
        unseen.erase(task);
        check(plan, task, view);
      }
    }
  }
  require(unseen.empty() && job.tally.finished() == plan.job().task_count(), nothing_silently_dropped,
          "a task of job {} has vanished", job.job.id);
}

void Checker::check(const PlannedJob& plan, JobId task, const TaskView& view) const {
  const Outcome& told = *view.outcome;
  const RunTruth* last = latest(task);
  require(told.succeeded() || !view.reason.empty(), nothing_silently_dropped, "task {} failed for no reason", task);
  if (told.ending == Ending::cancelled) {
    require(plan.cancelled.contains(task), kernel_says_who_you_are, "task {} was cancelled by another", task);
  } else if (told.ending == Ending::dependency) {
    require(plan.after && last == nullptr, nothing_silently_dropped, "task {} ended: {}", task, view.reason);
  } else if (told.interrupted()) {
    require(!plan.job().requeue, lost_node_loses_no_job, "task {} was not requeued: {}", task, view.reason);
    require(last != nullptr && met_trouble(*last), jobs_outlive_daemons, "task {} ended: {}", task, view.reason);
  } else {
    require(last != nullptr && last->outcome && view.run && view.run->id == last->run.id &&
                last->outcome->ending == told.ending && last->outcome->exit_code == told.exit_code,
            jobs_outlive_daemons, "task {} did not end as the master says: {}", task, view.reason);
  }
}

bool Checker::met_trouble(const RunTruth& truth) const {
  return std::ranges::any_of(truth.run.placement,
                             [&](const Allotment& part) { return nodes_.at(part.node).troubled >= truth.run.started; });
}

const Checker::RunTruth* Checker::latest(JobId task) const {
  const auto found = std::make_reverse_iterator(runs_.lower_bound({task + 1, {}}));
  return found != runs_.rend() && found->first.task == task ? &found->second : nullptr;
}

}  // namespace allot::faults
