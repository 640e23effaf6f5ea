"""The examples, copied out of the tree and built as a user would build them."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from harness import ROOT
from harness.package import built_package
from harness.sanitizers import BUILD, sanitizers


def cmake(*arguments, **how):
    done = subprocess.run(["cmake", *map(str, arguments)], capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr


def build_example(name, folder, *options):
    shutil.copytree(ROOT / "examples" / name, folder / "source")
    cmake("-S", "source", "-B", "build", "-GNinja", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", *options, cwd=folder)
    cmake("--build", "build", "--parallel", "2", cwd=folder, env={**os.environ, "CCACHE_BASEDIR": "/"})
    return folder / "build"


@pytest.fixture(scope="module", params=["cmake --install", "package"])
def installed(request, tmp_path_factory):
    """The options that find an installed allot, which was moved after it was installed."""
    folder = tmp_path_factory.mktemp("installed")
    if request.param == "package":
        subprocess.run(["tar", "-xf", built_package("tar.gz"), "--strip-components=1"], cwd=folder, check=True)
        return [f"-DCMAKE_PREFIX_PATH={folder}"]
    cmake("--install", BUILD, "--prefix", folder / "before")
    prefix = (folder / "before").rename(folder / "after it moved")
    toolchain = re.findall(r"^CMAKE_CXX_(?:COMPILER|FLAGS):.*", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    if sanitizers():
        # Any program that embeds ZeroMQ and RocksDB needs TSan's suppressions for them.
        defaults = [str(ROOT / "tests/sanitizers/defaults.cpp"), '-DALLOT_SANITIZER_LOG="stderr"']
        toolchain.append(f"CMAKE_EXE_LINKER_FLAGS={shlex.join(defaults)}")
    return [f"-DCMAKE_PREFIX_PATH={prefix}", *(f"-D{setting}" for setting in toolchain)]


def check_sweep(cluster, program):
    assert cluster.run(program).stdout.splitlines() == [f"1_{index} exited with 0" for index in range(1, 5)]
    assert cluster.run("cat", "squares.txt").stdout.split() == ["1", "4", "9", "16"]


def test_find_package_gives_the_client(cluster, installed, tmp_path):
    build = build_example("client", tmp_path, *installed)
    assert not (build / "_deps" / "allot-build").exists()
    check_sweep(cluster, build / "sweep")


def test_fetch_content_gives_the_client(cluster, tmp_path):
    options = [f"-DALLOT_SOURCE={ROOT}", "-DFETCHCONTENT_TRY_FIND_PACKAGE_MODE=NEVER"]
    check_sweep(cluster, build_example("client", tmp_path, *options) / "sweep")


def test_find_package_gives_an_embedded_cluster(installed, tmp_path):
    farm = build_example("embedded", tmp_path, *installed) / "farm"
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    environment = {**os.environ, "TMPDIR": str(temporary)}

    done = subprocess.run([farm, "echo one", "exit 3"], cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert (done.returncode, done.stdout, done.stderr) == (0, "job 1 exited with 0\njob 2 exited with 3\n", "")
    assert (tmp_path / "allot-1.out").read_text() == "one\n"
    assert list(temporary.iterdir()) == []
