"""Programs that Debian lacks, from conda-forge."""

import subprocess
from pathlib import Path

from harness.sites import ROOT

# A build whose name starts otherwise is only a pointer to the host's own MPI.
MPIS = {"openmpi4": "openmpi=4.1.6=h*", "openmpi5": "openmpi=5.0.*=h*", "mpich": "mpich=4.*=h*"}


def conda_environment(name: str, *packages: str) -> Path:
    return Path(subprocess.check_output([ROOT / "scripts/conda-environment", name, *packages], text=True).strip())
