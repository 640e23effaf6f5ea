"""The Debian package, as scripts/package builds it."""

import functools
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.sites import ROOT


@functools.cache
def built_package() -> Path:
    if not shutil.which("dpkg-deb"):
        pytest.skip("needs dpkg, to build the package")
    built = subprocess.run([ROOT / "scripts/package"], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr[-4000:]
    return Path(built.stdout.strip())


def dependencies_of(package: Path) -> list[str]:
    """Without their versions and alternatives."""
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    return sorted(entry.split()[0] for entry in depends.split(","))
