#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/dialects/slurm/constraint.h"
#include "client/dialects/slurm/values.h"
#include "common/model/demand.h"

namespace allot::slurm {

struct GpuRequest {
  std::string model;
  Gpus amount;

  explicit operator bool() const { return static_cast<bool>(amount); }
  bool operator==(const GpuRequest&) const = default;
};

// "[MODEL:]N"
Result<GpuRequest> parse_gpu_request(std::string_view text);

// The value of --gres: what a job takes on each node.
struct Gres {
  GpuRequest gpus;
  std::uint32_t shards = 0;  // until with_shards_as_gpus()
  Counts others;
  bool is_none = false;  // it says so, where a step would otherwise get its job's

  bool operator==(const Gres&) const = default;
};

Result<Gres> parse_gres(std::string_view text);
// It asks the site how large a shard is, if there are any.
Result<Gres> with_shards_as_gpus(Gres gres);

// A job's size as Slurm's options state it. Most follow from one another, so they mean nothing until all are known.
struct Shape {
  using Count = std::optional<std::uint32_t>;

  std::optional<CountRange> nodes;
  Count tasks;
  Count tasks_per_node;
  Count tasks_per_gpu;
  Count cpus_per_task;
  Count cpus_per_gpu;
  Count least_cpus_per_node;
  Count sockets_per_node;

  std::optional<Megabytes> memory_per_node;  // zero: all of it
  std::optional<Megabytes> memory_per_cpu;
  std::optional<Megabytes> memory_per_gpu;
  Megabytes scratch;

  Gres gres;
  GpuRequest gpus;
  GpuRequest gpus_per_node;
  GpuRequest gpus_per_socket;
  GpuRequest gpus_per_task;

  bool exclusive = false;
  bool overcommit = false;
  bool whole_cores = false;
  bool spread = false;        // over as many nodes as are free
  bool fewest_nodes = false;  // of a range
  Constraint constraint;
  Words node_list;
  Words excluded;

  // Whether the user has said how many tasks there are, rather than leaving one a node.
  [[nodiscard]] bool states_tasks() const { return tasks || tasks_per_node || tasks_per_gpu; }
  bool operator==(const Shape&) const = default;
};

// Most shapes are one part. It takes more where nodes differ, in their features or their number of tasks.
Result<std::vector<Part>> parts_of(const Shape& shape, Words& warnings);
// Gives that part again, so that single options can be changed.
Shape shape_of(const Part& part);

}  // namespace allot::slurm
