"""The packages on this host, without its libraries and without root."""

import re
import subprocess
import sys

import pytest

from harness import SMALL_SITE, Cluster, require_root
from harness.package import built_package
from node.support import on_loopback

OF_GLIBC = re.compile(r"(linux-vdso|ld-linux.*|lib(c|dl|m|pthread|rt|util))\.so\.\d")


def binaries(unpacked):
    files = [*unpacked.glob("usr/bin/*"), *unpacked.glob("usr/lib/allot/**/*.so*")]
    return [file for file in files if file.read_bytes().startswith(b"\x7fELF")]


def test_all_but_glibc_is_loaded_from_the_package_whatever_the_user_has_loaded(unpacked):
    misleading = {"LD_LIBRARY_PATH": "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu"}
    loaded = subprocess.check_output(["ldd", *binaries(unpacked)], env=misleading, text=True)
    foreign = {name for name, path in re.findall(r"(\S+) => (\S+)", loaded) if not path.startswith(str(unpacked))}
    assert "libzmq" in loaded
    assert [name for name in foreign if not OF_GLIBC.fullmatch(name)] == []


def test_nothing_needs_more_than_glibc_2_28_or_linux_4_18(unpacked):
    listing = subprocess.check_output(["readelf", "--dyn-syms", "--notes", "--wide", *binaries(unpacked)], text=True)
    assert max(int(minor) for minor in re.findall(r"@GLIBC_2\.(\d+)", listing)) <= 28
    assert max((int(major), int(minor)) for major, minor in re.findall(r"ABI: (\d+)\.(\d+)", listing)) <= (4, 18)


def test_nothing_looks_for_files_where_it_was_built(unpacked):
    files = [*binaries(unpacked), *unpacked.glob("usr/lib/cmake/allot/*")]
    assert [file.name for file in files if b"allot/conda/build/lib" in file.read_bytes()] == []


@pytest.mark.parametrize("program", ["allot", "allot-supervisor"])
def test_what_starts_with_every_job_loads_only_glibc(programs, program):
    needed = re.findall(r"NEEDED.*\[(.*)\]", subprocess.check_output(["readelf", "-d", programs / program], text=True))
    assert needed
    assert all(map(OF_GLIBC.fullmatch, needed)), needed


@pytest.fixture
def wheel_cluster(start_cluster, amy):
    """A cluster of an ordinary user, from the wheel alone."""
    scratch = start_cluster(up=False, owner=amy)
    wheel = scratch.work / built_package("whl").name
    wheel.write_bytes(built_package("whl").read_bytes())
    prefix = scratch.root / "her prefix"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--ignore-installed"]
    subprocess.run([*pip, "--prefix", prefix, wheel], check=True, umask=0o022)
    subprocess.run(["chown", "-R", amy.name, prefix], check=True)
    cluster = Cluster(prefix / "bin", amy)
    yield cluster
    cluster.close()


def test_the_wheel_has_dialects_steps_and_regular_expressions(wheel_cluster):
    wheel_cluster.up(SMALL_SITE)
    wheel_cluster.use_dialect("slurm")
    wheel_cluster.run("sbatch", "--wait", "-N2", "-o", "out", "--wrap", "srun printenv ALLOT_NODE")
    assert sorted((wheel_cluster.work / "out").read_text().split()) == ["n1", "n2"]
    wheel_cluster.use_dialect("htcondor")
    assert wheel_cluster.run("condor_status", "-const", 'regexp("2$", Machine)', "-af", "Machine").stdout == "n2\n"


def test_python_from_the_wheel_needs_no_other_package_and_nothing_on_path(wheel_cluster):
    wheel_cluster.up(SMALL_SITE)
    (package,) = wheel_cluster.programs.parent.glob("lib/*/site-packages/allot")
    assert (package / "py.typed").exists()
    program = "import allot; print(allot.Executor().submit(lambda: 6 * 7).result())"
    alone = {"PYTHONPATH": str(package.parent), "PATH": "/usr/bin:/bin"}
    assert wheel_cluster.run("python3", "-S", "-c", program, env=alone).stdout == "42\n"


class NewHost:
    """Another user's empty home stands for a host that has nothing."""

    def __init__(self, cluster, user):
        self.cluster, self.user = cluster, user
        self.home = cluster.work / "new home"
        self.environment = {"HOME": str(self.home), "ALLOT_DIR": str(self.home / "cluster"), "PATH": "/usr/bin:/bin"}
        self.run("mkdir", self.home)

    def run(self, *command, **how):
        return self.cluster.run(*command, user=self.user, env=self.environment, **how)

    def installer(self):
        return self.cluster.allot("token", "--installer", "--user", self.user.name, *on_loopback()).stdout


@pytest.fixture
def new_host(start_cluster, amy):
    require_root("to be two users")
    cluster = start_cluster(up=False)
    cluster.allot("up", "--master-only")
    host = NewHost(cluster, amy)
    yield host
    if (allot := host.home / ".local/bin/allot").exists():
        host.run(allot, "down")


def test_the_installer_copies_the_build_and_joins_and_jobs_get_the_nodes_own_commands(new_host, amy):
    joined = new_host.run("sh", "-s", "--", "--name", "far", input=new_host.installer())
    assert "Joined as far" in joined.stdout
    assert sorted(path.name for path in (new_host.home / ".local").iterdir()) == ["bin", "lib", "libexec", "share"]

    cluster = new_host.cluster
    cluster.use_dialect("slurm")
    cluster.run("sbatch", "--wait", "-o", "out", "--wrap", "command -v srun; srun printenv ALLOT_NODE", user=amy)
    assert (cluster.work / "out").read_text() == f"{new_host.home}/.local/libexec/allot/slurm/srun\nfar\n"


def test_the_installer_keeps_an_allot_that_is_there(new_host):
    new_host.run("sh", "-s", "--", "--name", "far", input=new_host.installer())
    new_host.run(allot := new_host.home / ".local/bin/allot", "down")
    before = allot.stat().st_ino, allot.stat().st_ctime_ns
    assert f" in {allot}.\nJoined" in new_host.run("sh", "-s", "--", "--name", "far", input=new_host.installer()).stdout
    assert (allot.stat().st_ino, allot.stat().st_ctime_ns) == before


def test_an_installer_that_is_cut_short_or_damaged_installs_nothing(new_host):
    script = new_host.installer()
    middle = len(script) // 2
    for broken in (script[:middle], script[:middle] + script[middle + 7700 :]):
        assert new_host.run("sh", input=broken, check=False).returncode != 0
        assert list(new_host.home.glob(".local/*")) == []
