import re

import pytest


@pytest.fixture
def lsf(cluster):
    cluster.use_dialect("lsf")
    return cluster


@pytest.fixture
def bsub():
    """Runs a bsub command line in a shell, and returns the job's id."""

    def submit(cluster, line, **how):
        result = cluster.shell(f"bsub {line}", **how)
        assert not result.stderr
        return re.fullmatch(r"Job <(\d+)> is submitted to (default )?queue <\w+>\.\n", result.stdout)[1]

    return submit
