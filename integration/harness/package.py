"""The packages, as scripts/package makes them."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from docker import images
from docker.images import dependencies_of
from harness.sanitizers import sanitizers
from harness.sites import ROOT
from harness.tiers import IS_LONG, WHY_NOT

__all__ = ["built_package", "dependencies_of", "released_package"]


def built_package(kind: str = "deb") -> Path:
    # It takes a second build of everything.
    if not IS_LONG and "ALLOT_DEB" not in os.environ:
        pytest.skip(WHY_NOT)
    if not shutil.which("dpkg-deb"):
        pytest.skip("needs dpkg, to read the package")
    if sanitizers():
        pytest.skip("the package is built without sanitizers")
    deb = images.built_package()
    return next(deb.parent.glob(f"*.{kind}")) if kind != "deb" else deb


@functools.cache
def released_package(version: str) -> Path:
    """The deb of an earlier release, by its own script."""
    programs = Path(subprocess.check_output([ROOT / "scripts/build-release", version], text=True).strip())
    return Path(subprocess.check_output([programs.parents[1] / "scripts/package"], text=True).strip())
