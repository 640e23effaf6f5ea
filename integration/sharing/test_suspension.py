"""Suspending, continuing and extending jobs."""

import os
import signal
from pathlib import Path

import pytest

from harness import require_root, wait_until
from harness.sites import recipe
from harness.slurm import Slurm

NODE = """
[[nodes]]
names = "n1"
hardware = { cpus = 2, memory = "8G" }
"""
SUSPENDING = recipe("Suspend spare jobs instead")
# Its child has a session of its own, out of reach of a signal to the group.
UNTIL_TOLD = "setsid sh -c 'echo $$ >child; until [ -e end ]; do sleep 0.05; done' & wait"


def start_with_child(cluster, *options, **how):
    job = cluster.submit_shell(UNTIL_TOLD, *options, **how)
    path = cluster.work / "child"
    return job, int(wait_until(lambda: path.exists() and path.read_text(), "the job's child"))


def status_of(pid, key):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{key}:"))


def until_stopped(pid, stopped=True):
    wait_until(lambda: (status_of(pid, "State") == "T") == stopped, f"process {pid} to be stopped: {stopped}")


def test_a_spare_job_is_suspended_and_goes_on_across_restarts(start_cluster):
    cluster = start_cluster(NODE + SUSPENDING)
    spare, child = start_with_child(cluster, "--tier", "spare", "--cpus", 2)
    gate = cluster.gate()
    normal = cluster.start(gate)["id"]
    until_stopped(child)
    assert f"yielded its cpus to job {normal}" in cluster.allot("why", spare).stdout
    assert "by itself" in cluster.refused("continue", spare)

    cluster.kill(cluster.master_pid())
    cluster.kill(cluster.worker_pid("n1"))
    cluster.up()
    cluster.wait_for(cluster.submit("--", "true"), "completed")
    assert cluster.job(spare)["suspended"]
    until_stopped(child)
    gate.open()

    until_stopped(child, False)
    (cluster.work / "end").touch()
    assert cluster.wait_for(spare, "completed")["attempt"] == 1
    assert {"suspended", "continued"} <= set(cluster.allot("events", spare).stdout.split())


def test_the_time_limit_pauses_too(start_cluster):
    cluster = start_cluster(NODE)
    job, child = start_with_child(cluster, "--time", "4s")
    cluster.allot("suspend", job)
    until_stopped(child)
    assert "suspended" in cluster.allot("status").stdout

    # One that began later has reached the same limit.
    assert "time limit" in cluster.wait_for(cluster.submit("--time", "4s", "--", "sleep", 600), "failed")["reason"]
    assert (cluster.job(job)["state"], cluster.job(job)["suspended"]) == ("running", True)

    cluster.allot("continue", job)
    assert "time limit" in cluster.wait_for(job, "failed")["reason"]


def test_only_an_admin_undoes_an_admins_suspension(start_cluster, amy, bob):
    require_root("to be several users")
    cluster = start_cluster(NODE)
    job, child = start_with_child(cluster, user=amy)
    assert "not suspended" in cluster.refused("continue", job, user=amy)
    assert "amy" in cluster.refused("suspend", job, user=bob)
    cluster.allot("suspend", job)
    until_stopped(child)
    cluster.allot("suspend", job, user=amy)
    assert "only an admin" in cluster.refused("continue", job, user=amy)

    os.kill(child, signal.SIGCONT)
    until_stopped(child)

    cluster.allot("cancel", job, user=amy)
    cluster.wait_for(job, "cancelled")


def test_a_job_that_continues_gets_a_cpu_of_its_own(start_cluster):
    if len(os.sched_getaffinity(0)) != 2:
        pytest.skip("needs a machine of two cpus")
    cluster = start_cluster(SUSPENDING)
    first = cluster.gate()
    cluster.start(first)
    spare, child = start_with_child(cluster, "--tier", "spare")
    own = status_of(child, "Cpus_allowed_list")
    cluster.start(cluster.gate())
    until_stopped(child)

    first.open()

    until_stopped(child, False)
    assert status_of(child, "Cpus_allowed_list") in set(map(str, os.sched_getaffinity(0))) - {own}
    assert not cluster.job(spare)["suspended"]


