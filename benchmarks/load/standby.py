"""What a standby costs."""

import statistics
from collections.abc import Iterator
from functools import partial

from benchmarks.load.cluster import Cluster, temporary_cluster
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
