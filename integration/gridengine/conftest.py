import pytest

from harness import Cluster, StartCluster


@pytest.fixture
def sge(start_cluster: StartCluster) -> Cluster:
    """A cluster with Grid Engine's commands, and a home apart from the working directory."""
    cluster = start_cluster()
    cluster.use_dialect("gridengine")
    (cluster.root / "home").mkdir()
    cluster.env["HOME"] = str(cluster.root / "home")
    return cluster
