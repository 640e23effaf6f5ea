"""What one job costs, on a real worker."""

import importlib.metadata
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.load.cluster import CPUS, Cluster, cpu_seconds, pss_mb
from benchmarks.load.figures import Figure, milliseconds, seconds, wait_for

TASKS = 5000
# HyperQueue's server listens on every address and takes no key.
LOOPBACK_ONLY = 'ip link set lo up && hostname localhost && exec "$@"'
OWN_NETWORK = ["unshare", "--map-root-user", "--net", "--uts", "sh", "-c", LOOPBACK_ONLY, "sh"]


def idle(cluster: Cluster) -> Iterator[Figure]:
    """Master and worker with nothing to do"""
    cluster.up()
    daemons, span = [cluster.master(), cluster.worker()], 20
    before = sum(map(cpu_seconds, daemons))
    time.sleep(span)
    yield Figure("cpu", 100 * (sum(map(cpu_seconds, daemons)) - before) / span, "% core", at_most=0.1)
    yield Figure("memory", sum(map(pss_mb, daemons)), "MB", at_most=30)


def start(cluster: Cluster) -> Iterator[Figure]:
    """One job on an idle cluster"""
    cluster.up()
    stamp = cluster.write("stamp", "")
    job = cluster.script("stamp.sh", f"date +%s.%N >{stamp}")

    def delay() -> float:
        stamp.write_text("")
        time.sleep(2.5)  # until the last job's supervisor has been replaced
        before = time.time()
        cluster.submit(job)
        wait_for(stamp.read_text, "the job to start", every=0.05)
        return 1000 * (float(stamp.read_text()) - before)

    yield Figure("submit to its first instruction", statistics.median(delay() for _ in range(7)), "ms", at_most=10)
    yield Figure("one submit", statistics.median(milliseconds(lambda: cluster.submit("--hold", job), 101)), "ms")


def array(cluster: Cluster) -> Iterator[Figure]:
    """An array of 5,000 empty jobs on 16 cpus, to the last one's end"""
    cluster.up()
    tally = cluster.write("tally", "")
    job = cluster.script("empty.sh", f"echo >>{tally}")

    def hyperqueue() -> float:
        program = Path(__file__).with_name("hyperqueue_array.py").resolve()
        return float(cluster.run(*OWN_NETWORK, sys.executable, program, job, TASKS, CPUS).split()[-1])

    def rate(measure: Callable[[], float]) -> float:
        tally.write_text("")
        spent = measure()
        if (ran := tally.stat().st_size) != TASKS:
            raise RuntimeError(f"{ran} tasks ran, not {TASKS}")
        return TASKS / spent

    peer = f"HyperQueue {importlib.metadata.version('hyperqueue')}"
    measures: dict[str, Callable[[], float]] = {
        "xargs": partial(seconds, lambda: cluster.run("sh", "-c", f"seq {TASKS} | xargs -n1 -P{CPUS} {job}")),
        peer: hyperqueue,
        "allot": partial(seconds, lambda: cluster.submit("--wait", "--array", f"1-{TASKS}", job)),
    }
    rounds = [{name: rate(measure) for name, measure in measures.items()} for _ in range(3)]
    rates = {name: statistics.median(rates[name] for rates in rounds) for name in measures}
    for name, value in rates.items():
        yield Figure(name, value, "jobs/s")
    yield Figure("allot, of xargs", 100 * rates["allot"] / rates["xargs"], "%", at_least=60)
    yield Figure(f"allot, of {peer}", 100 * rates["allot"] / rates[peer], "%", at_least=100)
