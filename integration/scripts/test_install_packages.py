"""scripts/install-packages with the real apt, on the test's own system and repository. Its dpkg only takes notes."""

import hashlib
import os
import shutil
import subprocess

import pytest

from harness import ROOT, require_root

FOLDERS = (
    "etc/apt/apt.conf.d",
    "var/lib/dpkg",
    "var/cache/apt",
    "var/lib/apt",
    "var/log/apt",
    "repository",
    "packages",
)
INSTALLED = {"tools": "Version: 10\nBreaks: emulator"}
AVAILABLE = {
    "emulator": "Version: 7",
    "harmless": "Version: 1",
    "nostalgic": "Version: 1\nDepends: tools (= 7)",
    "tools": "Version: 7",
}
DIGEST = hashlib.sha256(b"x").hexdigest()


def stanza(name, fields):
    return f"Package: {name}\nArchitecture: all\nMaintainer: nobody\nDescription: none\n{fields}\n\n"


@pytest.fixture
def install(tmp_path):
    """Runs the script with a list of packages. Returns its result, and what dpkg was told to do."""
    require_root("to run apt without sudo")
    if not shutil.which("apt-get"):
        pytest.skip("needs apt")
    for folder in FOLDERS:
        (tmp_path / folder).mkdir(parents=True)
    files = {
        "apt.conf": f'Dir "{tmp_path}"; Dir::Bin::dpkg "{tmp_path}/dpkg"; APT::Sandbox::User "root";\n',
        "etc/apt/sources.list": f"deb [trusted=yes] file:{tmp_path}/repository ./\n",
        "var/lib/dpkg/status": "".join(
            stanza(name, f"{fields}\nStatus: install ok installed") for name, fields in INSTALLED.items()
        ),
        "repository/Packages": "".join(
            stanza(name, f"{fields}\nFilename: {name}.deb\nSize: 1\nSHA256: {DIGEST}")
            for name, fields in AVAILABLE.items()
        ),
        **{f"repository/{name}.deb": "x" for name in AVAILABLE},
        "dpkg": f'#!/bin/sh\necho "$@" | grep -E -e "--(unpack|remove|purge)" >>{tmp_path}/notes\nexit 0\n',
        "notes": "",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "dpkg").chmod(0o755)
    script = shutil.copy(ROOT / "scripts/install-packages", tmp_path)
    environment = os.environ | {"APT_CONFIG": f"{tmp_path}/apt.conf", "DPKG_ADMINDIR": f"{tmp_path}/var/lib/dpkg"}

    def run(*packages):
        (tmp_path / "packages/build.txt").write_text("\n".join(packages))
        result = subprocess.run([script, "build"], env=environment, capture_output=True, text=True)
        return result, (tmp_path / "notes").read_text()

    return run


def test_it_installs_only_what_is_missing(install):
    result, told = install("harmless", "tools")
    assert result.returncode == 0, result.stderr
    assert "harmless.deb" in told
    assert "tools" not in told


def test_it_removes_nothing_and_names_what_is_in_the_way(install):
    result, told = install("emulator", "harmless")
    assert (result.returncode, told) == (1, "")
    assert "apt would have to remove tools" in result.stderr


def test_it_downgrades_nothing(install):
    result, told = install("nostalgic")
    assert (result.returncode, told) == (1, "")
    assert "nostalgic : Depends: tools (= 7)" in result.stderr
