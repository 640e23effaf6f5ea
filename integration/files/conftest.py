import shutil

import pytest

from harness.far_hosts import cluster_without_shared_disk


@pytest.fixture(scope="module")
def hosts(start_shared_cluster):
    return cluster_without_shared_disk(start_shared_cluster)


@pytest.fixture
def lab(hosts):
    """A cluster whose one working node cannot see the directory of submission, which starts empty."""
    cluster, _ = hosts
    for path in cluster.work.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    return cluster


@pytest.fixture
def far(hosts):
    return hosts[1]
