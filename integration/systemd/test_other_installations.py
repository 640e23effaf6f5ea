"""Services that did not begin with today's deb. Each test has a virtual machine of its own."""

import pytest

from harness.package import built_package, dependencies_of, released_package
from harness.tiers import long
from harness.virtual_machine import booted_machine
from releases import RELEASES
from systemd.host import Host

pytestmark = long


@pytest.mark.parametrize("release", RELEASES)
def test_an_upgrade_from_a_releases_package_keeps_the_store_and_the_running_job(release):
    old = released_package(release)
    with booted_machine(dependencies_of(old)) as machine:
        host = Host(machine)
        machine.upload(old, "~admin/old")
        machine.upload(built_package(), "~admin/new")
        host.follow("Install", cwd="old")
        host.follow("Start the master")
        ended, held = host.amy("allot submit --wait -- true; allot submit --hold -- true").split()
        running = host.start_job("upgrade")

        host.follow("Upgrade", cwd="new")
        assert release not in host.amy("allot version")
        for name in ("allot-master", "allot-worker"):  # and not "(deleted)"
            assert host.root(f"readlink /proc/{host.unit(name, 'MainPID')}/exe") == f"/usr/bin/{name}\n"
        states = {job: record["state"] for job, record in host.jobs("--all").items()}
        assert states == {ended: "completed", held: "held", running: "running"}
        assert host.finish_job(running, "upgrade") == ["1"]
        host.amy(f"allot release {held}; allot wait {held}")


def test_the_tarball_under_usr_local_gives_the_services():
    with booted_machine() as machine:
        host = Host(machine)
        machine.upload(built_package("tar.gz"), "~admin")
        host.follow("Without the deb or the rpm")
        host.follow("Start the master")
        assert host.unit("allot-master", "UnitFileState") == "enabled"
        assert host.root(f"ps -o user= -p {host.unit('allot-master', 'MainPID')}") == "allot\n"
        assert host.nodes()["vm"]["confinement"] == "cgroup"
        assert host.amy("allot run -- id -un") == "amy"
