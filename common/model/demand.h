#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/resources.h"
#include "common/model/time.h"

namespace allot {

// What an amount is multiplied by. An amount for the whole part is divided among its nodes by their tasks.
enum class Per { node, task, cpu, gpu, part };

// Whether a part takes more than its fewest nodes, where they are free at the moment that it starts.
enum class Widening {
  none,
  same_tasks,  // they are spread more thinly
  more_tasks,  // each further node gets as many as the others
};

// Like tasks, and the nodes that may hold them. A task never spans nodes.
struct Part {
  std::uint32_t tasks = 1;
  Cpus cpus_per_task{1};

  // With none of the three, the tasks go on as few nodes as possible. Every node used gets at least one.
  std::optional<std::uint32_t> min_nodes;
  std::optional<std::uint32_t> max_nodes;
  std::optional<std::uint32_t> tasks_per_node;  // nodes get this many, and the last takes the rest

  std::optional<Megabytes> memory;  // none: nothing is reserved, unless the site has a default
  Per memory_per = Per::node;
  bool all_memory = false;

  Gpus gpus;
  Per gpus_per = Per::node;  // node, task or part
  std::string gpu_model;

  Megabytes scratch;  // on each node
  bool whole_nodes = false;

  std::string selector;  // empty: any node
  std::vector<std::string> required_nodes;
  std::vector<std::string> excluded_nodes;
  std::vector<std::string> one_feature_of;  // all its nodes must share one of these
  bool whole_cores = false;                 // each of its cpus is a core, of which it uses one thread
  bool may_exceed_memory = false;           // `memory` is reserved, and is no limit
  Widening widening = Widening::none;       // up to `max_nodes`, and only in a job of one part
  std::string queue;                        // whose nodes it takes, if not the job's queue's

  auto operator<=>(const Part&) const = default;
};

// The tiers that every site has.
inline constexpr std::string_view spare_tier = "spare";
inline constexpr std::string_view normal_tier = "normal";
inline constexpr std::string_view urgent_tier = "urgent";

// All that decides where a job fits. Jobs with equal demands are interchangeable to the matchmaker.
struct Demand {
  std::vector<Part> parts{Part{}};
  bool parts_share_nodes = false;
  std::optional<Duration> time_limit;
  std::vector<std::string> queues;   // alternatives; empty: the site's default
  Counts counted;                    // a node's resource is taken on each node, the cluster's once
  std::vector<std::string> modules;  // "openmpi/4.0.2", for the site's [[incompatible]] rules
  std::string tier;                  // empty: the lowest of its queues'
  std::string booking;               // it starts only within this one

  auto operator<=>(const Demand&) const = default;
};

// What a demand adds up to before any node is chosen. An amount per node counts the fewest nodes allowed.
struct Totals {
  std::optional<std::uint32_t> nodes;  // only where the demand fixes it
  std::uint32_t fewest_nodes = 1;
  std::uint64_t tasks = 0;
  Cpus cpus;
  std::optional<Megabytes> memory;
  Gpus gpus;
};

Totals totals_of(const Demand& demand);
// With so much memory for each cpu of the parts that name none.
Totals totals_of(const Demand& demand, std::optional<Megabytes> default_memory_per_cpu);

// `other`, with what differs between `before` and `after` as it is in `after`.
Demand changed_alike(Demand other, const Demand& before, const Demand& after);

}  // namespace allot
