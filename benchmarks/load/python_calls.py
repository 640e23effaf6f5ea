"""What a call from Python costs, beside the other ways to make one."""

import importlib.metadata
import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.load.cluster import BUILD, Cluster
from benchmarks.load.figures import Figure
from benchmarks.load.short_jobs import OWN_NETWORK

CALLS = int(os.environ.get("ALLOT_BENCH_CALLS", "1000"))


def python(cluster: Cluster) -> Iterator[Figure]:
    """Small calls from Python on 16 cpus, from the first one's submission to the last one's result"""
    cluster.up()
    cluster.environment["PYTHONPATH"] = str(Path(__file__).resolve().parents[2] / "python")
    program = [sys.executable, Path(__file__).with_name("python_callers.py").resolve()]
    with_slurm = ["env", f"PATH={BUILD}/libexec/allot/slurm:{cluster.environment['PATH']}"]

    def rate(caller: str, *before: str) -> float:
        tally = cluster.write("tally", "")
        spent = float(cluster.run(*before, *program, caller, CALLS, tally).split()[-1])
        if (ran := tally.stat().st_size) != CALLS:
            raise RuntimeError(f"{caller} made {ran} calls, not {CALLS}")
        return CALLS / spent

    submitit, hyperqueue = rate("submitit", *with_slurm), rate("hyperqueue", *OWN_NETWORK)
    ours = statistics.median(rate("allot") for _ in range(3))
    yield Figure(f"submitit {importlib.metadata.version('submitit')} on allot, {CALLS:,} calls", submitit, "calls/s")
    yield Figure(f"HyperQueue {importlib.metadata.version('hyperqueue')}", hyperqueue, "calls/s")
    yield Figure("allot.Executor", ours, "calls/s")
    yield Figure("allot.Executor, to submitit", ours / submitit, "times", at_least=10)
    yield Figure("allot.Executor, to HyperQueue", ours / hyperqueue, "times", at_least=1)
