#pragma once

#include <vector>

#include "client/dialects/dialect.h"

namespace allot::torque {

// TORQUE exits with its server's error number, modulo 256.
inline constexpr int unknown_job_status = 153;

class TorqueCommand : public Command {
 public:
  int report(const Error& error) override;
};

inline constexpr DirectiveRules directive_rules{.prefix = "#PBS", .may_be_indented = true, .continues_lines = true};

const Dialect& dialect();

Option version_option();
// Prints the version if the line asks for it.
bool answered_version(const CommandLine& line);

CommandEntry qsub_command();
CommandEntry qstat_command();
CommandEntry qselect_command();
CommandEntry pbsnodes_command();
CommandEntry pbsdsh_command();
std::vector<CommandEntry> control_commands();

}  // namespace allot::torque
