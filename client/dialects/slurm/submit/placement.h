#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/options/option.h"
#include "common/steps/messages.h"

// The options that say where each rank goes, and on which cpus.
namespace allot::slurm {

struct Distribution {
  std::string name;                 // as SLURM_DISTRIBUTION has it
  std::uint32_t ranks_in_turn = 0;  // as in StepRequest
  bool is_plane = false;
  bool is_arbitrary = false;
  bool across_sockets = false;
};

// "cyclic", "block:cyclic", "plane=2", "arbitrary", "*:block,NoPack"
Result<Distribution> parse_distribution(std::string_view text);

// "cores", "verbose,none", "map_cpu:0,2*2", "mask_cpu:0x3,0xc". Without a kind it is BindTo::own_cpus.
Result<steps::Binding> parse_cpu_bind(std::string_view text);

}  // namespace allot::slurm
