from collections.abc import Callable

import pytest

from harness import SMALL_SITE, Cluster, StartCluster
from harness.slurm import Slurm


@pytest.fixture
def start_slurm(start_cluster: StartCluster) -> Callable[[str], Slurm[Cluster]]:
    return lambda site: Slurm(start_cluster(site))


@pytest.fixture
def slurm(start_slurm: Callable[[str], Slurm[Cluster]]) -> Slurm[Cluster]:
    """Nodes n1 and n2, each with 4 cpus and 8G."""
    return start_slurm(SMALL_SITE)
