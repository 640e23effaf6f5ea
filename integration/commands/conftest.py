import pytest

from harness import Cluster, StartCluster


@pytest.fixture(scope="module")
def shared(start_shared_cluster: StartCluster) -> Cluster:
    """For tests that look only at their own jobs."""
    return start_shared_cluster()


@pytest.fixture
def offline(start_cluster: StartCluster) -> Cluster:
    """A cluster directory in which nothing has been started."""
    return start_cluster(up=False)
