"""Programs that Debian lacks, from conda-forge."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

# A build whose name starts otherwise is only a pointer to the host's own MPI.
MPIS = {"openmpi4": "openmpi=4.1.6=h*", "openmpi5": "openmpi=5.0.*=h*", "mpich": "mpich=4.*=h*"}


def conda_environment(name: str, *packages: str) -> Path | None:
    """Made once, and kept where the tests' ordinary users can read it. None if no program here can make it."""
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if tool is None:
        return None
    folder = Path(f"/var/tmp/allot-tests-{os.getuid()}")
    folder.mkdir(mode=0o755, exist_ok=True)
    assert folder.lstat().st_uid == os.getuid(), f"{folder} is another user's"
    prefix = folder / name
    made = prefix / "packages.txt"
    with open(folder / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not made.exists() or made.read_text().split() != list(packages):
            shutil.rmtree(prefix, ignore_errors=True)
            create = [tool, "create", "--yes", "--quiet", "--prefix", str(prefix), "--override-channels"]
            subprocess.run([*create, "--channel", "conda-forge", *packages], check=True)
            made.write_text("\n".join(packages))
    return prefix
