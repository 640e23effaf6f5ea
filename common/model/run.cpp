#include "common/model/run.h"

#include <algorithm>

#include "common/text/lists.h"
#include "common/text/units.h"

namespace allot {

std::string_view name_of(State state) {
  switch (state) {
    case State::pending:
      return "pending";
    case State::held:
      return "held";
    case State::running:
      return "running";
    case State::completed:
      return "completed";
    case State::failed:
      return "failed";
    case State::cancelled:
      return "cancelled";
  }
  std::unreachable();
}

std::uint32_t Tally::* counter_of(State state) {
  switch (state) {
    case State::pending:
      return &Tally::pending;
    case State::held:
      return &Tally::held;
    case State::running:
      return &Tally::running;
    case State::completed:
      return &Tally::completed;
    case State::failed:
      return &Tally::failed;
    case State::cancelled:
      return &Tally::cancelled;
  }
  std::unreachable();
}

Duration Run::run_time(Time until) const {
  return std::max(suspended_since.value_or(until) - started - suspended_for, Duration{});
}

std::optional<Time> Run::limit_time() const {
  return time_limit && !suspended_since ? std::optional{started + suspended_for + *time_limit} : std::nullopt;
}

std::optional<Duration> Run::limit_to_end_by(Time deadline, Time now) const {
  const Duration limit = std::chrono::floor<std::chrono::seconds>(run_time(now) + (deadline - now));
  if (limit >= time_limit.value_or(Duration::max())) {
    return std::nullopt;
  }
  return std::max<Duration>(limit, std::chrono::seconds{1});
}

Resources Run::total() const { return summed(placement, &Allotment::resources); }

std::vector<std::string> Run::node_names() const { return transformed(placement, &Allotment::node); }

std::vector<Allotment> Run::placement_of(std::uint32_t part) const {
  std::vector<Allotment> found;
  for (const Allotment& held : placement) {
    if (const auto share = std::ranges::find(held.parts, part, &PartShare::part); share != held.parts.end()) {
      found.emplace_back(held).tasks = share->tasks;
    }
  }
  return found;
}

const Allotment* Run::on(std::string_view node) const {
  const auto found = std::ranges::find(placement, node, &Allotment::node);
  return found == placement.end() ? nullptr : &*found;
}

Consumption& Consumption::operator+=(const Consumption& other) {
  cpu_time += other.cpu_time;
  peak_memory += other.peak_memory;
  gpu_time += other.gpu_time;
  peak_gpu_memory += other.peak_gpu_memory;
  return *this;
}

Outcome Outcome::if_begun(bool has_begun) const {
  Outcome outcome = *this;
  if (ending == Ending::node_fault || ending == Ending::node_lost) {
    outcome.ending = has_begun ? Ending::node_lost : Ending::node_fault;
  }
  return outcome;
}

bool Outcome::interrupted() const {
  switch (ending) {
    case Ending::exited:
    case Ending::signalled:
    case Ending::time_limit:
    case Ending::out_of_memory:
    case Ending::launch_failed:
    case Ending::cancelled:
    case Ending::dependency:
      return false;
    case Ending::requeued:
    case Ending::node_fault:
    case Ending::node_lost:
    case Ending::maintenance:
    case Ending::preempted:
      return true;
  }
  std::unreachable();
}

Outcome Outcome::for_its_steps() const {
  if (ending == Ending::exited || ending == Ending::signalled) {
    return {.ending = Ending::cancelled, .detail = "the job has ended"};
  }
  return {.ending = ending, .signal = signal, .detail = reason()};
}

Outcome Outcome::with_status_of(const Outcome& process) const {
  Outcome outcome = *this;
  outcome.exit_code = process.exit_code;
  outcome.signal = process.signal;
  return outcome;
}

State Outcome::final_state() const {
  if (succeeded()) {
    return State::completed;
  }
  return ending == Ending::cancelled || ending == Ending::dependency ? State::cancelled : State::failed;
}

std::string Outcome::reason() const {
  // A node names the peak that it had seen by then. The last samples and the other nodes come later.
  constexpr std::string_view peak = "its peak was ";
  if (const std::size_t at = detail.find(peak);
      ending == Ending::out_of_memory && at != std::string::npos && used.peak_memory) {
    return detail.substr(0, at + peak.size()) + format_size(used.peak_memory) +
           detail.substr(std::min(detail.find(';', at), detail.size()));
  }
  if (!detail.empty() || succeeded()) {
    return detail;
  }
  switch (ending) {
    case Ending::exited:
      return exit_code ? fmt::format("exited with code {}", *exit_code) : "exited";
    case Ending::signalled:
      return fmt::format("killed by {}", signal ? signal_name(*signal) : "a signal");
    case Ending::time_limit:
      return "reached its time limit";
    case Ending::out_of_memory:
      return "ran out of memory";
    case Ending::launch_failed:
      return "could not be started";
    case Ending::cancelled:
      return "cancelled";
    case Ending::dependency:
      return "a dependency can never be met";
    case Ending::requeued:
      return "requeued";
    case Ending::node_fault:
      return "its node could not start it";
    case Ending::node_lost:
      return "its node was lost";
    case Ending::maintenance:
      return "ended for maintenance";
    case Ending::preempted:
      return "yielded to another job";
  }
  std::unreachable();
}

int Outcome::shell_status() const {
  constexpr int signal_base = 128;
  if (succeeded()) {
    return 0;
  }
  const int status = (signal ? signal_base + (*signal % signal_base) : exit_code.value_or(1)) & 0xff;
  return status == 0 ? 1 : status;
}

State Tally::state() const {
  for (const State state : {State::running, State::pending, State::held, State::failed, State::cancelled}) {
    if (this->*counter_of(state) > 0) {
      return state;
    }
  }
  return State::completed;
}

}  // namespace allot
