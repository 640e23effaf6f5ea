"""A virtual machine on which the admin's guide is followed."""

import json
import shlex
from collections.abc import Callable

from harness import PATIENCE, Record, wait_until
from harness.manual import commands_in
from harness.virtual_machine import VirtualMachine


class Host:
    """Its users are `admin`, who may use sudo, and `amy`, who may not."""

    def __init__(self, machine: VirtualMachine) -> None:
        self.machine = machine
        self.root = machine.run
        self.root("useradd -m admin; useradd -m amy; echo 'admin ALL=NOPASSWD: ALL' >/etc/sudoers.d/admin")

    def run(self, user: str, script: str) -> str:
        become = f"setpriv --reset-env --init-groups --reuid {user} --regid {user}"
        return self.root(f"cd ~{user}; {become} bash -ec {shlex.quote(script)}")

    def amy(self, script: str) -> str:
        return self.run("amy", script).strip()

    def follow(self, heading: str, block: int = 0, user: str = "admin", cwd: str = ".", **placeholders: str) -> str:
        """Runs a block of the guide."""
        commands = commands_in("admin-guide", heading)[block]
        for name, value in placeholders.items():
            commands = commands.replace(name, value)
        return self.run(user, f"cd {cwd}\n{commands}")

    def wait(self, condition: Callable[[], object], what: str) -> object:
        return wait_until(condition, what, 3 * PATIENCE)

    def until(self, test: str) -> None:
        """Waits in the machine, where asking is cheaper."""
        self.root(f"timeout {3 * PATIENCE} bash -c {shlex.quote(f'until {test}; do sleep 0.5; done')}")

    def jobs(self, *ids: str) -> dict[str, Record]:
        return {job["id"]: job for job in json.loads(self.amy(f"allot status --json {' '.join(ids)}"))}

    def nodes(self, directory: str = "/run/allot") -> dict[str, Record]:
        return {node["name"]: node for node in json.loads(self.root(f"ALLOT_DIR={directory} allot nodes --json"))}

    def unit(self, name: str, setting: str) -> str:
        return self.root(f"systemctl show --value --property {setting} {name}").strip()

    def start_job(self, name: str) -> str:
        """It notes each attempt in the file `name`, and exits with 7 once `name`.end exists."""
        script = f"echo $ALLOT_ATTEMPT >>{name}; until [ -e {name}.end ]; do sleep 1; done; exit 7"
        job = self.amy(f"allot submit -- sh -c {shlex.quote(script)}")
        self.until(f"[ -s ~amy/{name} ]")
        return job

    def finish_job(self, job: str, name: str) -> list[str]:
        """Returns the attempts that it took."""
        assert self.amy(f"touch {name}.end; timeout {3 * PATIENCE} allot wait {job} 2>/dev/null || echo $?") == "7"
        return self.amy(f"cat {name}").split()
