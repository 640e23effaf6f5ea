"""Hosts that the site's commands really stop and start. Each is a set of namespaces with a worker in it."""

import contextlib
import os
import signal
from collections.abc import Iterator

import pytest

from harness import StartCluster, require_root
from power.lab import Lab


@pytest.fixture
def lab(start_cluster: StartCluster) -> Iterator[Lab]:
    require_root("for namespaces")
    cluster = start_cluster(up=False)
    if cluster.run("unshare", "--mount", "--pid", "--fork", "--mount-proc", "true", check=False).returncode != 0:
        pytest.skip("this host allows no mount namespace")
    made = Lab(cluster)
    yield made
    cluster.allot("down", check=False)  # first, so that it wakes none
    for name in made.names:
        with contextlib.suppress(OSError, ValueError):
            os.kill(made.pid(name), signal.SIGKILL)
