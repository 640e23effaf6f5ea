#include "client/dialects/dialect.h"

#include "client/dialects/gridengine/commands.h"

namespace allot::gridengine {
namespace {

std::vector<CommandEntry> all_commands() {
  std::vector<CommandEntry> commands = control_commands();
  commands.insert(commands.begin(), {qsub_command(), qrsh_command(), qlogin_command(), qstat_command()});
  commands.insert(commands.end(), {qhost_command(), qacct_command(), qconf_command()});
  return commands;
}

}  // namespace

const Dialect& dialect() {
  static const Dialect gridengine{
      .name = "gridengine",
      .title = "Grid Engine",
      .commands = all_commands(),
      .submit_command = "qsub",
      .directives = directive_rules,
      .translate = translate_job,
      // Programs take these two as the sign of a Grid Engine cluster.
      .environment = [](const std::string& folder) { return Labels{{"SGE_ROOT", folder}, {"SGE_CELL", "default"}}; },
  };
  return gridengine;
}

}  // namespace allot::gridengine
