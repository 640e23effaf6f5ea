"""A real cluster, on this host or in containers, driven through its commands."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

from harness.gate import Gate
from harness.users import User
from harness.waiting import PATIENCE, wait_until

Argument = str | int | Path
Record = dict[str, Any]
Result = subprocess.CompletedProcess[str]

FINAL_STATES = ("completed", "failed", "cancelled")

# A failing test shows their logs.
open_clusters: list["Driver"] = []


class How(TypedDict, total=False):
    """How to run a command."""

    user: User | None  # default: a local cluster's owner, and in containers an ordinary user
    admin: bool  # instead, as whoever runs the cluster, on the master's host
    cwd: Path  # default: the cluster's `work`
    env: Mapping[str, str]  # over the cluster's `env`
    input: str
    check: bool  # default: the test fails unless the command succeeds
    timeout: float


class Driver(ABC):
    """Text in and out is UTF-8, with any other bytes as surrogates (see os.fsdecode)."""

    def __init__(self, env: dict[str, str]) -> None:
        # Not under pytest's own temporary directory, which other users cannot enter.
        self.root = Path(tempfile.mkdtemp(prefix="allot-test-", dir="/tmp"))
        self.root.chmod(0o755)
        self.work = self.root / "work"
        self.work.mkdir()
        self.work.chmod(0o777)
        self.env = {"LANG": "C.UTF-8", **env}
        self._spawned: list[subprocess.Popen[str]] = []
        self._gates: list[Gate] = []
        open_clusters.append(self)

    # What differs between the kinds

    @abstractmethod
    def spawn(self, *command: Argument, **how: Unpack[How]) -> subprocess.Popen[str]:
        """Starts a command with pipes on all three streams. It is killed when the cluster closes."""

    @abstractmethod
    def logs(self) -> str:
        """The end of each daemon's log."""

    @abstractmethod
    def stop(self) -> None:
        """Ends its commands, daemons and jobs."""

    def _spawn(self, command: list[Argument], env: Mapping[str, str], **options: Any) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=env,
            umask=0o022,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            start_new_session=True,
            **options,
        )
        self._spawned.append(process)
        return process

    def _kill_commands(self) -> None:
        for process in self._spawned:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _open_gates(self) -> None:
        while self._gates:
            self._gates.pop().open()

    def close(self) -> None:
        open_clusters.remove(self)
        try:
            self.stop()
        finally:
            self._open_gates()
            shutil.rmtree(self.root, ignore_errors=True)

    # Commands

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
        return self.allot("config", "apply", self.site_file(text), admin=True)
