"""Submitting through a dialect. Each function wants no word on stderr, and returns the job's id."""

import re
from typing import Unpack

from harness.driver import Driver, How, Result


def id_in(result: Result, answer: str) -> str:
    found = re.fullmatch(answer, result.stdout)
    assert found and not result.stderr, result
    return found[1]


def condor_submit(cluster: Driver, command: str, *lines: str, queue: str | int = "", **how: Unpack[How]) -> str:
    """Submits a shell command with more lines of a submit file."""
    quoted = command.replace("'", "''").replace('"', '""')
    how["input"] = "\n".join(["executable = /bin/sh", f"arguments = \"-c '{quoted}'\"", *lines, f"queue {queue}"])
    answer = r"Submitting job\(s\)\.+\n\d+ job\(s\) submitted to cluster (\d+)\.\n"
    return id_in(cluster.run("condor_submit", **how), answer)


def bsub(cluster: Driver, line: str, **how: Unpack[How]) -> str:
    """Runs a bsub command line in a shell."""
    return id_in(cluster.shell(f"bsub {line}", **how), r"Job <(\d+)> is submitted to (default )?queue <\w+>\.\n")
