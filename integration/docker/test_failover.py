"""Jobs go through a cluster whose master is killed, paused, cut off one way and wiped, with a standby and real etcd.

ALLOT_FAULT_JOBS=5000 makes it the full run, of 20 failovers. ALLOT_FAULT_SEED picks the jobs and the order of faults.
"""

import contextlib
import itertools
import json
import random
import re
import shutil
import statistics
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from docker import faults
from docker.layout import ETCD_MEMBERS, Wishes
from docker.workload import (
    CPUS,
    JOBS,
    NODES,
    SEED,
    await_empty_queue,
    check_jobs,
    check_nothing_leaked,
    prepare_jobs,
    submit_jobs,
)
from harness import wait_until
from harness.containers import DockerCluster, require_image

SITE = f"""
kill_grace = "1s"

[failover]
etcd = {json.dumps([f"http://{member}:2379" for member in ETCD_MEMBERS])}

[[nodes]]
names = "n[1-4]"
hardware = {{ cpus = {CPUS}, memory = "8G" }}
"""
OTHER = {"master": "standby", "standby": "master"}
WORKERS = ["login", *(f"node-{node}" for node in NODES)]


@dataclass(frozen=True)
class Answer:
    """To a held job that was submitted at one host's own socket."""

    host: str
    asked: float
    name: str
    printed_id: str


class Pair:
    """The two hosts, by their services' names. Their sockets can be reached whatever becomes of the network."""

    def __init__(self, cluster, disks):
        self.cluster, self.disks = cluster, disks
        self.answers, self.refusals = [], []
        self._numbers = itertools.count()
        for host in OTHER:
            way = cluster.write(f"to-{host}/master.host", "login\n", 0o644).parent
            (way / "master.sock").symlink_to(disks / host / "master.sock")

    def probe(self, host):
        name, asked = f"probe{next(self._numbers)}", time.monotonic()
        env = {"ALLOT_DIR": str(self.cluster.work / f"to-{host}")}
        command = ["timeout", "-sKILL", 1, "allot", "submit", "--hold", "--name", name, "--", "true"]
        if printed_id := self.cluster.run(*command, env=env, check=False).stdout.strip():
            self.answers.append(Answer(host, asked, name, printed_id))
        else:
            self.refusals.append((host, asked))
        return bool(printed_id)

    def keep_probing(self, host, over):
        while not over.wait(0.3):
            self.probe(host)

    def invite_standby(self, master):
        self.cluster.on(master, "allot token --standby >/run/join/new && mv /run/join/new /run/join/standby")

    def await_in_sync(self, master):
        wanted = rf"allot-{master} .* its standby allot-{OTHER[master]} is in sync; it takes over by itself"
        wait_until(lambda: re.search(wanted, self.cluster.allot("nodes", check=False).stdout), "the copy to be in sync")

    def await_service(self, master):
        """Through a worker, as a user finds it."""
        wanted = f"allot-{master} took over"
        wait_until(lambda: wanted in self.cluster.allot("nodes", check=False).stdout, f"{master} to take over")


def killed(pair, host):
    return faults.host_killed(pair.cluster, host)


def paused(pair, host):
    return faults.host_paused(pair.cluster, host)


def unheard(pair, host):
    return faults.packets_lost(pair.cluster, [host], [OTHER[host], *ETCD_MEMBERS, *WORKERS])


def deaf(pair, host):
    # The standby last, or the master would have time to tell etcd that it goes on alone.
    return faults.packets_lost(pair.cluster, [*ETCD_MEMBERS, *WORKERS, OTHER[host]], [host])


def heard_only_by_nodes(pair, host):
    return faults.packets_lost(pair.cluster, [host], [OTHER[host], *ETCD_MEMBERS])


@contextlib.contextmanager
def wiped(pair, host):
    with killed(pair, host):
        for path in (pair.disks / host).iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        yield
        pair.invite_standby(OTHER[host])


