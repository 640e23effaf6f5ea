#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/model/demand.h"
#include "common/model/ids.h"
#include "common/model/resources.h"
#include "common/model/task_set.h"
#include "common/model/time.h"

namespace allot {

enum class State { pending, held, running, completed, failed, cancelled };

inline constexpr std::array all_states{State::pending,   State::held,   State::running,
                                       State::completed, State::failed, State::cancelled};

std::string_view name_of(State state);

constexpr bool is_final(State state) {
  switch (state) {
    case State::pending:
    case State::held:
    case State::running:
      return false;
    case State::completed:
    case State::failed:
    case State::cancelled:
      return true;
  }
  std::unreachable();
}

constexpr bool is_waiting(State state) { return state != State::running && !is_final(state); }

struct GpuShare {
  std::uint32_t card = 0;  // its place in the node's Hardware::gpus
  Gpus amount;

  bool operator==(const GpuShare&) const = default;
};

struct PartShare {
  std::uint32_t part = 0;
  std::uint32_t tasks = 0;
};

// What a run holds on one node, after rounding to the node's chunk.
struct Allotment {
  std::string node;
  std::uint32_t tasks = 0;
  Resources resources;
  bool memory_limited = false;  // false: it may also use what is unreserved
  std::vector<GpuShare> cards;
  Counts counted;
  std::uint32_t spare_threads = 0;  // of each core, which it holds and does not use
  std::vector<PartShare> parts;     // whose tasks those are, in a job of several parts

  [[nodiscard]] Cpus usable_cpus() const { return {resources.cpus.value / (spare_threads + 1)}; }
};

struct Run {
  RunId id;
  JobId job{};
  Time started;
  std::optional<Duration> time_limit;
  std::string queue;
  std::vector<Allotment> placement;  // one a node; the script runs on the first
  std::string tier;                  // empty: normal
  std::optional<Demand> demand;      // if not its job's
  std::optional<Time> suspended_since;
  Duration suspended_for{};  // before that
  // It is suspended while either of these is set.
  std::string suspended_by;        // by hand
  std::optional<JobId> yields_to;  // which has taken its cpus

  // Without the time for which it was suspended.
  [[nodiscard]] Duration run_time(Time until) const;
  // When it reaches its time limit. None without one, and while it is suspended.
  [[nodiscard]] std::optional<Time> limit_time() const;
  // The shorter time limit that ends it by `deadline`. None if its own does.
  [[nodiscard]] std::optional<Duration> limit_to_end_by(Time deadline, Time now) const;
  [[nodiscard]] Resources total() const;
  [[nodiscard]] std::vector<std::string> node_names() const;
  // The nodes of one part of several, with only that part's tasks counted.
  [[nodiscard]] std::vector<Allotment> placement_of(std::uint32_t part) const;
  [[nodiscard]] const Allotment* on(std::string_view node) const;
};

enum class Ending {
  exited,
  signalled,
  time_limit,
  out_of_memory,
  launch_failed,  // the user's mistake, such as a missing directory; it never counts against the node
  cancelled,
  dependency,  // one that can never be met
  requeued,    // on request
  node_fault,  // the node could not start it
  node_lost,
  maintenance,
  preempted,  // it yielded to a job of a higher tier
};

struct Consumption {
  Duration cpu_time{};
  Megabytes peak_memory;
  Duration gpu_time{};  // busy time, summed over cards
  Megabytes peak_gpu_memory;

  // Adds another node's.
  Consumption& operator+=(const Consumption& other);
};

struct Outcome {
  Ending ending = Ending::exited;
  std::optional<std::int32_t> exit_code;  // at most one of these two is set
  std::optional<std::int32_t> signal;
  std::string detail;  // a whole reason, where `ending` does not say it all: "cancelled by amy"
  Consumption used;
  std::optional<Duration> grace;  // in an order to stop: from the warning to the kill, if not the site's

  [[nodiscard]] bool succeeded() const { return ending == Ending::exited && exit_code == 0; }
  // The job is not to blame, and runs again if it allows that.
  [[nodiscard]] bool interrupted() const;
  // Its script was never run, so this does not count as a start.
  [[nodiscard]] bool never_began() const { return ending == Ending::node_fault && !exit_code && !signal; }
  // For a run that ends on an order with this outcome, and had begun or not. Whoever gave the order could not know.
  [[nodiscard]] Outcome if_begun(bool has_begun) const;
  // Of a job, as it is for the steps that still run. One that ends well still ends them too soon.
  [[nodiscard]] Outcome for_its_steps() const;
  // With the exit code or the signal of a process.
  [[nodiscard]] Outcome with_status_of(const Outcome& process) const;
  [[nodiscard]] State final_state() const;
  // "exited with code 3", "killed by SIGSEGV"; empty after success.
  [[nodiscard]] std::string reason() const;
  // As a shell would report it: the code, or 128 plus the signal. Zero only after success.
  [[nodiscard]] int shell_status() const;
};

// How an attempt ended. Tasks that end together without running share one.
struct Ended {
  JobId job{};
  TaskRange tasks;
  std::optional<Run> run;
  Time time;
  Outcome outcome;
  bool requeued = false;
};

struct Tally {
  std::uint32_t pending = 0;
  std::uint32_t held = 0;
  std::uint32_t running = 0;
  std::uint32_t completed = 0;
  std::uint32_t failed = 0;
  std::uint32_t cancelled = 0;
  std::uint32_t suspended = 0;  // of those that are running

  [[nodiscard]] std::uint32_t active() const { return pending + held + running; }
  [[nodiscard]] std::uint32_t finished() const { return completed + failed + cancelled; }
  // Of the whole job: the first of running, pending, held, failed, cancelled and completed that any task is in.
  [[nodiscard]] State state() const;
};

std::uint32_t Tally::* counter_of(State state);

}  // namespace allot
