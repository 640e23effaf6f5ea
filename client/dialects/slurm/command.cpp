#include "client/dialects/slurm/command.h"

#include "client/output/console.h"

namespace allot::slurm {

Result<int> SlurmCommand::run(const CommandLine& line) {
  if (line.find("-V --version") != nullptr) {
    print_version();
    return 0;
  }
  if (line.find("--usage") != nullptr) {
    print_help(program_invocation_short_name, "Slurm's command, on allot", usage());
    return 0;
  }
  return execute(line);
}

int SlurmCommand::report(const Error& error) {
  if (error.cause == invalid_job_id().error().cause) {
    tell(error.cause);
  } else {
    complain("error: " + error.line());
  }
  return 1;
}

Options SlurmCommand::about() {
  return section("This command",
                 {always("-V --version", "", "Print the version"), always("--usage", "", "The same as --help")});
}

void print_version() { print_line("slurm {} (allot {})", release, ALLOT_VERSION); }

std::unexpected<Error> invalid_job_id() {
  return fail({.cause = "slurm_load_jobs error: Invalid job id specified", .fault = Fault::not_found});
}

}  // namespace allot::slurm
