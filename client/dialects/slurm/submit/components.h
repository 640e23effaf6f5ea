#pragma once

#include <vector>

#include "common/options/parser.h"

// A heterogeneous job or step is written as several requests, with ":" or a directive of "hetjob" between them.
namespace allot::slurm {

// The options of each component.
using Components = std::vector<std::vector<Given>>;

// "-n1 : -n4 script". Each line but the last has no operands.
Result<std::vector<CommandLine>> split_before_command(const CommandLine& line, const Options& options);
// "-n1 server : -n4 client". A line without a command gets the next one's.
Result<std::vector<CommandLine>> split_between_commands(const CommandLine& line, const Options& options);

// For each component: its directives, then `for_all`, then its line.
Components components_of(const std::vector<Given>& directives, const std::vector<Given>& for_all,
                         const std::vector<CommandLine>& lines);

}  // namespace allot::slurm
