import pytest

from harness import SMALL_SITE, Cluster, StartCluster


@pytest.fixture
def pbs(start_cluster: StartCluster) -> Cluster:
    """A cluster called lab with TORQUE's commands, and a home apart from the working directory."""
    cluster = start_cluster('name = "lab"\n' + SMALL_SITE)
    cluster.use_dialect("torque")
    (cluster.root / "home").mkdir()
    cluster.env["HOME"] = str(cluster.root / "home")
    return cluster
