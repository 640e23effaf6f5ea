"""Every test here runs on a cluster of containers and, unless it needs separate hosts, on one on this host."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from docker.layout import Wishes
from harness import Cluster, Driver, site_text
from harness.containers import DockerCluster

StartSite = Callable[..., Driver]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    needs_containers = metafunc.definition.get_closest_marker("separate_hosts")
    metafunc.parametrize("kind", ["docker"] if needs_containers else ["docker", "local"], scope="module")


@pytest.fixture(scope="module")
def start_site(kind: str, programs: Path) -> Iterator[StartSite]:
    """Gives a file's site with nothing submitted or changed yet, and with a dialect's commands."""
    latest: Driver | None = None

    def start(name: str, dialect: str, login: str = "login") -> Driver:
        nonlocal latest
        if isinstance(latest, DockerCluster):
            latest.rewind()
            return latest
        if latest:
            latest.close()
        if kind == "local":
            latest = Cluster(programs)
            latest.up(site_text(name))
        else:
            latest = DockerCluster(site_text(name), Wishes(login=login))
            latest.remember()
        latest.use_dialect(dialect)
        return latest

    yield start
    if latest:
        latest.close()