def test_an_owner_extends_a_job_where_that_delays_nobody(start_cluster, amy):
    require_root("to be several users")
    cluster = start_cluster(NODE + '[[queues]]\nname = "day"\nmax_time = "1d"\n')
    job, _ = start_with_child(cluster, "--time", "4s", user=amy)
    cluster.allot("extend", job, "1h", user=amy)
    assert cluster.job(job)["time_limit_s"] == 3604
    cluster.wait_for(cluster.submit("--time", "4s", "--", "sleep", 600), "failed")

    assert "queue day allows 1d" in cluster.refused("extend", job, "1d", user=amy)
    waiting = cluster.submit("--cpus", 2, "--", "true")
    assert f"could delay job {waiting}" in cluster.refused("extend", job, "1h", user=amy)
    assert "not running" in cluster.refused("extend", waiting, "1h")
    (cluster.work / "end").touch()
    assert cluster.wait_for(job, "completed")["time_limit_s"] == 3604


def test_an_owner_cannot_outstay_the_queues_limit_by_pausing(start_cluster):
    cluster = start_cluster(NODE + '[[queues]]\nname = "brief"\nmax_time = "4s"\n')
    job, _ = start_with_child(cluster)
    cluster.allot("suspend", job)
    assert "while it is suspended" in cluster.refused("cancel", "--signal", "CONT", job)

    assert "time limit" in cluster.wait_for(job, "failed")["reason"]


def test_a_step_waits_for_its_job_to_continue(start_cluster):
    cluster = start_cluster(NODE)
    job, child = start_with_child(cluster)
    cluster.allot("suspend", job)
    until_stopped(child)
    step = cluster.spawn("allot", "attach", job, "--", "touch", "stepped")
    wait_until(lambda: cluster.listing("status", "--steps", job), "the step")
    cluster.wait_for(cluster.submit("--", "true"), "completed")
    assert not (cluster.work / "stepped").exists()

    cluster.allot("continue", job)

    assert step.wait() == 0
    assert (cluster.work / "stepped").exists()


def test_a_pause_does_not_move_a_deadline(start_cluster):
    slurm = Slurm(start_cluster(NODE))
    job = slurm.start("--deadline=now+100 --time=5 --time-min=1", "sleep 600")
    before = slurm.cluster.job(job)["time_limit_s"]
    slurm.cluster.allot("suspend", job)
    slurm.cluster.wait_for(slurm.cluster.submit("--time", "2s", "--", "sleep", 600), "failed")

    slurm.cluster.allot("continue", job)

    assert slurm.cluster.job(job)["time_limit_s"] < before


def test_tasks_are_extended_together_or_not_at_all(start_cluster):
    cluster = start_cluster(NODE)
    cluster.allot("book", "add", "demo", "--users", "nobody", "--start", "+1h", "--for", "1h", "--cpus", 1)
    array = cluster.submit("--array", "1-2", "--time", "30m", "--", "sleep", 600)
    cluster.wait_for_count(array, "running", 2)

    assert "the booking demo" in cluster.refused("extend", array, "2h")

    cluster.allot("extend", f"{array}_2", "2h")
    assert [task["time_limit_s"] for task in cluster.wait_for_count(array, "running", 2)] == [1800, 9000]


def test_a_job_goes_on_if_a_restored_backup_has_missed_its_suspension(start_cluster):
    cluster = start_cluster(NODE)
    job, child = start_with_child(cluster)
    cluster.allot("backup", cluster.root / "saved")
    cluster.allot("suspend", job)
    until_stopped(child)

    cluster.kill(cluster.master_pid())
    cluster.allot("restore", cluster.root / "saved")
    cluster.up()

    until_stopped(child, False)
    (cluster.work / "end").touch()
    assert cluster.wait_for(job, "completed")["attempt"] == 1