FAULTS = [killed, paused, unheard, deaf, heard_only_by_nodes, wiped]
FAILOVERS = max(len(FAULTS), JOBS // 250)


@pytest.fixture
def pair():
    require_image()
    with tempfile.TemporaryDirectory(prefix="allot-disks-", dir="/tmp") as folder:
        disks = Path(folder)
        for path in (disks, disks / "master", disks / "standby"):
            path.mkdir(exist_ok=True)
            path.chmod(0o755)
        wishes = Wishes(shared=(disks,), master_folder=disks / "master", standby_folder=disks / "standby")
        with contextlib.closing(DockerCluster(SITE, wishes)) as cluster:
            yield Pair(cluster, disks)


class Pace(faults.Progress):
    """Holds the submitters back, so that each failover gets its part of the jobs however quick the host is."""

    def __init__(self):
        super().__init__()
        self._allowed = threading.Semaphore(0)

    def allow(self, count):
        self._allowed.release(count)

    def add_job(self):
        super().add_job()
        self._allowed.acquire()


def fail_over(pair, pace):
    """Returns the spans in which a host must have acknowledged nothing, and how long each kind of takeover took."""
    dice, master = random.Random(f"{SEED} failovers"), "master"
    kinds = itertools.chain.from_iterable(dice.sample(FAULTS, len(FAULTS)) for _ in itertools.count())
    spans, took = [], defaultdict(list)
    share, deposed = JOBS // FAILOVERS, time.monotonic()
    for fault in itertools.islice(kinds, FAILOVERS):
        pair.await_in_sync(master)
        pair.probe(OTHER[master])
        pace.allow(share // 2)
        pace.await_jobs(share // 8)
        spans.append((OTHER[master], deposed, time.monotonic()))
        with fault(pair, master):
            began = time.monotonic()
            pace.allow(share - share // 2)
            pair.await_service(OTHER[master])
            deposed = time.monotonic()
            took[fault.__name__].append(deposed - began)
            print(f"{time.strftime('%T')} {master} {fault.__name__}: service again after {deposed - began:.1f} s")
            # So that each takeover has seen both sides asked, and asked again as the old master comes back.
            wait_until(lambda new=OTHER[master]: pair.probe(new), "the new master to acknowledge")
            pair.probe(master)
        pair.probe(master)
        master = OTHER[master]
    pair.await_in_sync(master)
    return [*spans, (OTHER[master], deposed, time.monotonic())], took


def check_one_master_at_a_time(pair, spans):
    for host, start, end in spans:
        assert any(who == host and start < asked < end for who, asked in pair.refusals), f"{host} was never asked"
        assert not [answer for answer in pair.answers if answer.host == host and start < answer.asked < end - 1], (
            "a host acknowledged a job while the other was the master"
        )
    names = {job["id"]: job["name"] for job in pair.cluster.jobs()}
    assert not [answer for answer in pair.answers if names.get(answer.printed_id) != answer.name], "a job was lost"


def test_no_job_is_lost_none_runs_twice_and_two_masters_never_acknowledge(pair, amy, bob, john, karen):
    cluster, users = pair.cluster, [amy, bob, john, karen]
    prepare_jobs(cluster)
    pair.invite_standby("master")

    pace, over = Pace(), threading.Event()
    with ThreadPoolExecutor(len(users) + len(OTHER)) as pool:
        probers = [pool.submit(pair.keep_probing, host, over) for host in OTHER]
        submitters = [pool.submit(submit_jobs, cluster, user, JOBS // len(users), pace) for user in users]
        try:
            spans, took = fail_over(pair, pace)
        except BaseException:
            pace.end()
            raise
        finally:
            over.set()
            pace.allow(JOBS)
        calls = {name: call for submitter in submitters for name, call in submitter.result().items()}
        for prober in probers:
            prober.result()

    check_one_master_at_a_time(pair, spans)
    cluster.allot("cancel", *(job["id"] for job in cluster.listing("status") if job["name"].startswith("probe")))
    await_empty_queue(cluster)
    fates = check_jobs(cluster, calls)
    seconds = {kind: f"{statistics.median(all):.1f} (at most {max(all):.1f})" for kind, all in sorted(took.items())}
    print(f"seed {SEED}\nfailovers: {FAILOVERS}\nseconds until service: {seconds}\njobs: {dict(fates)}")
    print(f"probes: {len(pair.answers)} acknowledged, {len(pair.refusals)} not")
    assert fates == {"ran once": JOBS // 4 * 4}
    assert not re.search(r"Assertion|Abort|Segmentation|terminate called", cluster.project.logs()), "a daemon crashed"
    check_nothing_leaked(cluster)
