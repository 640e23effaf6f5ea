"""The larger cluster: a second allot through its sbatch, and real Slurm where ALLOT_SLURM_PEER names a script that
starts one with `up DIR` and stops it with `down DIR`."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import StartCluster, require_root
from overflow.outer import Outer


@pytest.fixture(scope="module")
def allot(start_shared_cluster: StartCluster) -> Outer:
    cluster = start_shared_cluster()
    cluster.use_dialect("slurm")
    return Outer({"ALLOT_DIR": str(cluster.directory), "PATH": cluster.env["PATH"]})


@pytest.fixture(scope="module")
def slurm() -> Iterator[Outer]:
    peer = os.environ.get("ALLOT_SLURM_PEER")
    if not peer:
        pytest.skip("needs real Slurm: set ALLOT_SLURM_PEER to a script that starts one")
    require_root("to start Slurm")
    with tempfile.TemporaryDirectory(prefix="allot-slurm-", dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        settings = os.environ | {"PORT": "16840", "PROFILE": "tuned"}
        subprocess.run([peer, "up", folder], env=settings, check=True)
        try:
            yield Outer({"SLURM_CONF": f"{folder}/slurm.conf", "PATH": "/usr/bin:/bin"})
        finally:
            subprocess.run([peer, "down", folder], env=settings, check=True)


@pytest.fixture(params=["allot", "slurm"])
def outer(request: pytest.FixtureRequest) -> Iterator[Outer]:
    """A test names it first, so that it is emptied last, when no master is left to send for another worker."""
    cluster: Outer = request.getfixturevalue(request.param)
    yield cluster
    cluster.cancel_all()
