import sys

import pytest

import allot
from harness import ROOT
from harness.clients import enter_shell_of


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    shared = start_shared_cluster()
    shared.env["PYTHONPATH"] = str(ROOT / "python")
    return shared


@pytest.fixture
def lab(cluster, monkeypatch):
    """The cluster as Python sees it. The test's own process is its user."""
    enter_shell_of(cluster, monkeypatch)
    with allot.Cluster() as local:
        yield local
    cluster.allot("cancel", "--mine", check=False)


@pytest.fixture
def program(cluster):
    """The command that runs some Python as __main__."""
    return lambda text: [sys.executable, cluster.write("program.py", text)]
