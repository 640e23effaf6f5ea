import pytest

from harness.submitters import condor_submit


@pytest.fixture
def pool(cluster):
    cluster.use_dialect("htcondor")
    return cluster


@pytest.fixture
def submit():
    return condor_submit
