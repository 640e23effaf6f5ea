#include "tests/faults/simulated_node.h"

#include "common/vocabulary/overloaded.h"

namespace allot {

void SimulatedNode::restart_worker(Time now) {
  worker::Core::Setup setup{.node = name_, .boot_id = std::to_string(boots_), .first_nonce = ++worker_starts_ << 32U};
  for (const auto& [page, record] : ledger_) {
    setup.records.push_back(record);
  }
  core_.emplace(std::move(setup));
  core_->on_connected(now);
}

void SimulatedNode::reboot(Time now) {
  ++boots_;
  processes_.clear();
  ledger_.clear();  // it is never synced
  restart_worker(now);
}

void SimulatedNode::receive(const link::Down& message, Time now) {
  if (core_) {
    core_->on_message(message, now);
  }
}

void SimulatedNode::launch(const worker::Assignment& assignment, Time now) {
  const auto& [job, run, payload] = assignment.order;
  const auto& arguments = job.request.launch.arguments;
  ledger_[assignment.record.page] = assignment.record;
  Supervised& process = processes_[run.id] = {.page = assignment.record.page, .ends = Time::max()};
  if (run.placement.front().node == name_) {
    starts_.push_back(run.id);
    process.ends = now + std::chrono::seconds{std::stoi(arguments.at(0))};
    process.outcome.exit_code = std::stoi(arguments.at(1));
  }
}

std::vector<link::Up> SimulatedNode::advance(Time now) {
  std::erase_if(processes_, [&](const auto& entry) {
    const auto& [run, process] = entry;
    if (process.ends <= now) {
      const auto& end = ledger_.at(process.page).end =
          link::RunEnded{.run = run, .time = now, .outcome = process.outcome};
      if (core_) {
        core_->on_report({worker::Finished{.end = *end}}, now);
      }
    }
    return process.ends <= now;
  });

  std::vector<link::Up> sent;
  const Overloaded carry_out{
      [&](const link::Up& message) { sent.push_back(message); },
      [&](const worker::Survey&) { core_->on_surveyed({.hardware = {.cpus = cpus, .memory = Megabytes{4096}}}, now); },
      [&](const worker::Assign& assign) { launch(assign.assignment, now); },
      [&](const worker::Instruct& instruct) {
        const auto* stop = std::get_if<link::StopRun>(&instruct.instruction.body);
        if (const auto process = processes_.find(instruct.run); stop != nullptr && process != processes_.end()) {
          process->second.ends = std::min(process->second.ends, now + std::chrono::seconds{2});
          process->second.outcome = stop->outcome;
        }
      },
      [&](const worker::Save& save) { ledger_[save.record.page] = save.record; },
      [&](const worker::Erase& erase) { ledger_.erase(erase.page); },
      [](const auto& /*concerns no promise*/) {},
  };
  while (core_ && (core_->advance(now), core_->has_effects())) {
    for (const worker::Effect& effect : core_->take_effects()) {
      std::visit(carry_out, effect);
    }
  }
  return sent;
}

Cpus SimulatedNode::cpus_in_use() const {
  Cpus in_use;
  for (const auto& [run, process] : processes_) {
    in_use += ledger_.at(process.page).held.cpus;
  }
  return in_use;
}

}  // namespace allot
