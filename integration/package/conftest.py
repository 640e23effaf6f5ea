import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.package import built_package


@pytest.fixture(scope="session")
def unpacked():
    """The package's files, as they would lie under /."""
    with tempfile.TemporaryDirectory(prefix="allot-package-", dir="/tmp") as folder:
        subprocess.run(["dpkg-deb", "--extract", built_package(), folder], check=True)
        yield Path(folder)


@pytest.fixture(scope="session")
def programs(unpacked):
    return unpacked / "usr/bin"
