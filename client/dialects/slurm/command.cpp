#include "client/dialects/slurm/command.h"

#include <map>

#include "client/output/console.h"
#include "common/options/help.h"

namespace allot::slurm {

Result<int> SlurmCommand::run(const CommandLine& line) {
  if (line.find("-V --version") != nullptr) {
    print_version();
    return 0;
  }
  if (line.find("--usage") != nullptr) {
    print_text(brief_usage(program_invocation_short_name, usage()));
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
  return section("Help options", {always("-V --version", "", "Print the version"),
                                  always("--usage", "", "Print only the names of the options")});
}

void print_version() { print_line("slurm {} (allot {})", release, ALLOT_VERSION); }

Error in_slurms_words(const Error& error, std::string_view context) {
  static const std::map<Subject, std::string_view> phrases{
      {Subject::queue, "Invalid partition name specified"},
      {Subject::account, "Invalid account or account/partition combination specified"},
      {Subject::node, "Invalid node name specified"},
      {Subject::feature, "Invalid feature specification"},
      {Subject::resource, "Invalid license or generic resource (gres) specification"},
      {Subject::size, "Requested node configuration is not available"},
      {Subject::time_limit, "Requested time limit is invalid"},
      {Subject::dependency, "Job dependency problem"},
  };
  const auto phrase = phrases.find(error.subject);
  Error worded = (phrase == phrases.end() ? error : error.within(phrase->second)).within(context);
  worded.fault = Fault::refused;
  return worded;
}

std::unexpected<Error> invalid_job_id() {
  return fail({.cause = "slurm_load_jobs error: Invalid job id specified", .fault = Fault::not_found});
}

}  // namespace allot::slurm
