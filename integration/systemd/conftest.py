"""A virtual machine that has been set up by the admin's guide."""

import json
import shlex

import pytest

from harness import PATIENCE, wait_until
from harness.manual import commands_in
from harness.package import built_package
from harness.virtual_machine import booted_machine


class Host:
    """Its users are `admin`, who may use sudo, and `amy`, who may not."""

    def __init__(self, machine):
        self.machine = machine
        self.root = machine.run

    def run(self, user, script):
        become = f"setpriv --reset-env --init-groups --reuid {user} --regid {user}"
        return self.root(f"cd ~{user}; {become} bash -ec {shlex.quote(script)}")

    def amy(self, script):
        return self.run("amy", script).strip()

    def follow(self, heading, block=0, user="admin", cwd=".", **placeholders):
        """Runs a block of the guide."""
        commands = commands_in("admin-guide", heading)[block]
        for name, value in placeholders.items():
            commands = commands.replace(name, value)
        return self.run(user, f"cd {cwd}\n{commands}")

    def wait(self, condition, what):
        return wait_until(condition, what, 3 * PATIENCE)

    def until(self, test):
        """Waits in the machine, where asking is cheaper."""
        self.root(f"timeout {3 * PATIENCE} bash -c {shlex.quote(f'until {test}; do sleep 0.5; done')}")

    def jobs(self, *ids):
        return {job["id"]: job for job in json.loads(self.amy(f"allot status --json {' '.join(ids)}"))}

    def nodes(self, directory="/run/allot"):
        return {node["name"]: node for node in json.loads(self.root(f"ALLOT_DIR={directory} allot nodes --json"))}

    def unit(self, name, setting):
        return self.root(f"systemctl show --value --property {setting} {name}").strip()

    def start_job(self, name):
        """It notes each attempt in the file `name`, and exits with 7 once `name`.end exists."""
        script = f"echo $ALLOT_ATTEMPT >>{name}; until [ -e {name}.end ]; do sleep 1; done; exit 7"
        job = self.amy(f"allot submit -- sh -c {shlex.quote(script)}")
        self.until(f"[ -s ~amy/{name} ]")
        return job

    def finish_job(self, job, name):
        """Returns the attempts that it took."""
        assert self.amy(f"touch {name}.end; timeout {3 * PATIENCE} allot wait {job} 2>/dev/null || echo $?") == "7"
        return self.amy(f"cat {name}").split()


@pytest.fixture(scope="module")
def host():
    with booted_machine() as machine:
        machine.run("useradd -m admin; useradd -m amy; echo 'admin ALL=NOPASSWD: ALL' >/etc/sudoers.d/admin")
        machine.upload(built_package(), "~admin")
        host = Host(machine)
        host.follow("Install")
        yield host


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (host := item.funcargs.get("host")):
        report.sections.append(("journal", host.root("journalctl -n 60 -u 'allot-*'")))
    return report
