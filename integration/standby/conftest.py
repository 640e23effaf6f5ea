import pytest

from harness import SMALL_SITE, StartCluster
from standby.pair import Pair


@pytest.fixture
def pair(start_cluster: StartCluster) -> Pair:
    return Pair.start(start_cluster, SMALL_SITE)
