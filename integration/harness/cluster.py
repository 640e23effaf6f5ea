"""A real cluster on this host, in a private directory."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Protocol, Unpack

from harness.driver import Argument, Driver, How, Result
from harness.processes import is_alive
from harness.users import User
from harness.waiting import wait_until

__all__ = ["Argument", "Cluster", "How", "StartCluster"]


class Cluster(Driver):
    def __init__(self, programs: Path, owner: User | None = None) -> None:
        sanitizers = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        super().__init__({"PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", **sanitizers})
        self.programs = programs
        self.owner = owner
        self.directory = self.root / "cluster"
        if owner:
            os.chown(self.root, owner.uid, owner.gid)

    def spawn(self, *command: Argument, **how: Unpack[How]) -> subprocess.Popen[str]:
        user = how.get("user") or self.owner
        identity = {"HOME": str(user.home), "USER": user.name, "LOGNAME": user.name} if user else {}
        return self._spawn(
            list(command),
            {"HOME": str(self.work), "ALLOT_DIR": str(self.directory), **self.env, **identity, **how.get("env", {})},
            cwd=how.get("cwd", self.work),
            user=user.uid if user else None,
            group=user.gid if user else None,
            extra_groups=user.groups if user else None,
        )

    def up(self, site: str | None = None) -> Result:
        return self.allot("up") if site is None else self.allot("up", "--config", self.site_file(site))

    def master_pid(self) -> int:
        return int((self.directory / "master.pid").read_text())

    def worker_pid(self, node: str) -> int:
        return int((self.directory / "workers" / f"{node}.pid").read_text())

    def caches(self) -> list[Path]:
        """The folders in scratch where its nodes keep their users' images and files."""
        return [Path(text) for note in self.directory.glob("workers/*/cache") if (text := note.read_text())]

    def kill(self, pid: int) -> None:
        """kill -9, and waits for it to take effect."""
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_alive(pid), f"process {pid} to die")

    def logs(self) -> str:
        files = [*self.directory.glob("*.log"), *sorted(self.directory.glob("workers/*.log"))[:8]]
        tails = ("\n".join([f"==> {file}", *file.read_text(errors="replace").splitlines()[-40:]]) for file in files)
        return "\n".join(tails)

    def _daemons(self) -> list[int]:
        """Those in its pid files that still run one of our programs."""
        pids = []
        for file in self.directory.glob("**/*.pid"):
            with contextlib.suppress(OSError, ValueError):
                pid = int(file.read_text())
                if Path(f"/proc/{pid}/exe").readlink().is_relative_to(self.programs.parent):
                    pids.append(pid)
        return pids

    def stop(self) -> None:
        """A daemon that outlives `allot down` is killed, and fails the test."""
        self._kill_commands()
        daemons = self._daemons()
        try:
            for pid in daemons:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)
            self.allot("down", check=False)
            wait_until(lambda: not any(map(is_alive, daemons)), "the daemons to end after `allot down`")
        finally:
            for pid in filter(is_alive, daemons):
                self.kill(pid)
            for cache in self.caches():
                shutil.rmtree(cache, ignore_errors=True)


class StartCluster(Protocol):
    def __call__(self, site: str | None = ..., *, owner: User | None = None, up: bool = True) -> Cluster:
        """`site` is a site file's text, by default SMALL_SITE; None gives `allot up` no file."""
