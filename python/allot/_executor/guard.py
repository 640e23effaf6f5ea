"""A process that cancels an Executor's jobs if its program is killed."""

from __future__ import annotations

import contextlib
import pickle
import subprocess
import sys
from pathlib import Path

from allot._api import Api
from allot._errors import Error
from allot._job import Job

# It imports nothing before its input has ended, which as a rule it does not live to see.
PROGRAM = """import sys
orders = sys.stdin.buffer.readlines()
sys.path.append(sys.argv[1])
from allot._executor.guard import cancel_all
cancel_all(orders)
"""


class Guard:
    def __init__(self, api: Api) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", PROGRAM, str(Path(__file__).parents[2])],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # what kills the program's group must spare it
        )
        self._tell(pickle.dumps(api.gateway).hex())

    def add(self, job: Job) -> None:
        self._tell(f"+{job.id}")

    def remove(self, job: Job) -> None:
        self._tell(f"-{job.id}")

    def _tell(self, line: str) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # without it, workers still end by themselves
            self._process.stdin.write(f"{line}\n".encode())

    def close(self) -> None:
        with self._process:
            self._process.kill()


def cancel_all(orders: list[bytes]) -> None:
    gateway, *changes = (line.decode().strip() for line in orders)
    api = Api(pickle.loads(bytes.fromhex(gateway)))
    added, removed = ({change[1:] for change in changes if change[0] == sign} for sign in "+-")
    # Those that wait go first, or they would start in the others' place.
    for job_id in sorted(added - removed, key=int, reverse=True):
        with contextlib.suppress(Error):
            Job(api, job_id).cancel()
