"""The Debian package, as scripts/package builds it."""

import shutil
from pathlib import Path

import pytest

from docker import images
from docker.images import dependencies_of
from harness.sanitizers import sanitizers

__all__ = ["built_package", "dependencies_of"]


def built_package() -> Path:
    if not shutil.which("dpkg-deb"):
        pytest.skip("needs dpkg, to build the package")
    if sanitizers():
        pytest.skip("the package is built without sanitizers")
    return images.built_package()
