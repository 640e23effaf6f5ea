"""A real cluster in a temporary directory, and people who use it."""

import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.load.figures import wait_for

BUILD = Path(os.environ.get("ALLOT_BUILD", "build")).resolve()
CPUS = 16
STAND_INS_IN_A_PROCESS = 100  # ZeroMQ allows it 1,023 sockets
AS_ROOT = os.geteuid() == 0
FIRST_UID = 61_000  # they need no accounts


class Cluster:
    def __init__(self, root: Path, cleanup: ExitStack) -> None:
        self.directory, self.work, self.cleanup = root / "cluster", root / "work", cleanup
        root.chmod(0o755)
        self.work.mkdir()
        self.work.chmod(0o777)
        programs = shutil.copytree(BUILD / "bin", root / "bin")  # to where every user can reach them
        self.environment = {"PATH": f"{programs}:/usr/bin:/bin:/usr/sbin", "ALLOT_DIR": str(self.directory)}
        self.log = cleanup.enter_context((root / "log").open("a"))

    def run(self, *words: object, user: int = 0, check: bool = True) -> str:
        """User 0 is whoever runs this, and is the one timed: to become another, Python forks, which takes long."""
        uid = FIRST_UID + user if AS_ROOT and user > 0 else None
        done = subprocess.run(
            [str(word) for word in words],
            env=self.environment,
            cwd=self.work,
            user=uid,
            group=uid,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if check and done.returncode != 0:
            raise RuntimeError(f"{words} failed: {done.stderr}")
        return done.stdout

    def submit(self, *words: object, user: int = 0) -> list[str]:
        return self.run("allot", "submit", "--output", "/dev/null", *words, user=user).split()

    def listing(self, command: str) -> list[dict[str, Any]]:
        return list(json.loads(self.run("allot", command, "--json")))

    def write(self, name: str, text: str) -> Path:
        path = self.work / name
        path.write_text(text)
        path.chmod(0o755)
        return path

    def script(self, name: str, body: str) -> Path:
        return self.write(name, f"#!/bin/sh\n{body}\n")

    def commands(self, count: int) -> Path:
        return self.write(f"{count}.txt", "".join(f"./simulate --seed {seed}\n" for seed in range(count)))

    def up(self, more_of_site: str = "") -> None:
        """With a real worker."""
        node = f'[[nodes]]\nnames = "n1"\nhardware = {{ cpus = {CPUS}, memory = "32G" }}\n'
        site = self.write("site.toml", node + more_of_site)
        self.run("allot", "up", "--config", site)

    def start(self, *words: object) -> None:
        process = subprocess.Popen([str(word) for word in words], env=self.environment, stderr=self.log)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)

    def start_master(self) -> None:
        """Without a worker. Returns once it answers."""
        self.start("allot-master")
        wait_for(lambda: self.run("allot", "shares", check=False), "the master to answer")

    def add_stand_ins(self, count: int, cpus: int) -> None:
        token = self.run("allot", "token", "--listen", "127.0.0.1:0").strip()
        program, state = BUILD / "benchmarks/allot-stand-ins", self.directory.parent / "stand-ins"
        for first in range(1, count + 1, STAND_INS_IN_A_PROCESS):
            names = f"n[{first}-{min(first + STAND_INS_IN_A_PROCESS - 1, count)}]"
            self.start("nice", "-n19", program, state, names, cpus, token)  # real ones would not take the master's cpus
        wait_for(lambda: self.arrivals() >= count, "the stand-ins to join", every=0.1)

    def arrivals(self) -> int:
        """How often a node has come up and been reconciled. Asking the master would add to its load."""
        return Path(self.log.name).read_text().count(" is up\n")

    def master(self) -> int:
        return int((self.directory / "master.pid").read_text())

    def worker(self) -> int:
        return int((self.directory / "workers/n1.pid").read_text())

    def kill_master(self) -> None:
        handle = os.pidfd_open(self.master())
        signal.pidfd_send_signal(handle, signal.SIGKILL)
        select.select([handle], [], [])
        os.close(handle)


@contextmanager
def temporary_cluster() -> Iterator[Cluster]:
    with ExitStack() as cleanup:
        cluster = Cluster(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="allot-bench-"))), cleanup)
        cleanup.callback(cluster.run, "allot", "down", check=False)
        yield cluster


@contextmanager
def meanwhile(action: Callable[[], object], at_once: int = 1) -> Iterator[None]:
    """Repeats the action without a pause, so many at once."""
    over = threading.Event()

    def repeat() -> None:
        while not over.is_set():
            action()

    with ThreadPoolExecutor(at_once) as pool:
        loops = [pool.submit(repeat) for _ in range(at_once)]
        try:
            yield
        finally:
            over.set()
    for loop in loops:
        loop.result()


def pss_mb(pid: int) -> float:
    fields = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return int(fields[fields.index("Pss:") + 1]) / 1024


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
