import pytest

from harness import submitters


@pytest.fixture
def lsf(cluster):
    cluster.use_dialect("lsf")
    return cluster


@pytest.fixture
def bsub():
    return submitters.bsub
