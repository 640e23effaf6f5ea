#include "client/dialects/slurm/command.h"

namespace allot::slurm {

const Dialect& dialect() {
  static const Dialect slurm{
      .name = "slurm",
      .title = "Slurm",
      .commands = {sbatch_command(), srun_command(), salloc_command(), sbcast_command(), squeue_command(),
                   scancel_command(), sinfo_command(), sacct_command(), sstat_command(), seff_command(),
                   sacctmgr_command(), sshare_command(), scontrol_command()},
      .directives = directive_rules,
      .translate = translate_script,
  };
  return slurm;
}

}  // namespace allot::slurm
