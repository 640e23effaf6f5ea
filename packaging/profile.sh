# For /etc/profile.d. A job that begins with `#!/bin/bash -l` has its PATH reset, and would lose srun or qstat.
# shellcheck shell=sh
if [ -n "${ALLOT_COMMANDS-}" ]; then
  PATH=$ALLOT_COMMANDS:$PATH
fi
