"""A clock that is set, a supervisor that is stuck and an account database that is down cost no job its result."""

import os
import pwd
import signal
import time
from pathlib import Path

import pytest

from harness import is_alive, wait_until
from harness.disks import small_disk
from node.support import ONE_NODE, await_pid, await_text

SITE = f'kill_grace = "1s"\n{ONE_NODE}'
SLEEPER = "echo $$ >pid; echo $PPID >supervisor; exec sleep 1000"


@pytest.fixture
def faulty(start_cluster):
    """A cluster that is not up yet, and the environment that gives its daemons the faults of faults.c."""
    cluster = start_cluster(up=False)
    library, source = cluster.root / "faults.so", Path(__file__).with_name("faults.c")
    cluster.run("cc", "-shared", "-fPIC", f'-DFAULTS="{cluster.work}"', "-o", library, source)
    return cluster, {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def bring_up(cluster, env, daemons="both"):
    """Only the daemons named have the faults."""
    cluster.allot("up", "--config", cluster.site_file(SITE), env={} if daemons == "worker" else env)
    if daemons != "both":
        cluster.kill(cluster.worker_pid("n1"))
        cluster.allot("up", env=env if daemons == "worker" else {})


def start_sleeper(cluster, *options):
    """Returns its id, its process and its supervisor."""
    job = cluster.submit_shell(SLEEPER, *options)
    return job, await_pid(cluster.work / "pid"), await_pid(cluster.work / "supervisor")


@pytest.mark.parametrize("daemons", ["both", "master", "worker"])
@pytest.mark.parametrize("step", ["clock-ahead", "clock-behind"])
def test_a_step_of_the_clock_kills_nothing_and_is_not_charged(faulty, step, daemons):
    cluster, env = faulty
    bring_up(cluster, env, daemons)
    gate, began = cluster.gate(), time.monotonic()
    job = cluster.submit_shell(f"echo >started; {gate.wait}; sleep 1", "--time", "30m")
    await_text(cluster.work / "started")
    cluster.write(step, "")
    later = cluster.wait_for(cluster.submit("--", "true"), "completed")
    gate.open()
    record = cluster.wait_for(job, "completed")
    assert record["attempt"] == 1
    assert 1 <= record["end_time"] - record["start_time"] <= time.monotonic() - began
    lead = 0 if daemons == "worker" else {"clock-ahead": 3600, "clock-behind": -3600}[step]
    assert later["end_time"] == pytest.approx(time.time() + lead, abs=1000)
    assert sum(row["usage_cpu_s"] for row in cluster.listing("shares") if row["kind"] == "user") < 1000


def test_a_clock_that_is_set_back_does_not_lengthen_a_time_limit(faulty):
    cluster, env = faulty
    bring_up(cluster, env)
    job = cluster.submit_shell("touch clock-behind; sleep 1000", "--time", "2s")
    assert "time limit" in cluster.wait_for(job, "failed")["reason"]


def test_a_stopped_supervisor_keeps_its_time_limit_without_a_worker(start_cluster):
    cluster = start_cluster(SITE)
    job, process, supervisor = start_sleeper(cluster, "--time", "3s")
    os.kill(supervisor, signal.SIGSTOP)
    cluster.kill(cluster.worker_pid("n1"))
    wait_until(lambda: not is_alive(process), "the job to be ended")
    cluster.up()
    assert "time limit" in cluster.wait_for(job, "failed")["reason"]


def test_a_stopped_supervisor_outlasts_a_workers_restart_and_obeys_a_cancel(start_cluster):
    cluster = start_cluster(SITE)
    job, process, supervisor = start_sleeper(cluster)
    cluster.kill(cluster.worker_pid("n1"))
    os.kill(supervisor, signal.SIGSTOP)
    cluster.up()
    assert is_alive(process)
    os.kill(supervisor, signal.SIGSTOP)
    cluster.allot("cancel", job)
    assert cluster.wait_for(job, "cancelled")["signal"] == signal.SIGTERM


def test_jobs_whose_supervisors_hang_run_on_until_they_are_to_end(faulty):
    cluster, env = faulty
    bring_up(cluster, env)
    gate = cluster.gate()
    scripts = [f"echo $$ >pid{n}; {gate.wait}" for n in range(3)]
    cancelled, limited, spared = (cluster.submit_shell(script, "--time", "1h") for script in scripts)
    processes = [await_pid(cluster.work / f"pid{n}") for n in range(3)]
    hang = cluster.write("supervisors-hang", "")
    cluster.kill(cluster.worker_pid("n1"))
    cluster.allot("up", env=env)
    cluster.allot("cancel", cancelled)
    cluster.allot("edit", limited, "--time", "1s")
    cluster.wait_for(cancelled, "cancelled")
    assert "time limit" in cluster.wait_for(limited, "failed")["reason"]
    assert [is_alive(process) for process in processes] == [False, False, True]
    hang.unlink()
    gate.open()
    assert cluster.wait_for(spared, "completed")["attempt"] == 1


def test_a_launch_waits_while_the_account_database_is_down(faulty):
    cluster, env = faulty
    bring_up(cluster, env, "worker")
    down = cluster.write("accounts-fail", "")
    cluster.use_dialect("slurm")
    submit = ["sbatch", "--parsable", "--export=NONE", "--wrap", "echo $HOME"]
    job, cancelled = (cluster.run(*submit).stdout.strip() for _ in range(2))
    wait_until(lambda: cluster.logs().count("waits: the account database did not answer") == 2, "both to wait")
    cluster.allot("cancel", cancelled)
    cluster.wait_for(cancelled, "cancelled")
    down.unlink()
    assert cluster.output(job) == pwd.getpwuid(os.getuid()).pw_dir + "\n"


def test_a_node_whose_scratch_disk_hangs_joins_and_offers_it_later(faulty):
    cluster, env = faulty
    cluster.up(SITE)
    cluster.kill(cluster.worker_pid("n1"))
    hang = cluster.write("disk-hangs", "")
    cluster.allot("up", env=env)
    assert cluster.wait_for_node("n1", "idle")["scratch_mb"] == 0
    hang.unlink()
    wait_until(lambda: cluster.nodes()["n1"]["scratch_mb"] > 0, "the disk to be offered")


def test_a_node_that_a_job_has_filled_comes_back_when_that_job_ends(start_cluster):
    cluster = start_cluster(up=False)
    with small_disk(cluster.root / "scratch", 4) as scratch:
        cluster.up(f'scratch_directory = "{scratch}"\n{ONE_NODE}\n[hooks]\nhealth_interval = "1h"\n')
        gate = cluster.gate()
        cluster.submit_shell(f"cat /dev/zero >$TMPDIR/all; echo >full; {gate.wait}")
        await_text(cluster.work / "full")
        others = cluster.submit("--array", "1-4", "--", "true")
        wait_until(lambda: "No space" in cluster.nodes()["n1"]["reason"], "the node to stop taking jobs")
        gate.open()
        cluster.wait_for_count(others, "completed", 4)
