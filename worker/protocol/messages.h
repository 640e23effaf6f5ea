#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/protocol/link.h"
#include "common/text/units.h"
#include "worker/protocol/cards.h"
#include "worker/protocol/records.h"

// What a worker and its supervisors say to each other.
//
// A supervisor serves one connection at a time, and reads it to its end before it greets the next. So once a new
// worker has been greeted, whatever the old one ordered has either begun or never will. A supervisor with neither a
// run nor a connection exits.
namespace allot::worker {

inline constexpr std::uint32_t protocol_version = 1;

// From the worker

struct Assignment {
  link::StartRun order;
  RunRecord record;
  std::string node;
  std::string cluster;
  std::string scratch_directory;
  Duration kill_grace{};
  Hooks hooks;
  Labels gpu_variables;
  std::vector<Device> denied_devices;
  std::vector<Cpu> cpus;                        // those of the record's that its processes use, neighbours together
  std::vector<std::string> container_runtimes;  // their programs, the preferred one first
};

// Since the last one.
struct GpuUse {
  RunId run;
  Duration busy{};
  Megabytes memory;
  bool measured = false;  // all its cards said how busy they are
  bool worked = false;    // one of them was
  Duration watched{};     // zero at a worker's first reading
};

struct Suspend {
  RunId run;
};

// Its own cpus may have gone to another run meanwhile.
struct Continue {
  RunId run;
  CpuSet bound;
  std::vector<Cpu> cpus;  // as in an Assignment
};

struct Instruction {
  std::variant<Assignment, link::StopRun, link::SignalRun, link::SetTimeLimit, link::CloseStep, link::StepBytes, GpuUse,
               Suspend, Continue>
      body;
};

// From a supervisor

struct SupervisorHello {
  std::uint32_t version = protocol_version;
  std::optional<RunRecord> running;
  Capabilities capabilities = own_capabilities;
};

struct Usage {
  link::Sample sample;
  Megabytes memory;                  // now
  std::optional<Duration> gpu_idle;  // as in link::IdleCards
};

inline Outcome time_limit_reached(Duration limit) {
  return {.ending = Ending::time_limit, .detail = fmt::format("reached its time limit of {}", format_duration(limit))};
}

// Nothing of the run is left, its record in the journal says so, and the supervisor is free.
struct Finished {
  link::RunEnded end;
  std::optional<NodeFault> fault;
  bool reusable = true;  // false: it has processes that will not die
};

struct Report {
  std::variant<SupervisorHello, Usage, Finished, link::StepBytes> body;
};

}  // namespace allot::worker
