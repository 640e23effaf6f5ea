#pragma once

#include <string_view>

#include "client/dialects/dialect.h"
#include "client/options/command.h"

namespace allot::slurm {

// The release whose commands these follow. Programs compare it, so it is what --version leads with.
inline constexpr std::string_view release = "24.11.5";

// What all of Slurm's commands share: --version, --usage and the form of an error.
class SlurmCommand : public Command {
 public:
  Result<int> run(const CommandLine& line) final;
  int report(const Error& error) override;

 protected:
  // To end every table with.
  static Options about();
  virtual Result<int> execute(const CommandLine& line) = 0;
};

void print_version();
// As Slurm words it, since programs look for these words.
std::unexpected<Error> invalid_job_id();

// A refusal of a job, led by `context` and by Slurm's words for its kind.
Error in_slurms_words(const Error& error, std::string_view context);

const Dialect& dialect();

Result<Translation> translate_script(const Script& script, const CommandLine& line);
inline constexpr DirectiveRules directive_rules{
    .prefix = "#SBATCH", .comments = Comments::anywhere, .separators = "hetjob packjob"};

CommandEntry sbatch_command();
CommandEntry srun_command();
CommandEntry salloc_command();
CommandEntry sbcast_command();
CommandEntry squeue_command();
CommandEntry sinfo_command();
CommandEntry sacct_command();
CommandEntry sstat_command();
CommandEntry seff_command();
CommandEntry sacctmgr_command();
CommandEntry sshare_command();
CommandEntry scancel_command();
CommandEntry scontrol_command();

}  // namespace allot::slurm
