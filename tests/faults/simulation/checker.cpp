#include "tests/faults/simulation/checker.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "common/model/overloaded.h"
#include "common/protocol/codec.h"
#include "tests/faults/simulation/network.h"

namespace allot::faults {

using enum Promise;

namespace {

// Which promise is broken if the run is killed or repeated without cause.
Promise promise_for(const Checker::KnownRun& run) {
  if (run.is_in_backup) {
    return restore_is_safe;
  }
  return run.plan->is_allocation() ? steps_follow_their_client : jobs_outlive_daemons;
}

bool is_on_overflow_worker(const Allotment& part) { return part.node.starts_with(overflow_name); }

}  // namespace

void Checker::add_node(const std::string& address, const std::string& name, const Hardware& hardware,
                       std::optional<Time> outer_job_ends) {
  nodes_[address] = {.name = name, .hardware = hardware, .outer_job_ends = outer_job_ends, .heard = env_.now()};
}

void Checker::on_master_started() {
  for (auto& [address, node] : nodes_) {
    node.heard = env_.now();
  }
}

void Checker::on_master_awake() {
  for (auto& [address, node] : nodes_) {
    if (env_.now() - node.heard >= node_timeout_) {
      node.troubled = env_.now();
    }
  }
}

void Checker::on_order(const std::string& address, const link::Down& order, Time said) {
  if (!nodes_.contains(address)) {
    require(std::holds_alternative<link::Refused>(order.body), kernel_says_who_you_are, "{} was let in", address);
    return;
  }
  KnownNode& node = nodes_.at(address);
  std::visit(Overloaded{
                 [&](const link::Welcome&) {
                   node.heard = std::max(node.heard, said);
                   address_of_[node.name] = address;
                 },
                 [&](const link::Heartbeat&) {
                   node.heard = std::max(node.heard, said);
                   node.has_had_session = true;
                 },
                 [&](const link::StartRun& start) { on_start_order(node, start); },
                 [&](const link::StopRun& stop) {
                   if (const auto run = runs_.find(stop.run); run != runs_.end()) {
                     run->second->was_ordered_to_stop = true;
                     if (stop.outcome.ending == Ending::preempted) {
                       require(run->second->plan->may_yield, jobs_outlive_daemons, "{} is told to yield", stop.run);
                       env_.count(run->second->plan->is_spare() ? "spare run yields" : "run yields to a booking");
                     }
                   }
                 },
                 [&](const link::Forget& forget) {
                   if (node.ordered.contains(forget.run)) {
                     node.ordered.at(forget.run)->remembered_by.erase(address);
                   }
                 },
                 [&](const link::Dismissed&) {
                   env_.count("overflow worker dismissed");
                   node.was_dismissed = true;
                 },
                 [](const auto& /*concerns no run*/) {},
             },
             order.body);
}

void Checker::on_start_order(KnownNode& node, const link::StartRun& order) {
  if (!runs_.contains(order.run.id)) {
    on_first_order(order);
  }
  KnownRun* run = node.ordered[order.run.id] = runs_.at(order.run.id);
  const auto as_started = [](const Run& now) {
    return encode(Run{now.id, now.job, now.started, now.time_limit, now.queue, now.placement, now.tier, now.demand});
  };
  require(as_started(run->run) == as_started(order.run), printed_id_is_on_disk, "{} means two things", order.run.id);
}

void Checker::on_first_order(const link::StartRun& order) {
  const RunId id = order.run.id;
  const PlannedJob& plan = plans_.at(std::stoul(order.job.request.name));
  env_.trace("the master orders {} on {}", id, fmt::join(order.run.node_names(), ","));
  check_may_start(plan, order);
  if (KnownRun* earlier = latest(id.task)) {
    check_succession(*earlier);
    earlier->was_replaced = true;
  }
  KnownRun& run = all_runs_.emplace_back(KnownRun{.plan = &plan, .run = order.run});
  for (const Allotment& part : order.run.placement) {
    run.addresses.push_back(address_of_.at(part.node));
    check_may_take(nodes_.at(run.addresses.back()), plan, order.run);
  }
  check_keeps_out_of_bookings(run);
  runs_[id] = &run;
}

void Checker::check_keeps_out_of_bookings(const KnownRun& run) const {
  const auto is_outside = [](const KnownRun& some) { return some.plan->owner != amy && !some.plan->is_spare(); };
  for (const Window& booking : bookings_) {
    for (std::size_t at = 0;
         at < booking.nodes.size() && booking.start <= run.run.started && run.run.started < booking.end; ++at) {
      const std::string& node = booking.nodes[at];
      if (run.run.on(node) == nullptr) {
        continue;
      }
      env_.count(booking.is_of_amount() ? "run starts beside a booked amount" : "run starts in a booking");
      Cpus held = run.run.on(node)->resources.cpus;
      for (const KnownRun* other : live_runs()) {
        held += is_outside(*other) && other->run.on(node) != nullptr && is_undisturbed(*other)
                    ? other->run.on(node)->resources.cpus
                    : Cpus{};
      }
      require(!is_outside(run) ||
                  (booking.is_of_amount() && held + booking.shares[at].cpus <= nodes_.at(node).hardware.cpus),
              nothing_handed_out_twice, "{} takes what is booked as {}", run.run.id, booking.name);
    }
  }
}

void Checker::on_suspension(const std::string& address, const worker::RunRecord& record) {
  KnownNode& node = nodes_.at(address);
  Process& process = node.processes.at(record.run);
  const PlannedJob& plan = *process.run->plan;
  require(plan.is_spare() || plan.suspended, jobs_outlive_daemons, "{} is suspended unasked", record.run);
  env_.count(plan.suspended ? "run suspended by hand" : "spare run suspended");
  process.record = record;
  process.was_suspended = true;
  check_capacity(node);
}

void Checker::check_may_start(const PlannedJob& plan, const link::StartRun& order) const {
  const RunId run = order.run.id;
  require(order.job.owner.uid == plan.owner, kernel_says_who_you_are, "{} runs as another user", run);
  const bool is_from_backup = order.job.submitted <= restored_at_;
  require(order.job.request.launch.append == is_from_backup, restore_is_safe, "{} opens its output wrongly", run);
  JobRequest expected = plan.job();
  expected.launch.append = is_from_backup;
  require(
      encode(order.job.request) == encode(expected) && encode(order.payload) == encode(plan.request.submission.payload),
      nothing_silently_dropped, "{} is not what was submitted", run);
  require(!plan.job().hold || plan.released, nothing_silently_dropped, "{} starts while it is held", run);
  require(plan.requeued || !plan.cancelled_for_sure.contains(run.task), nothing_silently_dropped,
          "{} starts after it was cancelled", run);
  const KnownRun* earlier = latest(run.task);
  const bool may_have_run =
      is_from_backup && (earlier == nullptr || (earlier->was_forgotten_at_restore && !plan.requeued));
  require(!may_have_run || !plan.held_by_restore, restore_is_safe, "{} starts although the restore had to hold it",
          run);
  if (plan.after) {
    const TaskRange needed = plans_[*plan.after].tasks();
    for (JobId task = needed.first; task < needed.end(); task = task + 1) {
      require(has_succeeded(task), nothing_silently_dropped, "{} starts before task {} has succeeded", run, task);
    }
  }
}

void Checker::check_may_take(const KnownNode& node, const PlannedJob& plan, const Run& run) const {
  for (const auto& [other, process] : node.processes) {
    require(!process.run->missed_by_backup, restore_is_safe,
            "{} gets new work while {}, which the backup missed, lives", node.name, other);
    require(other.task != run.id.task && latest(other.task) == process.run, lost_node_loses_no_job,
            "{} gets new work while {}, which was replaced, lives there", node.name, other);
  }
  if (!is_on_overflow_worker(*run.on(node.name))) {
    require(plan.job().demand.parts.front().selector != overflow_name, overflow_keeps_its_limits,
            "{} asked for an overflow worker, and gets {}", run.id, node.name);
    return;
  }
  env_.count("run on an overflow worker");
  // A worker says how long it has left, so a late message makes its end seem later.
  const Duration error = env_.can_happen(Incident::late_message) ? Network::longest_delay : Duration{};
  require(!node.outer_job_ends || (run.time_limit && run.started + *run.time_limit <= *node.outer_job_ends + error),
          overflow_keeps_its_limits, "{} may outlast {}", run.id, node.name);
}

void Checker::check_succession(const KnownRun& earlier) const {
  const PlannedJob& plan = *earlier.plan;
  const bool is_retried = plan.job().retries > 0 && earlier.outcome && !earlier.outcome->succeeded();
  require(plan.job().requeue || !earlier.began, lost_node_loses_no_job, "task {} may not start twice, and does",
          earlier.run.id.task);
  require(plan.requeued || plan.may_yield || is_retried || met_trouble(earlier), promise_for(earlier),
          "{} is replaced, although no node of it was lost", earlier.run.id);
  if (earlier.may_be_lost_by_restore && earlier.outcome && earlier.outcome->succeeded() && !plan.requeued) {
    env_.count("run repeated after a restore");
  }
  if (is_on_overflow_worker(earlier.run.placement.front()) && nodes_.at(earlier.addresses.front()).is_leaving) {
    env_.count("run requeued from an overflow worker");
  }
}

void Checker::on_restore(Time backup_began) {
  restored_at_ = env_.now();
  for (KnownRun& run : all_runs_) {
    run.missed_by_backup = run.run.started > backup_began;
    run.is_in_backup = !run.missed_by_backup;
    run.may_be_lost_by_restore = run.may_be_lost_by_restore || run.remembered_by.size() < run.addresses.size();
    run.was_forgotten_at_restore = run.began && !run.remembered_by.contains(run.addresses.front());
    if (is_undisturbed(run)) {
      env_.count("run goes on across a restore");
    }
  }
  std::erase_if(runs_, [](const auto& entry) { return entry.second->missed_by_backup; });
}

void Checker::on_worker_exit(const std::string& address) const {
  for (const auto& [id, process] : nodes_.at(address).processes) {
    require(address != process.run->addresses.front() || met_trouble(*process.run), overflow_keeps_its_limits,
            "{} is sent away while {} runs there", address, id);
  }
}

void Checker::on_launched(const std::string& address, const worker::RunRecord& record) {
  KnownNode& node = nodes_.at(address);
  require(node.ordered.contains(record.run), nothing_handed_out_twice, "{} starts before it is on the master's disk",
          record.run);
  KnownRun& run = *node.ordered.at(record.run);
  if (address == run.addresses.front()) {
    require(!std::exchange(run.began, true),
            met_trouble(run) && !run.is_in_backup ? lost_node_loses_no_job : promise_for(run), "{} starts twice",
            record.run);
  }
  check_is_only_attempt(run);
  run.remembered_by.insert(address);
  node.processes[record.run] = {record, &run, env_.now(), record.suspended};
  check_capacity(node);
  check_licences();
}

// A real supervisor ends every part at its time limit, and the simulated one only the script.
void Checker::check_is_only_attempt(const KnownRun& run) const {
  for (const auto& [address, node] : nodes_) {
    for (const auto& [id, process] : node.processes) {
      const KnownRun& other = *process.run;
      const bool is_out_of_time =
          !process.was_suspended && other.run.time_limit && process.began + *other.run.time_limit < env_.now();
      if (id.task != run.run.id.task || &other == &run || is_out_of_time) {
        continue;
      }
      require(may_be_given_up_alive(other) || may_be_given_up_alive(run), never_two_attempts_at_once,
              "{} starts while {} runs on {}", run.run.id, id, address);
      env_.count("attempts overlap with consent");
    }
  }
}

void Checker::check_capacity(const KnownNode& node) const {
  Resources held;
  std::set<std::uint32_t> cpus;
  std::map<std::uint32_t, Gpus> cards;
  for (const auto& [run, process] : node.processes) {
    held += process.record.held;
    held.cpus -= process.record.suspended ? process.record.held.cpus : Cpus{};
    for (const std::uint32_t cpu : (process.record.suspended ? worker::CpuSet{} : process.record.cpus).members()) {
      cpus.insert(cpu);
    }
    for (const GpuShare& share : process.record.cards) {
      require((cards[share.card] += share.amount) <= one_gpu, nothing_handed_out_twice,
              "GPU {} of {} is given out more than once", share.card, node.name);
    }
  }
  require(node.hardware.total().covers(held), nothing_handed_out_twice, "{} runs more than it has room for", node.name);
  require(std::ssize(cpus) == held.cpus.value, nothing_handed_out_twice, "jobs on {} share a cpu", node.name);
}

void Checker::check_licences() const {
  const auto in_use = std::ranges::count_if(
      all_runs_, [&](const KnownRun& run) { return run.plan->needs_licence() && is_undisturbed(run); });
  require(in_use <= licences, nothing_handed_out_twice, "{} licences are in use", in_use);
  const auto with_silent = std::ranges::count_if(all_runs_, [&](const KnownRun& run) {
    return run.plan->needs_licence() && is_live(run) && !may_be_given_up_alive(run);
  });
  require(with_silent <= licences, never_two_attempts_at_once, "the licence of a silent run is handed out again");
}

void Checker::on_told_to_stop(const std::string& address, RunId id) {
  const KnownNode& node = nodes_.at(address);
  const KnownRun& run = *node.processes.at(id).run;
  const PlannedJob& plan = *run.plan;
  if (run.missed_by_backup) {
    env_.count("run missed by the backup is stopped");
    return;
  }
  if (address != run.addresses.front() || node.is_leaving || plan.requeued || plan.cancelled.contains(id.task) ||
      plan.client_may_be_gone || plan.may_yield) {
    return;
  }
  require(met_trouble(run), promise_for(run), "{} is killed, although no node of it was lost", id);
  // The other parts of a wide run were stopped, and a licence may have gone to a job that has started since.
  const bool lost_its_licence = plan.needs_licence() && std::ranges::any_of(all_runs_, [&](const KnownRun& other) {
                                  return other.plan->needs_licence() && other.run.started > run.run.started;
                                });
  const bool is_adoptable = plan.job().requeue && run.addresses.size() == 1 && !lost_its_licence;
  require(!is_adoptable || run.was_replaced, lost_node_loses_no_job, "{} is killed, and was not replaced", id);
}

void Checker::on_gone(const std::string& address, RunId id, const std::optional<Outcome>& outcome) {
  KnownRun& run = *nodes_.at(address).processes.extract(id).mapped().run;
  if (address == run.addresses.front()) {
    run.outcome = outcome;
    run.ended = env_.now();
  }
}

void Checker::check(const NodeView& node) const {
  Resources held;
  for (const NodeTask& task : node.tasks) {
    held += task.resources;
  }
  require(node.hardware.total().covers(held), nothing_handed_out_twice, "the master has overfilled {}", node.name);
  require(node.state == NodeState::down || node.state == NodeState::draining || node.state == NodeState::drained ||
              node.state == NodeState::expected || held + node.free == node.hardware.total(),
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
  const KnownRun* last = latest(task);
  const Promise promise = last == nullptr ? jobs_outlive_daemons : promise_for(*last);
  require(told.succeeded() || !view.reason.empty(), nothing_silently_dropped, "task {} failed for no reason", task);
  if (told.ending == Ending::cancelled && plan.is_allocation() && !plan.cancelled.contains(task)) {
    require(plan.client_may_be_gone, steps_follow_their_client, "allocation {} ended: {}", task, view.reason);
    env_.count("allocation cancelled without its client");
  } else if (told.ending == Ending::exited && plan.is_allocation()) {
    require(plan.finish_code && told.exit_code == plan.finish_code, steps_follow_their_client,
            "allocation {} did not end as its client said", task);
    env_.count("allocation finished by its client");
  } else if (told.ending == Ending::cancelled) {
    require(plan.cancelled.contains(task), kernel_says_who_you_are, "task {} was cancelled by another", task);
  } else if (told.ending == Ending::dependency) {
    require(plan.after && last == nullptr && may_have_failed(plans_[*plan.after]), nothing_silently_dropped,
            "task {} ended: {}", task, view.reason);
  } else if (told.interrupted()) {
    require(!plan.job().requeue, lost_node_loses_no_job, "task {} was not requeued: {}", task, view.reason);
    const bool was_stopped_on_its_way = last != nullptr && last->was_ordered_to_stop && !last->began;
    const bool has_yielded = told.ending == Ending::preempted || (told.never_began() && was_stopped_on_its_way);
    require(last != nullptr && (met_trouble(*last) || (plan.may_yield && has_yielded)), promise, "task {} ended: {}",
            task, view.reason);
  } else {
    require(last != nullptr && last->outcome && view.run && view.run->id == last->run.id &&
                last->outcome->ending == told.ending && last->outcome->exit_code == told.exit_code,
            promise, "task {} did not end as the master says: {}", task, view.reason);
  }
}

// Of a run that was given up, or had parts that ended at different times, only the master knows the end.
void Checker::check_usage(Uid user, const UsageSum& usage) const {
  std::int64_t started = 0;
  double least = 0;
  double most = 0;
  for (const auto& [id, run] : runs_) {
    if (run->plan->owner != user) {
      continue;
    }
    ++started;
    const bool is_exact = run->outcome && run->addresses.size() == 1 && !met_trouble(*run);
    const double cpu_seconds = in_seconds((is_exact ? run->ended : env_.now()) - run->run.started) *
                               static_cast<double>(run->run.total().cpus.value);
    least += is_exact ? cpu_seconds : 0;
    most += cpu_seconds;
  }
  const Promise promise = env_.features().keep_finished ? retention_prunes_only_the_old : nothing_silently_dropped;
  require(usage.started == started, promise, "user {} had {} runs, and is charged for {}", user, started,
          usage.started);
  require(least <= usage.cpu_seconds && usage.cpu_seconds <= most, promise,
          "user {} used {} to {} cpu seconds, and is charged for {}", user, least, most, usage.cpu_seconds);
}

bool Checker::has_succeeded(JobId task) const {
  return std::any_of(runs_.lower_bound({task, {}}), runs_.lower_bound({task + 1, {}}),
                     [](const auto& entry) { return entry.second->outcome && entry.second->outcome->succeeded(); });
}

bool Checker::may_have_failed(const PlannedJob& plan) const {
  return plan.after || !plan.cancelled.empty() || std::ranges::any_of(all_runs_, [&](const KnownRun& run) {
           return run.plan == &plan &&
                  (!run.outcome || !run.outcome->succeeded() || run.was_ordered_to_stop || met_trouble(run));
         });
}

const Checker::KnownRun* Checker::find(RunId run) const { return runs_.contains(run) ? runs_.at(run) : nullptr; }

std::vector<const Checker::KnownRun*> Checker::live_runs() const {
  std::vector<const KnownRun*> live;
  for (const auto& [id, run] : runs_) {
    if (is_live(*run)) {
      live.push_back(run);
    }
  }
  return live;
}

bool Checker::is_live(const KnownRun& run) const {
  const auto& processes = nodes_.at(run.addresses.front()).processes;
  return processes.contains(run.run.id) && processes.at(run.run.id).run == &run;
}

// Only with someone's consent, or if a restore has taken it from the master's memory.
bool Checker::may_be_given_up_alive(const KnownRun& run) const {
  const PlannedJob& plan = *run.plan;
  const bool may_run_twice =
      plan.job().requeue && (plan.job().requeue_on_silence || env_.features().requeue_on_silence);
  return find(run.run.id) != &run || (met_trouble(run) && (may_run_twice || plan.requeued || plan.was_forced));
}

bool Checker::met_trouble(const KnownRun& run) const {
  return run.missed_by_backup || run.may_be_lost_by_restore ||
         std::ranges::any_of(run.addresses, [&](const auto& address) { return had_trouble(address, run.run.started); });
}

bool Checker::may_be_ending(const KnownRun& run) const {
  const PlannedJob& plan = *run.plan;
  return !is_undisturbed(run) || run.was_ordered_to_stop || plan.cancelled.contains(run.run.id.task) || plan.requeued ||
         plan.may_yield || plan.client_may_be_gone || plan.finish_code.has_value();
}

bool Checker::had_trouble(const std::string& address, Time since) const {
  const KnownNode& node = nodes_.at(address);
  return node.is_leaving || node.troubled >= since;
}

bool Checker::has_lost_a_node(const PlannedJob& plan) const {
  const auto has_left = [&](const std::string& address) { return nodes_.at(address).is_leaving; };
  return std::ranges::any_of(all_runs_, [&](const KnownRun& run) {
    return run.plan == &plan && std::ranges::any_of(run.addresses, has_left);
  });
}

bool Checker::has_had_session(const std::string& address) const {
  return nodes_.contains(address) && nodes_.at(address).has_had_session;
}

bool Checker::was_dismissed(const std::string& address) const {
  return nodes_.contains(address) && nodes_.at(address).was_dismissed;
}

Checker::KnownRun* Checker::latest(JobId task) const {
  const auto found = std::make_reverse_iterator(runs_.lower_bound({task + 1, {}}));
  return found != runs_.rend() && found->first.task == task ? found->second : nullptr;
}

}  // namespace allot::faults
