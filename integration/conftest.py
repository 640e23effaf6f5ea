"""Fixtures for every integration test. ALLOT_BIN names the folder of the programs; the default is build/bin."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from harness import ROOT, SMALL_SITE, Cluster, StartCluster, User
from harness.driver import open_clusters
from harness.sanitizers import take_reports
from harness.users import ordinary_user


@pytest.fixture(scope="session")
def programs() -> Iterator[Path]:
    """A copy of the programs that every user can reach, wherever the checkout is."""
    built = Path(os.environ.get("ALLOT_BIN", ROOT / "build" / "bin"))
    if not (built / "allot").exists():
        pytest.exit(f"there are no programs in {built}; run scripts/build, or set ALLOT_BIN", returncode=1)
    with tempfile.TemporaryDirectory(prefix="allot-programs-", dir="/tmp") as folder:
        prefix = Path(folder)
        shutil.copytree(built, prefix / "bin", symlinks=True)
        for name in ("libexec/allot", "lib/allot"):
            if (beside := built.resolve().parent / name).exists():
                shutil.copytree(beside, prefix / name, symlinks=True)
        for path in [prefix, *prefix.rglob("*")]:
            if not path.is_symlink():
                path.chmod(0o755)
        yield prefix / "bin"


def cluster_starter(programs: Path) -> Iterator[StartCluster]:
    with contextlib.ExitStack() as stack:

        def start(site: str | None = SMALL_SITE, *, owner: User | None = None, up: bool = True) -> Cluster:
            started = Cluster(programs, owner)
            stack.callback(started.close)
            if up:
                started.up(site)
            return started

        yield start


@pytest.fixture
def start_cluster(programs: Path) -> Iterator[StartCluster]:
    """Starts clusters that last for one test."""
    yield from cluster_starter(programs)


@pytest.fixture(scope="module")
def start_shared_cluster(programs: Path) -> Iterator[StartCluster]:
    """Starts clusters that last for a file of tests."""
    yield from cluster_starter(programs)


@pytest.fixture
def cluster(start_cluster: StartCluster) -> Cluster:
    """Nodes n1 and n2, each with 4 cpus and 8G."""
    return start_cluster()


@pytest.fixture(scope="session")
def amy() -> User:
    return ordinary_user("amy")


@pytest.fixture(scope="session")
def bob() -> User:
    return ordinary_user("bob")


@pytest.fixture(scope="session")
def john() -> User:
    return ordinary_user("john")


@pytest.fixture(scope="session")
def karen() -> User:
    return ordinary_user("karen")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown() -> Generator[None, None, None]:
    yield
    if reports := take_reports():
        pytest.fail(f"a sanitizer reports:\n{reports}", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed:
        report.sections.extend((f"daemon logs of {each.root}", each.logs()) for each in open_clusters)
    return report
