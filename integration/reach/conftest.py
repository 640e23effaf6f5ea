import pytest

from reach.support import SITE


@pytest.fixture(scope="module")
def lab(start_shared_cluster):
    return start_shared_cluster(SITE)
