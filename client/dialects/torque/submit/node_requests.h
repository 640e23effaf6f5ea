#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/dialects/site_names.h"
#include "common/model/demand.h"
#include "common/model/error.h"

// The two ways to describe a job's nodes: TORQUE's nodes=, and PBS Pro's select= with place=.
namespace allot::torque {

// In bytes. A bare number is bytes, and "kw", "mw" and "gw" count words of eight.
Result<std::int64_t> parse_pbs_size(std::string_view text);

// "2:ppn=8:gpus=1:bigmem+n014:ppn=4". Each of ppn is a task.
Result<std::vector<Part>> parse_nodes(std::string_view text);

// Like chunks. A chunk lies on one node, which it may share with others.
struct Chunks {
  std::uint32_t count = 1;
  std::uint32_t ncpus = 1;
  std::uint32_t mpiprocs = 1;
  std::optional<std::uint32_t> ompthreads;
  std::optional<Megabytes> vmem;
  Part each;  // the memory, GPUs, scratch and selector of one

  // A chunk is a task for each MPI process where those divide its cpus, and otherwise one task.
  [[nodiscard]] std::uint32_t tasks() const { return ncpus % mpiprocs == 0 ? mpiprocs : 1; }
};

// "2:ncpus=8:mem=16gb+ncpus=1"
Result<std::vector<Chunks>> parse_select(std::string_view text);
// The same text, with the site's aliases replaced and without the resources that it ignores.
Result<std::string> renamed_in_chunks(std::string_view text, SiteNames& names);

struct Place {
  enum class Arrangement { free, pack, scatter };

  Arrangement arrangement = Arrangement::free;
  bool exclusive = false;
  std::string group;  // a resource that all its nodes should have one value of
};

// "scatter:excl"
Result<Place> parse_place(std::string_view text);

Result<Demand> demand_of(const std::vector<Chunks>& select, const Place& place);

}  // namespace allot::torque
