#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/capability.h"
#include "common/model/resources.h"
#include "common/model/time.h"

namespace allot {

struct GpuCard {
  std::string model;
  Megabytes memory;

  bool operator==(const GpuCard&) const = default;
};

// "a100" names an "NVIDIA A100-SXM4-40GB" too. An empty name is any model.
bool names_model(std::string_view name, std::string_view model);

// Which of a host's cards the site wants offered, each by UUID, PCI address or model.
struct GpuChoice {
  std::vector<std::string> only;  // empty: all but graphics in the cpu
  std::vector<std::string> excluded;

  bool operator==(const GpuChoice&) const = default;
};

struct GpuFault {
  std::string reason;                // empty: all are well
  std::vector<std::uint32_t> cards;  // those that no new job gets

  bool operator==(const GpuFault&) const = default;
};

// What a worker offers to jobs.
struct Hardware {
  Cpus cpus;
  Megabytes memory;
  Megabytes scratch;
  std::vector<GpuCard> gpus;
  std::uint32_t sockets = 1;
  std::uint32_t threads_per_core = 1;
  std::uint32_t numa_nodes = 1;
  std::vector<std::string> features;  // found by the worker: avx2, smt
  Labels attributes;                  // likewise: arch, cpu_vendor, cpu_model, os, os_release
  Capabilities capabilities = own_capabilities;
  bool has_unknown_gpus = false;                // besides `gpus`: their driver fails, and has never said what they are
  std::vector<std::string> container_runtimes;  // apptainer, podman

  [[nodiscard]] Resources total() const {
    return {cpus, memory, one_gpu * static_cast<std::int64_t>(gpus.size()), scratch};
  }
  // What a job with these needs misses here: "Apptainer", "Apptainer or Podman", or nothing.
  [[nodiscard]] std::string_view missing_runtime(Capabilities needs) const;
  bool operator==(const Hardware&) const = default;
};

enum class NodeState {
  idle,
  mixed,
  full,
  draining,
  drained,
  maintenance,
  down,      // has joined, and is not connected
  expected,  // declared in the site file, and has not joined
  asleep,    // off until a job needs it; also on its way there or back
};

inline constexpr std::array all_node_states{NodeState::idle,     NodeState::mixed,    NodeState::full,
                                            NodeState::draining, NodeState::drained,  NodeState::maintenance,
                                            NodeState::down,     NodeState::expected, NodeState::asleep};

std::string_view name_of(NodeState state);
constexpr bool takes_jobs(NodeState state) {
  return state == NodeState::idle || state == NodeState::mixed || state == NodeState::full;
}
constexpr bool is_capacity(NodeState state) { return state != NodeState::down && state != NodeState::expected; }
constexpr bool responds(NodeState state) { return is_capacity(state) && state != NodeState::asleep; }

// Nodes that are kept from jobs for a time: from all by maintenance, and by a booking from all but its users' and spare
// ones.
struct Window {
  std::uint32_t id = 0;
  Time start;
  Time end;
  std::vector<std::string> nodes;  // empty: all
  std::string reason;
  std::string name;                // of a booking
  std::vector<std::string> users;  // and groups as "@name"
  bool weekly = false;             // when it ends it moves a week on, in local time
  bool reclaims = false;           // by the nodes' owners, from spare jobs too
  Resources amount;                // that was asked for; empty: whole nodes
  std::vector<Resources> shares;   // that make it up, one for each of `nodes`
  bool while_present = false;      // a reclaim that lasts until the owners have been away for lend_when_idle

  [[nodiscard]] bool is_booking() const { return !name.empty(); }
  [[nodiscard]] bool is_of_amount() const { return amount != Resources{}; }
  // "gpu[1-2]", "all nodes", "2 GPUs on gpu1"
  [[nodiscard]] std::string extent() const;
  // At the same local time, and as long.
  void move_a_week_on();
  bool operator==(const Window&) const = default;
  [[nodiscard]] bool covers(std::string_view node) const;
  // One sentence for users, in local time.
  [[nodiscard]] std::string notice() const;
};

// As they stand, whatever their nodes.
inline bool are_at_once(const Window& a, const Window& b) { return a.start < b.end && b.start < a.end; }
// When both are first in force, in this week or a later one, whatever their nodes.
std::optional<Time> first_overlap(Window a, Window b);

}  // namespace allot
