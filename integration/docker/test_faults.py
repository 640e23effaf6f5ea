"""Jobs go through a cluster while its hosts are killed, paused and cut off, and the master's disk fills.

ALLOT_FAULT_JOBS=5000 makes it the full run. ALLOT_FAULT_SEED picks the jobs and the faults, but not their timing.
"""

import math
import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from docker import faults
from docker.layout import Wishes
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
from harness import disks
from harness.containers import DockerCluster, require_image

SITE = f"""
node_timeout = "3s"
kill_grace = "1s"

[[nodes]]
names = "n[1-4]"
hardware = {{ cpus = {CPUS}, memory = "8G" }}
"""
# In seconds, on either side of node_timeout.
FAULT_LENGTHS = (1, 2, 5, 6)
# In jobs accepted between two faults.
FAULT_GAPS = [step * math.isqrt(JOBS) for step in range(4)]


@pytest.fixture
def disk(tmp_path):
    require_image()
    with disks.small_disk(tmp_path / "master", 96) as folder:
        yield folder


@pytest.fixture
def cluster(disk):
    cluster = DockerCluster(SITE, Wishes(master_folder=disk))
    yield cluster
    cluster.close()


def run_under_faults(cluster, disk, users):
    def disk_filled(cluster, service):
        return disks.disk_filled(disk)

    usual = [faults.daemon_killed, faults.host_killed, faults.host_paused, faults.host_cut_off]
    lanes = [
        [(fault, ["master"]) for fault in [*usual, disk_filled]],
        [*((fault, [f"node-{node}" for node in NODES]) for fault in usual), (faults.daemon_killed, ["login"])],
    ]
    progress = faults.Progress()
    with ThreadPoolExecutor(len(users) + len(lanes)) as pool:
        troubles = [
            pool.submit(
                faults.inflict, cluster, lane, FAULT_LENGTHS, FAULT_GAPS, random.Random(f"{SEED} {number}"), progress
            )
            for number, lane in enumerate(lanes)
        ]
        for trouble in troubles:
            trouble.add_done_callback(lambda _: progress.end())
        submitters = [pool.submit(submit_jobs, cluster, user, JOBS // len(users), progress) for user in users]
        try:
            calls = {name: call for submitter in submitters for name, call in submitter.result().items()}
        finally:
            progress.end()
        return calls, sum((trouble.result() for trouble in troubles), Counter())


def test_no_job_is_lost_none_runs_twice_at_once_and_no_slot_leaks(cluster, disk, amy, bob, john, karen):
    prepare_jobs(cluster)

    calls, inflicted = run_under_faults(cluster, disk, [amy, bob, john, karen])
    cluster.await_nodes()
    await_empty_queue(cluster)

    fates = check_jobs(cluster, calls)
    print(f"seed {SEED}\nfaults: {dict(sorted(inflicted.items()))}\njobs: {dict(fates)}")
    assert sum(bool(call.printed_id) for call in calls.values()) == JOBS // 4 * 4
    assert not re.search(r"Assertion|Abort|Segmentation|terminate called", cluster.project.logs()), "a daemon crashed"
    check_nothing_leaked(cluster)
