#include "tests/faults/simulation/simulated_node.h"

#include <algorithm>
#include <csignal>

#include "common/link/keys.h"
#include "common/model/overloaded.h"

namespace allot::faults {

SimulatedNode::SimulatedNode(Description description, Environment& env, Network& network, Checker& checker)
    : name_(std::move(description.name)),
      address_(std::move(description.address)),
      outer_job_(description.outer_job),
      env_(env),
      network_(network),
      checker_(checker) {
  const GpuCard card{.model = "card", .memory = Megabytes{1024}};
  machine_.hardware = {.cpus = Cpus{4}, .memory = Megabytes{4096}, .gpus = std::vector(description.cards, card)};
  machine_.cards.resize(description.cards, {.description = card});
  for (std::uint32_t cpu = 0; cpu < machine_.hardware.cpus.value; ++cpu) {
    machine_.cpus.push_back({.number = cpu, .core = cpu});
  }
  checker_.add_node(address_, name_, machine_.hardware, outer_job_ ? outer_job_->ends : std::nullopt);
}

void SimulatedNode::run_tick() {
  if (is_gone()) {
    return;
  }
  inject_faults();
  if (!core_ && env_.now() >= worker_due_ && (!outer_job_ || worker_starts_ == 0)) {
    start_worker();
  }
  for (const Party host : master_hosts) {
    connect(host);
  }
  if (master_may_be_unaware_of_boot_) {
    checker_.on_trouble(address_);
  }
  if (outer_job_ && outer_job_->ends && env_.now() >= *outer_job_->ends) {
    checker_.on_leaving(address_);
  }
  supervise();
  probe_steps();
  work();
  if (core_ && core_->has_left()) {
    exit_worker();
  } else if (outer_job_ && !core_) {
    env_.count("overflow worker killed outright");
    die_for_good();
  }
}

// Every node has joined the first host.
void SimulatedNode::connect(Party host) {
  const bool is_known = host == Party::first || std::ranges::count(known_masters_.masters, endpoint_of(host)) > 0;
  if (core_ && is_known && !connected_.contains(host) && network_.reaches(address_) && env_.one_in(2)) {
    connected_.insert(host);
    core_->on_connected(env_.now(), endpoint_of(host));
  }
}

void SimulatedNode::cancel_outer_job() {
  if (core_) {
    env_.trace("the outer job of {} is cancelled", address_);
    checker_.on_leaving(address_);
    core_->leave(env_.now());
  }
}

void SimulatedNode::exit_worker() {
  checker_.on_worker_exit(address_);
  die_for_good();
}

void SimulatedNode::inject_faults() {
  if (env_.happens(Incident::network_cut)) {
    env_.trace("{} is cut off", address_);
    network_.cut_off(address_, env_.within(60s));
    for (const Party host : master_hosts) {
      notice_master_gone(host);
    }
  } else if (env_.happens(Incident::reboot)) {
    reboot();
  } else if (env_.happens(Incident::supervisor_crash) && !processes_.empty()) {
    kill_supervisor(std::next(processes_.begin(), env_.below(processes_.size()))->first);
  }
}

void SimulatedNode::notice_master_gone(Party host) {
  if (core_ && (host == Party::first || env_.features().standby) && env_.one_in(2) && connected_.erase(host) > 0) {
    core_->on_disconnected(endpoint_of(host));
  }
}

void SimulatedNode::start_worker() {
  env_.trace("the worker of {} starts", address_);
  worker::Core::Setup setup{.node = name_, .boot_id = std::to_string(boots_), .first_nonce = ++worker_starts_ << 32U};
  for (const auto& [page, record] : journal_) {
    setup.records.push_back(record);
  }
  if (outer_job_) {
    setup.lease = {.ends = outer_job_->ends, .idle_time = outer_job_->idle_time};
  }
  setup.known = known_masters_;
  core_.emplace(std::move(setup));
}

void SimulatedNode::kill_worker() {
  env_.trace("the worker of {} dies", address_);
  core_.reset();
  connected_.clear();
  session_ = 0;
  relay_session_ = 0;
  worker_due_ = env_.within(env_.one_in(6) ? 40s : 4s);
}

void SimulatedNode::kill_supervisor(RunId run) {
  env_.trace("the supervisor of {} on {} dies", run, address_);
  processes_.erase(run);
  checker_.on_gone(address_, run, std::nullopt);
  checker_.on_trouble(address_);
}

void SimulatedNode::reboot() {
  env_.trace("{} loses power", address_);
  ++boots_;
  master_may_be_unaware_of_boot_ = true;
  kill_worker();
  while (!processes_.empty()) {
    kill_supervisor(processes_.begin()->first);
  }
  for (const auto& [page, versions] : std::exchange(versions_, {})) {
    const std::size_t lost = env_.below(4);
    write(page, lost < versions.size() ? versions[versions.size() - 1 - lost] : std::nullopt);
  }
}

void SimulatedNode::die_for_good() {
  env_.trace("{} is gone for good", address_);
  kill_worker();
  while (!processes_.empty()) {
    kill_supervisor(processes_.begin()->first);
  }
  checker_.on_leaving(address_);
  journal_.clear();
  worker_due_ = Time::max();
}

void SimulatedNode::write(std::uint32_t page, const std::optional<worker::RunRecord>& record) {
  versions_[page].push_back(record);
  if (record) {
    journal_[page] = *record;
  } else {
    journal_.erase(page);
  }
}

void SimulatedNode::supervise() {
  const Time now = env_.now();
  std::erase_if(processes_, [&](auto& entry) {
    auto [run, process] = std::tie(entry.first, entry.second);
    if (now < process.ends || (process.record.suspended && !process.is_stopping)) {
      if (core_ && env_.one_in(8)) {
        core_->on_report({worker::Usage{.sample = {.run = run}}}, now);
      }
      return false;
    }
    env_.trace("{} ends on {}: {}", run, address_, process.outcome.reason());
    worker::RunRecord record = process.record;
    record.end = {.run = run, .time = now, .outcome = process.outcome};
    write(record.page, record);
    checker_.on_gone(address_, run, process.outcome);
    if (core_) {
      core_->on_report({worker::Finished{.end = *record.end}}, now);
    }
    return true;
  });
  for (const auto& [page, record] : journal_) {
    if (core_ && !record.end && !processes_.contains(record.run) && env_.one_in(3)) {
      core_->on_abandoned(record.run, {.ending = Ending::node_lost, .detail = "its supervisor is gone"}, now);
    }
  }
}

// Like a real supervisor, which learns only so that a step was closed while its node was away.
void SimulatedNode::probe_steps() {
  for (const auto& [run, process] : processes_) {
    for (const auto& [step, label] : process.steps) {
      if (env_.one_in(8)) {
        send_step_bytes({.run = run, .step = step, .bytes = label});
      }
    }
  }
}

void SimulatedNode::send_step_bytes(link::StepBytes traffic) {
  if (core_) {
    core_->on_report({std::move(traffic)}, env_.now());
  }
}

std::vector<std::string> SimulatedNode::step_labels() const {
  std::vector<std::string> labels;
  for (const auto& [run, process] : processes_) {
    for (const auto& [step, label] : process.steps) {
      labels.push_back(label);
    }
  }
  return labels;
}

void SimulatedNode::receive(Party from, const link::Down& message) {
  if (core_ && outer_job_ && std::holds_alternative<link::Refused>(message.body)) {
    exit_worker();
  } else if (core_ && connected_.contains(from)) {
    if (message.session == session_ && std::holds_alternative<link::Heartbeat>(message.body)) {
      master_may_be_unaware_of_boot_ = false;
    }
    core_->on_message(message, env_.now(), endpoint_of(from));
  }
}

void SimulatedNode::relay(link::Relayed frame) {
  if (core_) {
    core_->on_client_frame(std::move(frame));
  }
}

void SimulatedNode::close_client(std::uint64_t connection) {
  if (core_) {
    core_->on_client_closed(connection);
  }
}

// The worker may die between any two effects.
void SimulatedNode::work() {
  while (core_ && (core_->advance(env_.now()), core_->has_effects())) {
    std::vector<worker::Effect> effects = core_->take_effects();
    // What is for a supervisor is written last, as in the daemon.
    std::ranges::stable_partition(effects, [](const worker::Effect& effect) {
      return !std::holds_alternative<worker::Assign>(effect) && !std::holds_alternative<worker::Instruct>(effect);
    });
    for (const worker::Effect& effect : effects) {
      if (env_.happens(Incident::worker_crash)) {
        kill_worker();
        return;
      }
      carry_out(effect);
    }
  }
}

void SimulatedNode::carry_out(const worker::Effect& effect) {
  std::visit(Overloaded{
                 [&](const link::Up& message) {
                   session_ = message.session;
                   network_.post({address_, digest(address_), message, followed_});
                 },
                 [&](const worker::Follow& follow) { followed_ = host_at(follow.endpoint); },
                 [&](const worker::Ask& ask) {
                   network_.post({address_, digest(address_), ask.message, host_at(ask.endpoint)});
                 },
                 [&](const worker::KnownMasters& known) { known_masters_ = known; },
                 [&](const worker::DetectHardware&) { core_->on_hardware_detected(machine_, env_.now()); },
                 [&](const worker::Assign& assign) { launch(assign.assignment); },
                 [&](const worker::Instruct& instruct) { instruct_supervisor(instruct); },
                 [&](const worker::Save& save) { write(save.record.page, save.record); },
                 [&](const worker::Erase& erase) { write(erase.page, std::nullopt); },
                 [&](const link::Relayed& frame) { replies_.push_back(frame); },
                 [&](const worker::SessionOpened&) { relay_session_ = ++relay_sessions_; },
                 [&](const worker::SessionEnded&) { relay_session_ = 0; },
                 [](const auto& /*concerns no promise*/) {},
             },
             effect);
}

void SimulatedNode::launch(const worker::Assignment& assignment) {
  const Run& run = assignment.order.run;
  env_.trace("{} begins on {}", run.id, address_);
  checker_.on_launched(address_, assignment.record);
  write(assignment.record.page, assignment.record);
  Supervised& process = processes_[run.id] = {.record = assignment.record, .paused = env_.now()};
  if (run.placement.front().node != name_) {
    return;
  }
  if (assignment.order.job.request.launch.program != Program::allocation) {
    process.ends = env_.within(env_.one_in(8) ? 90s : 15s);
    process.outcome.exit_code = env_.one_in(3) ? env_.below(100) : 0;
  }
  if (run.time_limit && process.ends > env_.now() + *run.time_limit) {
    process.ends = env_.now() + *run.time_limit;
    process.outcome = {.ending = Ending::time_limit};
  }
}

void SimulatedNode::instruct_supervisor(const worker::Instruct& instruct) {
  const auto found = processes_.find(instruct.run);
  if (found == processes_.end()) {
    return;
  }
  Supervised& process = found->second;
  std::visit(Overloaded{
                 [&](const link::StopRun& order) { stop(process, order); },
                 [&](const worker::Suspend&) { set_suspended(process, true); },
                 [&](const worker::Continue& order) {
                   process.record.cpus = order.bound;
                   set_suspended(process, false);
                 },
                 [&](const link::StepBytes& traffic) {
                   process.steps.emplace(traffic.step, traffic.bytes);
                   step_events_.push_back({.traffic = traffic});
                 },
                 [&](const link::CloseStep& order) {
                   if (const auto step = process.steps.extract(order.step)) {
                     step_events_.push_back({.traffic = {order.run, order.step, step.mapped()}, .closed = true});
                   }
                 },
                 [](const auto& /*concerns no promise*/) {},
             },
             instruct.instruction.body);
}

void SimulatedNode::set_suspended(Supervised& process, bool suspended) {
  if (std::exchange(process.record.suspended, suspended) == suspended) {
    return;
  }
  env_.trace("{} is {} on {}", process.record.run, suspended ? "suspended" : "continued", address_);
  const Duration pause = env_.now() - std::exchange(process.paused, env_.now());
  if (!suspended && !process.is_stopping && process.ends != Time::max()) {
    process.ends += pause;
  }
  write(process.record.page, process.record);
  checker_.on_suspension(address_, process.record);
}

void SimulatedNode::stop(Supervised& process, const link::StopRun& order) {
  env_.trace("{} is told to stop on {}: {}", order.run, address_, order.outcome.reason());
  checker_.on_told_to_stop(address_, order.run);
  if (!std::exchange(process.is_stopping, true) && process.record.suspended && process.ends != Time::max()) {
    process.ends += env_.now() - process.paused;
  }
  if (const Time dies = env_.within(5s); dies < process.ends) {
    process.ends = dies;
    process.outcome = order.outcome;
    if (!process.outcome.exit_code) {
      process.outcome.signal = SIGTERM;
    }
  }
}

}  // namespace allot::faults
