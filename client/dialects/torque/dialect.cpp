#include "client/dialects/dialect.h"

#include "client/dialects/torque/commands.h"
#include "client/dialects/torque/submit/request.h"
#include "client/output/console.h"

namespace allot::torque {

int TorqueCommand::report(const Error& error) {
  constexpr int unauthorized_status = 159;
  constexpr int invalid_state_status = 170;
  const int usual = Command::report(error);
  switch (error.fault) {
    case Fault::not_found:
      return unknown_job_status;
    case Fault::denied:
      return unauthorized_status;
    case Fault::finished:
      return invalid_state_status;
    default:
      return usual;
  }
}

Option version_option() { return always("--version", "", "Print the version of TORQUE that these commands follow"); }

bool answered_version(const CommandLine& line) {
  const bool asked = line.find("--version") != nullptr;
  if (asked) {
    print_line("Version: 6.1.0 (allot {})", ALLOT_VERSION);
  }
  return asked;
}

const Dialect& dialect() {
  static const Dialect torque{
      .name = "torque",
      .title = "TORQUE",
      .commands = concatenated({{qsub_command(), qstat_command(), qselect_command()},
                                control_commands(),
                                {pbsnodes_command(), pbsdsh_command()}}),
      .directives = directive_rules,
      .translate = [](const Script& script, const CommandLine& line) { return Request{}.translate(script, line); },
  };
  return torque;
}

}  // namespace allot::torque
