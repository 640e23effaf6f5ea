"""Third-party clients that run inside the test's own process."""

import os
import sys
from pathlib import Path

import pytest

from harness.cluster import Cluster


def become_user_of(cluster: Cluster, dialect: str, monkeypatch: pytest.MonkeyPatch) -> None:
    """Gives this process the environment and directory of a shell that has chosen the dialect."""
    cluster.use_dialect(dialect)
    enter_shell_of(cluster, monkeypatch)


def enter_shell_of(cluster: Cluster, monkeypatch: pytest.MonkeyPatch) -> None:
    cluster.env["PATH"] += f":{Path(sys.executable).parent}"
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    for name, value in {**cluster.env, "ALLOT_DIR": str(cluster.directory), "HOME": str(cluster.work)}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(cluster.work)
