"""Jobs that leave a trace of every attempt, which does not depend on what the daemons say."""

from pathlib import Path

from harness.cluster import Argument, Cluster
from harness.gate import Gate
from harness.waiting import wait_until


def words_in(path: Path) -> list[str]:
    return path.read_text().split() if path.exists() else []


def start_tracked(cluster: Cluster, gate: Gate, *options: Argument, then: str = "true") -> tuple[str, int]:
    """Starts a job that prints "began", adds its pid to the file ID.pids and waits. Returns its id and that pid."""
    job = cluster.submit_shell(f"echo began; echo $$ >> $ALLOT_JOB_ID.pids; {gate.wait}; {then}", *options)
    (pid,) = wait_until(lambda: words_in(cluster.work / f"{job}.pids"), f"job {job} to begin")
    return job, int(pid)
