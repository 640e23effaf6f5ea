"""Hosts that share no disk with a cluster's own. Each has a mount namespace in which that host's files are hidden."""

import shlex
from pathlib import Path

import pytest

from harness.cluster import Cluster, StartCluster
from harness.users import require_root

# The one node on the cluster's own host is there for jobs that ask for it.
SITE = """
kill_grace = "1s"

[[nodes]]
names = "near"
hardware = { cpus = 2, memory = "4G" }

[[nodes]]
names = "far[1-2]"
"""


class FarHost:
    def __init__(self, cluster: Cluster, start_cluster: StartCluster, name: str) -> None:
        require_root("for a mount namespace")
        if cluster.run("unshare", "--mount", "true", check=False).returncode != 0:
            pytest.skip("this host allows no mount namespace")
        self.cluster, self.name = cluster, name
        self.own = start_cluster(up=False)  # its files, which tests can see
        token = cluster.allot("token", "--listen", "127.0.0.1:0").stdout.strip()
        self._run_apart("allot", "join", token, "--name", name)
        cluster.wait_for_node(name, "idle")

    def _run_apart(self, *command: str) -> None:
        hide = f"mount -t tmpfs -o mode=755 allot-test {self.cluster.root}"
        self.own.run("unshare", "--mount", "sh", "-c", f"{hide} && exec {shlex.join(command)}")

    def restart_worker(self) -> None:
        self.own.kill(self.own.worker_pid(self.name))
        self._run_apart("allot", "join", "--name", self.name)

    def cached(self, pattern: str) -> list[Path]:
        """What matches in any user's cache."""
        return sorted(path for cache in self.own.caches() for path in cache.glob(f"*/{pattern}"))


def cluster_without_shared_disk(start_cluster: StartCluster) -> tuple[Cluster, FarHost]:
    """Its jobs run on far1, until `near` is resumed."""
    cluster = start_cluster(SITE)
    cluster.allot("drain", "near")
    return cluster, FarHost(cluster, start_cluster, "far1")
