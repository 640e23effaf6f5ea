"""What many jobs and many nodes cost the master, and what one user can cost another."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.load.cluster import Cluster, cpu_seconds, meanwhile, pss_mb
from benchmarks.load.figures import Figure, milliseconds, percentile, seconds, wait_for

USERS = 100
SHAPES = 1000
JOBS = int(os.environ.get("ALLOT_BENCH_JOBS", "1000000"))
NODES = int(os.environ.get("ALLOT_BENCH_NODES", "1000"))


def queue(cluster: Cluster) -> Iterator[Figure]:
    """10,000 held jobs, each submitted by itself"""
    cluster.up()
    job, count = cluster.script("deep.sh", "true"), 10_000
    cluster.run("sh", "-ec", f"for n in $(seq {count}); do allot submit --output /dev/null --hold {job}; done")

    def listed() -> int:
        return cluster.run("allot", "status").count(job.name)

    yield Figure("listing", statistics.median(milliseconds(listed, 5)), "ms")
    yield Figure("the master's memory", pss_mb(cluster.master()), "MB")
    cluster.kill_master()
    restart = seconds(lambda: (cluster.run("allot", "up"), listed()))
    yield Figure("restart after kill -9, to the end of a listing", 1000 * restart, "ms")
    yield Figure("lost", count - listed(), "jobs", at_most=0)


def fairness(cluster: Cluster) -> Iterator[Figure]:
    """A submit, at the 99th percentile, with 100,000 jobs queued while another user does this flat out"""
    cluster.up()
    job, many = cluster.script("job.sh", "true"), cluster.commands(100_000)
    submit_many = partial(cluster.submit, "--hold", "--each-line", many, user=1)
    yield Figure("(submitting those with --each-line)", seconds(submit_many), "s")

    def in_a_shell(command: str) -> Callable[[], object]:
        return partial(cluster.run, "sh", "-ec", f"{{ {command}; }} >/dev/null", user=1)

    def submit() -> float:
        time.sleep(0.02)
        return 1000 * seconds(lambda: cluster.submit("--hold", job))

    loads: dict[str, tuple[Callable[[], object], int]] = {
        "nothing": (partial(time.sleep, 0.1), 1),
        "lists the queue": (in_a_shell("allot status"), 1),
        "lists the queue, eight at once": (in_a_shell("allot status"), 8),
        "submits, four at once": (in_a_shell(f"for n in $(seq 100); do allot submit --hold {job}; done"), 4),
        "submits 100,000 at a time": (in_a_shell(f"allot submit --hold --each-line {many}"), 1),
    }
    for what, (action, at_once) in loads.items():
        with meanwhile(action, at_once):
            samples = [submit() for _ in range(200)]
        yield Figure(what, percentile(samples, 99), "ms", at_most=50)


def million(cluster: Cluster) -> Iterator[Figure]:
    """1,000,000 separate jobs, or ALLOT_BENCH_JOBS, by 100 users in 1,000 shapes, behind 10 full nodes"""
    cluster.start_master()
    cluster.add_stand_ins(10, cpus=100)
    costs = []
    submitting = 0.0
    for tenths in (1, 9):
        commands = cluster.commands(tenths * JOBS // 10 // SHAPES)
        for shape in range(SHAPES):
            asked = ["--cpus", 1 + shape % 10, "--memory", f"{1 + shape // 10}G", "--time", "10d"]
            submitting += seconds(partial(cluster.submit, *asked, "--each-line", commands, user=1 + shape % USERS))
        memory = pss_mb(cluster.master())
        cluster.kill_master()
        costs.append((submitting, seconds(cluster.start_master), max(memory, pss_mb(cluster.master()))))

    tenth, whole = costs
    millions = JOBS / 1e6
    yield Figure("submitting them", whole[0], "s")
    yield Figure("restart after kill -9, to the first answer", whole[1], "s", at_most=3 * millions)
    yield Figure("the master's cpu time for that", cpu_seconds(cluster.master()), "s")
    yield Figure("the master's memory", whole[2], "MB", at_most=500 * millions)
    yield Figure("its store", int(cluster.run("du", "-sm", cluster.directory / "state").split()[0]), "MB")
    for what, small, large in zip(("submitting", "restart", "memory"), tenth, whole, strict=True):
        yield Figure(f"{what}, against a tenth of the jobs", large / small, "times", at_most=12)
    yield Figure("one more submit", statistics.median(milliseconds(partial(cluster.submit, "--", "true"), 21)), "ms")
    yield Figure("status JOB", statistics.median(milliseconds(partial(cluster.run, "allot", "status", JOBS), 21)), "ms")


def long_array(cluster: Cluster) -> Iterator[Figure]:
    """An array of 1,000,000 tasks, while it runs"""
    cluster.up()
    job = cluster.script("long.sh", "exec sleep 600")
    yield Figure("submit", 1000 * seconds(lambda: cluster.submit("--array", "1-1000000", job)), "ms", at_most=50)
    status = partial(cluster.run, "allot", "status")
    yield Figure("status", statistics.median(milliseconds(status, 21)), "ms", at_most=50)
    yield Figure("its lines there", status().count(job.name), at_most=1)


def fleet(cluster: Cluster) -> Iterator[Figure]:
    """1,000 stand-in workers over TCP, or ALLOT_BENCH_NODES, with 100,000 running jobs"""
    cpus = 100_000 // NODES
    cluster.start_master()
    yield Figure("joining", seconds(partial(cluster.add_stand_ins, NODES, cpus)), "s")
    yield Figure("the master's cpu time for that", cpu_seconds(cluster.master()), "s")
    jobs = cluster.submit("--each-line", cluster.commands(cpus * NODES))
    wait_for(lambda: not any(node["free_cpus"] for node in cluster.listing("nodes")), "the jobs to start", every=1)

    def status(job: str) -> float:
        time.sleep(0.02)  # so that the samples span a round of heartbeats
        return 1000 * seconds(lambda: cluster.run("allot", "status", job))

    def starts() -> set[tuple[str, float]]:
        return {(job["id"], job["start_time"]) for job in cluster.listing("status") if job["state"] == "running"}

    yield Figure("status JOB, 99th percentile", percentile([status(job) for job in jobs[::200]], 99), "ms", at_most=20)
    yield Figure("the master's memory", pss_mb(cluster.master()), "MB")
    before, arrivals = starts(), cluster.arrivals()
    cluster.kill_master()

    def restart() -> None:
        cluster.start_master()
        wait_for(lambda: cluster.arrivals() >= arrivals + NODES, "the nodes to come back", every=0.05)

    yield Figure("all back after kill -9 of the master", seconds(restart), "s", at_most=10)
    yield Figure("the master's cpu time for that", cpu_seconds(cluster.master()), "s")
    yield Figure("nodes that are down then", sum(n["state"] == "down" for n in cluster.listing("nodes")), at_most=0)
    yield Figure("jobs requeued", len(jobs) - len(before & starts()), at_most=0)
