"""What a standby costs."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.load.cluster import Cluster, pss_mb, temporary_cluster
from benchmarks.load.figures import Figure, milliseconds, seconds, wait_for

TASKS = 2000
LOOPBACK = ("--listen", "127.0.0.1:0")


def standby(alone: Cluster) -> Iterator[Figure]:
    """A cluster with a standby on loopback, in turns with one that has none"""
    with temporary_cluster() as paired, temporary_cluster() as spare:
        clusters = {"alone": alone, "with a standby": paired}
        for cluster in clusters.values():
            cluster.up()
        token = paired.run("allot", "token", "--standby", *LOOPBACK).strip()
        spare.run("allot", "join", "--standby", *LOOPBACK, token)
        log = paired.directory / "master.log"
        wait_for(lambda: "is in sync" in log.read_text(), "the standby to be in sync")

        def submit(cluster: Cluster) -> float:
            return statistics.median(milliseconds(partial(cluster.submit, "--hold", "--", "true"), 21))

        def rate(cluster: Cluster) -> float:
            return TASKS / seconds(partial(cluster.submit, "--wait", "--array", f"1-{TASKS}", "--", "true"))

        ratios = []
        for what, measure, unit, rounds in (("one submit", submit, "ms", 9), ("an array", rate, "jobs/s", 5)):
            samples = [[measure(cluster) for cluster in clusters.values()] for _ in range(rounds)]
            for name, column in zip(clusters, zip(*samples, strict=True), strict=True):
                yield Figure(f"{what}, {name}", statistics.median(column), unit)
            ratios.append(statistics.median(second / first for first, second in samples))
        if "is away" in log.read_text():
            raise RuntimeError("the master went on alone while it was measured")
        yield Figure("a submit with a standby, of one without", ratios[0], "times", at_most=1.5)
        yield Figure("an array with a standby, of one without", 100 * ratios[1], "%", at_least=90)


def catch_up(cluster: Cluster) -> Iterator[Figure]:
    """A standby joins a cluster with 100,000 jobs"""
    cluster.up()
    cluster.submit("--hold", "--each-line", cluster.commands(100_000))
    wait_for(lambda: cluster.run("allot", "status", 100_000, check=False), "the last job to be in the queue", every=0.1)
    submit = partial(cluster.submit, "--hold", "--", "true")
    yield Figure("the longest of 200 submits before", max(milliseconds(submit, 200)), "ms")
    memory, log = pss_mb(cluster.master()), cluster.directory / "master.log"
    token = cluster.run("allot", "token", "--standby", *LOOPBACK).strip()
    with temporary_cluster() as spare:
        began = time.monotonic()
        meanwhile: list[float] = []
        spare.start("sh", "-c", f'exec allot join --standby {" ".join(LOOPBACK)} "$0" >&2', token)
        while "is in sync" not in log.read_text():
            if time.monotonic() - began > 300:
                raise TimeoutError("the standby does not catch up")
            meanwhile.extend(milliseconds(submit, 1))
        yield Figure("until it is in sync", time.monotonic() - began, "s")
        yield Figure(f"the longest of {len(meanwhile)} submits meanwhile", max(meanwhile), "ms")
        yield Figure("the master's memory has grown by", pss_mb(cluster.master()) - memory, "MB")
