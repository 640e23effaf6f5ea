#include "worker/core/run_table.h"

#include <algorithm>

#include "common/text/lists.h"
#include "common/text/units.h"
#include "worker/core/binding.h"
#include "worker/core/gpu_binding.h"

namespace allot::worker {
namespace {

Resources in_use_of(Resources held, bool suspended) {
  held.cpus = suspended ? Cpus{} : held.cpus;
  return held;
}

Resources in_use_by(const RunRecord& record) { return in_use_of(record.held, record.suspended); }

}  // namespace

RunTable::RunTable(std::string node, std::vector<RunRecord> records, std::vector<Effect>& effects)
    : node_(std::move(node)), effects_(effects) {
  for (auto& record : records) {
    pages_in_use_.resize(std::max<std::size_t>(pages_in_use_.size(), record.page + 1));
    pages_in_use_[record.page] = true;
    const auto run = record.run;
    if (record.end) {
      ended_[run] = std::move(record);
    } else {
      held_ += in_use_by(record);
      running_[run].record = std::move(record);
    }
  }
}

void RunTable::set_machine(Machine machine) {
  machine_ = std::move(machine);
  start_what_fits();
}

void RunTable::start(link::StartRun order) {
  const auto run = order.run.id;
  if (knows(run)) {
    return;
  }
  if (order.run.on(node_)->resources == Resources{}) {
    begin(std::move(order));
    return;
  }
  waiting_.push_back(std::move(order));
  start_what_fits();
}

bool RunTable::knows(RunId run) { return running_.contains(run) || ended_.contains(run) || waiting(run) != nullptr; }

bool RunTable::holds_cards() const {
  return std::ranges::any_of(running_, [](const auto& entry) { return !entry.second.record.cards.empty(); }) ||
         std::ranges::any_of(waiting_, [&](const auto& order) { return !order.run.on(node_)->cards.empty(); });
}

link::StartRun* RunTable::waiting(RunId run) {
  const auto found = std::ranges::find(waiting_, run, [](const auto& order) { return order.run.id; });
  return found == waiting_.end() ? nullptr : &*found;
}

void RunTable::start_what_fits() {
  std::erase_if(to_continue_,
                [&](RunId run) { return !running_.contains(run) || try_continue(running_.at(run).record); });
  // One that is too large for the empty node was placed before the node shrank, and waiting would not help it.
  const auto fits = [&](const Run& run) {
    return machine_.hardware.total().covers(held_ +
                                            in_use_of(run.on(node_)->resources, run.suspended_since.has_value()));
  };
  while (!waiting_.empty() && (running_.empty() || fits(waiting_.front().run))) {
    begin(std::move(waiting_.front()));
    waiting_.pop_front();
  }
}

RunRecord RunTable::new_record(const link::StartRun& order) {
  const auto page = std::find(pages_in_use_.begin(), pages_in_use_.end(), false) - pages_in_use_.begin();
  pages_in_use_.resize(std::max<std::size_t>(pages_in_use_.size(), page + 1));
  pages_in_use_[page] = true;
  const auto& allotment = *order.run.on(node_);
  return {.page = static_cast<std::uint32_t>(page),
          .run = order.run.id,
          .owner = order.job.owner.uid,
          .held = allotment.resources,
          .memory_limited = allotment.memory_limited,
          .cards = allotment.cards,
          .suspended = order.run.suspended_since.has_value(),
          .one_thread_a_core = allotment.spare_threads > 0};
}

CpuSet RunTable::cpus_for(const RunRecord& record) const {
  if (machine_.cpus.empty()) {
    return {};
  }
  CpuSet taken;
  CpuSet taken_or_paused;
  for (const auto& [run, other] : running_) {
    if (run != record.run) {
      taken.add(other.record.suspended ? CpuSet{} : other.record.cpus);
      taken_or_paused.add(other.record.cpus);
    }
  }
  const std::vector<std::uint32_t> own = record.cpus.members();
  if (std::cmp_equal(own.size(), record.held.cpus.value) &&
      std::ranges::none_of(own, [&](std::uint32_t cpu) { return taken.contains(cpu); })) {
    return record.cpus;
  }
  CpuSet nearby;
  for (const auto& share : record.cards) {
    if (share.card < machine_.cards.size()) {
      nearby.add(machine_.cards[share.card].nearby);
    }
  }
  const CpuSet unused = choose_cpus(machine_.cpus, taken_or_paused, record.held.cpus.value, nearby);
  return std::cmp_equal(unused.members().size(), record.held.cpus.value)
             ? unused
             : choose_cpus(machine_.cpus, taken, record.held.cpus.value, nearby);
}

std::vector<Cpu> RunTable::cpus_to_use(const RunRecord& record) const {
  std::vector<Cpu> cpus;
  std::ranges::copy_if(machine_.cpus, std::back_inserter(cpus),
                       [&](const Cpu& cpu) { return record.cpus.contains(cpu.number); });
  return record.one_thread_a_core ? first_thread_of_each_core(std::move(cpus)) : cpus;
}

void RunTable::set_suspended(RunId run, bool suspended) {
  if (link::StartRun* order = waiting(run)) {
    order->run.suspended_since = suspended ? std::optional{order->run.started} : std::nullopt;
  } else if (const auto running = running_.find(run); running != running_.end()) {
    RunRecord& record = running->second.record;
    std::erase(to_continue_, run);
    if (suspended) {
      held_.cpus -= std::exchange(record.suspended, true) ? Cpus{} : record.held.cpus;
      effects_.emplace_back(Instruct{run, {Suspend{run}}});
    } else if (record.suspended) {
      to_continue_.push_back(run);
    }
  }
  start_what_fits();
}

bool RunTable::try_continue(RunRecord& record) {
  if (held_.cpus && held_.cpus + record.held.cpus > machine_.hardware.cpus) {
    return false;
  }
  record.suspended = false;
  record.cpus = cpus_for(record);
  held_.cpus += record.held.cpus;
  effects_.emplace_back(Instruct{record.run, {Continue{record.run, record.cpus, cpus_to_use(record)}}});
  return true;
}

void RunTable::begin(link::StartRun order) {
  auto record = new_record(order);
  record.cpus = cpus_for(record);
  if (!machine_.cgroup.empty()) {
    record.cgroup = fmt::format("{}/job-{}.{}", machine_.cgroup, record.run.task, record.run.attempt);
  }
  held_ += in_use_by(record);
  running_[record.run].record = record;
  effects_.emplace_back(Assign{{
      .order = std::move(order),
      .record = record,
      .node = node_,
      .cluster = settings_.cluster,
      .scratch_directory = machine_.scratch_directory,
      .kill_grace = settings_.kill_grace,
      .hooks = settings_.hooks,
      .gpu_variables = gpu_variables(machine_, record.cards),
      .denied_devices = devices_outside(machine_, record.cards),
      .cpus = cpus_to_use(record),
      .container_runtimes = machine_.container_runtimes,
  }});
}

link::RunEnded RunTable::withdraw(link::RunEnded end) {
  if (const auto ended = ended_.find(end.run); ended != ended_.end()) {
    return *ended->second.end;
  }
  if (const auto* order = waiting(end.run)) {
    auto& record = ended_[end.run] = new_record(*order);
    end.outcome = end.outcome.if_begun(false);
    record.end = end;
    effects_.emplace_back(Save{record});
    std::erase_if(waiting_, [&](const auto& other) { return other.run.id == end.run; });
    start_what_fits();
  }
  return end;
}

const RunRecord& RunTable::finish(const link::RunEnded& end) {
  auto& record = ended_[end.run] = std::move(running_.extract(end.run).mapped().record);
  record.end = end;
  held_ -= in_use_by(record);
  return record;
}

void RunTable::forget(RunId run) {
  if (const auto ended = ended_.extract(run)) {
    pages_in_use_[ended.mapped().page] = false;
    effects_.emplace_back(Erase{ended.mapped().page});
  }
}

bool RunTable::on_usage(const Usage& usage) {
  const auto running = running_.find(usage.sample.run);
  if (running == running_.end()) {
    return false;
  }
  const std::optional<Usage> before = std::exchange(running->second.usage, usage);
  stop_largest_if_out_of_memory();
  return usage.gpu_idle.has_value() != (before && before->gpu_idle) ||
         usage.sample.activity != (before ? before->sample.activity : "");
}

void RunTable::stop_largest_if_out_of_memory() {
  Megabytes in_use;
  Running* largest = nullptr;
  for (auto& [run, running] : running_) {
    if (!running.usage || running.being_evicted) {
      continue;
    }
    const auto& [record, usage, evicted] = running;
    // What a job has beyond its own limit is not held against the others: its supervisor is ending it.
    in_use += record.memory_limited ? std::min(usage->memory, record.held.memory) : usage->memory;
    if (!record.memory_limited && usage->memory > record.held.memory &&
        (largest == nullptr || usage->memory > largest->usage->memory)) {
      largest = &running;
    }
  }
  if (largest == nullptr || !machine_.hardware.memory || in_use <= machine_.hardware.memory) {
    return;
  }
  largest->being_evicted = true;
  const auto run = largest->record.run;
  const Outcome outcome{
      .ending = Ending::out_of_memory,
      .detail = fmt::format("out of memory: it reserved {}, and used {} when {} ran out of its {}",
                            largest->record.held.memory ? format_size(largest->record.held.memory) : "none",
                            format_size(largest->usage->memory), node_, format_size(machine_.hardware.memory))};
  effects_.emplace_back(Instruct{run, {link::StopRun{run, outcome}}});
}

std::vector<std::uint32_t> RunTable::on_cards(std::span<const CardReading> readings, Duration elapsed) {
  std::map<std::uint32_t, Gpus> held;
  for (const auto& [run, running] : running_) {
    for (const auto& share : running.record.cards) {
      held[share.card] += share.amount;
    }
  }
  for (const auto& [run, running] : running_) {
    const auto is_measured = [&](const GpuShare& share) {
      return share.card < readings.size() && readings[share.card].has_utilisation && readings[share.card].fault.empty();
    };
    GpuUse use{.run = run,
               .measured = !running.record.suspended && std::ranges::all_of(running.record.cards, is_measured),
               .watched = elapsed};
    for (const auto& share : running.record.cards) {
      if (share.card < readings.size() && share.amount) {
        const auto& reading = readings[share.card];
        use.worked = use.worked || reading.utilisation > 0;
        const double part = in_cards(share.amount) / in_cards(held[share.card]);
        use.busy += std::chrono::duration_cast<Duration>(elapsed * reading.utilisation * part);
        use.memory += Megabytes{static_cast<std::int64_t>(static_cast<double>(reading.memory.value) * part)};
      }
    }
    if (!running.record.cards.empty()) {
      effects_.emplace_back(Instruct{run, {use}});
    }
  }
  std::vector<std::uint32_t> unusable;
  for (std::uint32_t card = 0; card < readings.size(); ++card) {
    if (!readings[card].fault.empty() || (readings[card].in_use && !held.contains(card))) {
      unusable.push_back(card);
    }
  }
  return unusable;
}

std::vector<RunId> RunTable::unfinished() const {
  auto runs = transformed(running_, [](const auto& entry) { return entry.first; });
  extend(runs, transformed(waiting_, [](const auto& order) { return order.run.id; }));
  return runs;
}

std::vector<link::RunEnded> RunTable::ended() const {
  return transformed(ended_, [](const auto& entry) { return *entry.second.end; });
}

std::vector<link::Sample> RunTable::samples() const {
  std::vector<link::Sample> samples;
  for (const auto& [run, running] : running_) {
    if (running.usage) {
      samples.push_back(running.usage->sample);
    }
  }
  return samples;
}

std::vector<link::IdleCards> RunTable::idle_cards() const {
  std::vector<link::IdleCards> measured;
  for (const auto& [run, running] : running_) {
    if (running.usage && running.usage->gpu_idle && !running.record.suspended) {
      measured.push_back({run, *running.usage->gpu_idle});
    }
  }
  return measured;
}

}  // namespace allot::worker
