"""The five sites. A test that bears a documented behaviour's number, such as p2, runs in containers.

Unless it needs separate hosts, every test also runs on a cluster on this host.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from docker.layout import Wishes
from harness import Cluster, Driver, site_text
from harness.containers import DockerCluster

StartSite = Callable[..., Driver]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    kinds = ["docker"] if re.match(r"test_[a-z]\d_", metafunc.function.__name__) else []
    kinds += [] if metafunc.definition.get_closest_marker("separate_hosts") else ["local"]
    metafunc.parametrize("kind", kinds, scope="module")


@pytest.fixture(scope="module")
def start_site(kind: str, programs: Path) -> Iterator[StartSite]:
    """Gives a file's site with nothing submitted or changed yet, and with a dialect's commands."""
    latest: Driver | None = None

    def start(name: str, dialect: str, **wishes: Any) -> Driver:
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
            latest = DockerCluster(site_text(name), Wishes(**wishes))
            latest.remember()
        latest.use_dialect(dialect)
        return latest

    yield start
    if latest:
        latest.close()
