"""A real cluster in a private directory, driven through its commands."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, TypedDict, Unpack

from harness.gate import Gate
from harness.processes import is_alive
from harness.users import User
from harness.waiting import PATIENCE, wait_until

Argument = str | int | Path
Record = dict[str, Any]
Result = subprocess.CompletedProcess[str]

FINAL_STATES = ("completed", "failed", "cancelled")


class How(TypedDict, total=False):
    """How to run a command."""

    user: User | None  # default: the cluster's owner
    cwd: Path  # default: the cluster's `work`
    env: Mapping[str, str]  # over the cluster's `env`
    input: str
    check: bool  # default: the test fails unless the command succeeds
    timeout: float


class Cluster:
    """Text in and out is UTF-8, with any other bytes as surrogates (see os.fsdecode)."""

    def __init__(self, programs: Path, owner: User | None = None) -> None:
        self.programs = programs
        self.owner = owner
        # Not under pytest's own temporary directory, which other users cannot enter.
        self.root = Path(tempfile.mkdtemp(prefix="allot-test-", dir="/tmp"))
        self.root.chmod(0o755)
        self.directory = self.root / "cluster"
        self.work = self.root / "work"
        self.work.mkdir()
        self.work.chmod(0o777)
        if owner:
            os.chown(self.root, owner.uid, owner.gid)
        self.env = {
            "PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "LANG": "C.UTF-8",
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }
        self._spawned: list[subprocess.Popen[str]] = []
        self._gates: list[Gate] = []

    # Commands

    def spawn(self, *command: Argument, **how: Unpack[How]) -> subprocess.Popen[str]:
        """Starts a command with pipes on all three streams. It is killed when the cluster closes."""
        user = how.get("user") or self.owner
        identity = {"HOME": str(user.home), "USER": user.name, "LOGNAME": user.name} if user else {}
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=how.get("cwd", self.work),
            env={
                "HOME": str(self.work),
                "ALLOT_DIR": str(self.directory),
                **self.env,
                **identity,
                **how.get("env", {}),
            },
            user=user.uid if user else None,
            group=user.gid if user else None,
            extra_groups=user.groups if user else None,
            umask=0o022,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            start_new_session=True,
        )
        self._spawned.append(process)
        return process

    def run(self, *command: Argument, **how: Unpack[How]) -> Result:
        process = self.spawn(*command, **how)
        stdout, stderr = process.communicate(how.get("input"), how.get("timeout", PATIENCE))
        self._spawned.remove(process)
        if how.get("check", True) and process.returncode != 0:
            line = shlex.join(map(str, command))[:1000]
            raise AssertionError(f"{line} exited with {process.returncode}:\n{stdout}{stderr}")
        return Result(process.args, process.returncode, stdout, stderr)

    def shell(self, script: str, **how: Unpack[How]) -> Result:
        return self.run("bash", "-c", script, **how)

    def allot(self, *arguments: Argument, **how: Unpack[How]) -> Result:
        return self.run("allot", *arguments, **how)

    def refused(self, *arguments: Argument, **how: Unpack[How]) -> str:
        """Runs an allot command that must fail cleanly, and returns its complaint."""
        how["check"] = False
        result = self.allot(*arguments, **how)
        assert result.returncode in (1, 2), f"not refused: {result}"
        assert result.stderr.strip(), f"refused without a word: {result}"
        return result.stderr

    def use_dialect(self, dialect: str) -> None:
        """Puts a dialect's commands on the PATH of later commands."""
        listing = self.shell(f'eval "$(allot env {dialect})" && env -0').stdout
        after = dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
        per_command = {"_", "ALLOT_DIR", "HOME", "LOGNAME", "PWD", "SHLVL", "USER"}
        self.env |= {name: value for name, value in after.items() if name not in per_command}

    def write(self, name: str, text: str, mode: int = 0o755) -> Path:
        """Makes a file in `work`."""
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(text))
        path.chmod(mode)
        return path

    # Jobs

    def submit(self, *arguments: Argument, **how: Unpack[How]) -> str:
        """Returns the job's id."""
        return self.allot("submit", *arguments, **how).stdout.strip()

    def submit_shell(self, script: str, *options: Argument, **how: Unpack[How]) -> str:
        return self.submit(*options, "--", "sh", "-c", script, **how)

    def gate(self) -> Gate:
        self._gates.append(Gate(self.work / f"gate{len(self._gates)}"))
        return self._gates[-1]

    def start(self, gate: Gate, *options: Argument, **how: Unpack[How]) -> Record:
        """Submits a job that runs until the gate opens, and waits for it to start."""
        return self.wait_for(self.submit_shell(gate.wait, *options, **how), "running")

    def listing(self, *arguments: Argument, **how: Unpack[How]) -> list[Record]:
        records: list[Record] = json.loads(self.allot(*arguments, "--json", **how).stdout)
        return records

    def jobs(self, *ids: Argument) -> list[Record]:
        """A record for each task of these jobs; with no ids, of every job ever submitted."""
        return self.listing("status", *(ids or ["--all"]))

    def job(self, job_id: Argument) -> Record:
        (record,) = self.jobs(job_id)
        return record

    def wait_for(self, job_id: Argument, *states: str) -> Record:
        """Waits for one task to be in one of `states`, by default any final one. Fails at once if it never can be."""
        wanted = states or FINAL_STATES

        def settled() -> Record | None:
            record = self.job(job_id)
            return record if record["state"] in (*wanted, *FINAL_STATES) else None

        record = wait_until(settled, f"job {job_id} to be {' or '.join(wanted)}")
        assert record["state"] in wanted, f"job {job_id} is not {' or '.join(wanted)}: {record}"
        return record

    def wait_for_count(self, job_id: Argument, state: str, count: int) -> list[Record]:
        """Waits for at least `count` tasks of an array to be in `state`, and returns all that are."""

        def enough() -> list[Record] | None:
            records = [record for record in self.jobs(job_id) if record["state"] == state]
            return records if len(records) >= count else None

        return wait_until(enough, f"{count} tasks of job {job_id} to be {state}")

    def why_waiting(self, job_id: Argument) -> str:
        """Asserts that a job waits, and returns what `allot why` says of it."""
        explanation = self.allot("why", job_id).stdout
        assert (record := self.job(job_id))["state"] == "pending", f"job {job_id} does not wait: {record}"
        return explanation

    def output(self, job_id: Argument) -> str:
        """What a job wrote, once it has completed."""
        self.wait_for(job_id, "completed")
        return self.allot("logs", job_id).stdout

    # Nodes and the site

    def nodes(self) -> dict[str, Record]:
        return {record["name"]: record for record in self.listing("nodes")}

    def wait_for_node(self, name: str, *states: str) -> Record:
        def reached() -> Record | None:
            record = self.nodes().get(name)
            return record if record and record["state"] in states else None

        return wait_until(reached, f"node {name} to be {' or '.join(states)}")

    def site_file(self, text: str) -> Path:
        return self.write("site.toml", text, 0o644)

    def apply(self, text: str) -> Result:
        return self.allot("config", "apply", self.site_file(text))

    # Daemons

    def up(self, site: str | None = None) -> Result:
        return self.allot("up") if site is None else self.allot("up", "--config", self.site_file(site))

    def master_pid(self) -> int:
        return int((self.directory / "master.pid").read_text())

    def worker_pid(self, node: str) -> int:
        return int((self.directory / "workers" / f"{node}.pid").read_text())

    def kill(self, pid: int) -> None:
        """kill -9, and waits for it to take effect."""
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_alive(pid), f"process {pid} to die")

    def logs(self) -> str:
        """The end of each daemon's log."""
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
        """Ends its commands, daemons and jobs. A daemon that outlives `allot down` is killed, and fails the test."""
        for process in self._spawned:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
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

    def close(self) -> None:
        try:
            self.stop()
        finally:
            for gate in self._gates:
                gate.open()
            shutil.rmtree(self.root, ignore_errors=True)


class StartCluster(Protocol):
    def __call__(self, site: str | None = ..., *, owner: User | None = None, up: bool = True) -> Cluster:
        """`site` is a site file's text, by default SMALL_SITE; None gives `allot up` no file."""
