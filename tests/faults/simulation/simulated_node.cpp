#include "tests/faults/simulation/simulated_node.h"

#include <algorithm>

#include "common/model/overloaded.h"

namespace allot::faults {

SimulatedNode::SimulatedNode(std::string name, std::uint32_t cards, Environment& env, Network& network,
                             Checker& checker)
    : name_(std::move(name)), env_(env), network_(network), checker_(checker) {
  const GpuCard card{.model = "card", .memory = Megabytes{1024}};
  machine_.hardware = {.cpus = Cpus{4}, .memory = Megabytes{4096}, .gpus = std::vector(cards, card)};
  machine_.cards.resize(cards, {.description = card});
  for (std::uint32_t cpu = 0; cpu < machine_.hardware.cpus.value; ++cpu) {
    machine_.cpus.push_back({.number = cpu, .core = cpu});
  }
  checker_.add_node(name_, machine_.hardware);
}

void SimulatedNode::run_tick() {
  inject_faults();
  if (!core_ && env_.now() >= worker_due_) {
    start_worker();
  }
  if (core_ && !is_connected_ && network_.reaches(name_) && env_.one_in(2)) {
    is_connected_ = true;
    core_->on_connected(env_.now());
  }
  if (master_may_be_unaware_of_boot_) {
    checker_.on_trouble(name_);
  }
  supervise();
  work();
}

void SimulatedNode::inject_faults() {
  if (worker_due_ == Time::max()) {
    return;
  }
  if (env_.happens(Incident::network_cut)) {
    env_.trace("{} is cut off", name_);
    network_.cut_off(name_, env_.within(60s));
    notice_master_gone();
  } else if (env_.happens(Incident::reboot)) {
    reboot();
  } else if (env_.happens(Incident::supervisor_crash) && !processes_.empty()) {
    kill_supervisor(std::next(processes_.begin(), env_.below(processes_.size()))->first);
  }
}

void SimulatedNode::notice_master_gone() {
  if (core_ && env_.one_in(2) && std::exchange(is_connected_, false)) {
    core_->on_disconnected();
  }
}

void SimulatedNode::start_worker() {
  env_.trace("the worker of {} starts", name_);
  worker::Core::Setup setup{.node = name_, .boot_id = std::to_string(boots_), .first_nonce = ++worker_starts_ << 32U};
  for (const auto& [page, record] : journal_) {
    setup.records.push_back(record);
  }
  core_.emplace(std::move(setup));
}

void SimulatedNode::kill_worker() {
  env_.trace("the worker of {} dies", name_);
  core_.reset();
  is_connected_ = false;
  session_ = 0;
  worker_due_ = env_.within(env_.one_in(6) ? 40s : 4s);
}

void SimulatedNode::kill_supervisor(RunId run) {
  env_.trace("the supervisor of {} on {} dies", run, name_);
  processes_.erase(run);
  checker_.on_gone(name_, run, std::nullopt);
  checker_.on_trouble(name_);
}

void SimulatedNode::reboot() {
  env_.trace("{} loses power", name_);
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
  reboot();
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
    if (now < process.ends) {
      return false;
    }
    env_.trace("{} ends on {}: {}", run, name_, process.outcome.reason());
    worker::RunRecord record = process.record;
    record.end = {.run = run, .time = now, .outcome = process.outcome};
    write(record.page, record);
    checker_.on_gone(name_, run, process.outcome);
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

void SimulatedNode::receive(const link::Down& message) {
  if (core_ && is_connected_) {
    if (message.session == session_ && std::holds_alternative<link::Heartbeat>(message.body)) {
      master_may_be_unaware_of_boot_ = false;
    }
    core_->on_message(message, env_.now());
  }
}

void SimulatedNode::relay(link::Relayed frame) {
  if (core_) {
    core_->on_client_frame(std::move(frame));
  }
}

// The worker may die between any two of its deeds.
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
                   network_.post({name_, message});
                 },
                 [&](const worker::DetectHardware&) { core_->on_hardware_detected(machine_, env_.now()); },
                 [&](const worker::Assign& assign) { launch(assign.assignment); },
                 [&](const worker::Instruct& instruct) {
                   if (const auto* order = std::get_if<link::StopRun>(&instruct.instruction.body)) {
                     stop(*order);
                   }
                 },
                 [&](const worker::Save& save) { write(save.record.page, save.record); },
                 [&](const worker::Erase& erase) { write(erase.page, std::nullopt); },
                 [&](const link::Relayed& frame) { replies_.push_back(frame); },
                 [](const auto& /*concerns no promise*/) {},
             },
             effect);
}

void SimulatedNode::launch(const worker::Assignment& assignment) {
  const Run& run = assignment.order.run;
  env_.trace("{} begins on {}", run.id, name_);
  checker_.on_launched(assignment);
  write(assignment.record.page, assignment.record);
  Supervised& process = processes_[run.id] = {.record = assignment.record};
  if (run.placement.front().node != name_) {
    return;
  }
  process.ends = env_.within(env_.one_in(8) ? 90s : 15s);
  process.outcome.exit_code = env_.one_in(3) ? env_.below(100) : 0;
  if (run.time_limit && process.ends > env_.now() + *run.time_limit) {
    process.ends = env_.now() + *run.time_limit;
    process.outcome = {.ending = Ending::time_limit};
  }
}

void SimulatedNode::stop(const link::StopRun& order) {
  if (const auto found = processes_.find(order.run); found != processes_.end()) {
    env_.trace("{} is told to stop on {}: {}", order.run, name_, order.outcome.reason());
    checker_.on_told_to_stop(name_, order.run);
    if (const Time dies = env_.within(5s); dies < found->second.ends) {
      found->second.ends = dies;
      found->second.outcome = order.outcome;
    }
  }
}

}  // namespace allot::faults
