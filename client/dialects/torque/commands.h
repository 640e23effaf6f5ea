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

const Dialect& dialect();

CommandEntry qsub_command();
CommandEntry qstat_command();
CommandEntry pbsnodes_command();
CommandEntry pbsdsh_command();
std::vector<CommandEntry> control_commands();

}  // namespace allot::torque
