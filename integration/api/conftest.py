import pytest

from harness.api import Api


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    return start_shared_cluster()


@pytest.fixture(scope="module")
def viewer(cluster):
    return Api.of(cluster)


@pytest.fixture(scope="module")
def api(cluster, viewer):
    return viewer.signed_in(cluster)
