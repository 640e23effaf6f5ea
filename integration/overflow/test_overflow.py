"""A personal master with no node of its own, which overflows onto a larger cluster."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

from harness import Cluster, StartCluster, User, is_alive, wait_until
from overflow.outer import Outer


@pytest.fixture
def personal(start_cluster: StartCluster) -> Cluster:
    cluster = start_cluster(up=False)
    cluster.allot("up", "--master-only")
    return cluster


def secrets_of(cluster: Cluster) -> list[Path]:
    return list(cluster.directory.glob("overflow/*.token"))


def command_lines() -> bytes:
    lines = b""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            lines += (process / "cmdline").read_bytes()
    return lines


def test_workers_come_for_waiting_jobs_and_leave_nothing(outer: Outer, personal: Cluster) -> None:
    personal.apply(outer.site())
    assert personal.nodes() == {}
    gate = personal.gate()
    array = personal.submit_shell(f"echo $ALLOT_DIR > home$ALLOT_ARRAY_INDEX; allot nodes; {gate.wait}", "--array=1-5")
    assert sorted(task["nodes"] for task in personal.wait_for_count(array, "running", 2)) == [["big-1"], ["big-2"]]
    assert len(outer.queue()) == 2
    gate.open()
    personal.allot("wait", array)

    outer.wait_for_length(0)
    assert personal.nodes() == {}
    assert secrets_of(personal) == []
    assert not any(Path(home.read_text().strip()).exists() for home in personal.work.glob("home*"))
    assert personal.wait_for(personal.submit("--on", "big", "--", "true"), "completed")["nodes"] == ["big-1"]


def test_a_worker_offers_what_its_outer_job_was_given(outer: Outer, personal: Cluster) -> None:
    personal.apply(outer.site("--cpus-per-task=1", hardware='{ cpus = 2, memory = "8G" }'))
    assert "3 cpus" in personal.refused("submit", "--cpus", 3, "--", "true")
    personal.start(personal.gate())
    node = personal.nodes()["big-1"]
    assert (node["cpus"], node["memory_mb"], node["gpus"]) == (1, 1024, 0)
    assert "2 cpus" in personal.refused("submit", "--cpus", 2, "--", "true")


def test_a_worker_takes_only_jobs_that_fit_its_remaining_time(outer: Outer, personal: Cluster) -> None:
    personal.apply(outer.site("--time=10", max_workers=1, lifetime='"10m"', idle_time='"1h"'))
    assert "9m" in personal.refused("submit", "--time", "10m", "--", "true")
    assert "no time limit" in personal.refused("submit", "--", "true")
    # The same worker, as if its outer job had been running for five minutes.
    aged = "sed 's/--lifetime 10m/--lifetime 5m/' | env"
    personal.apply(outer.site("--time=10", max_workers=1, lifetime='"10m"', idle_time='"1h"').replace("env", aged, 1))
    personal.wait_for(personal.submit("--time", "1m", "--", "true"), "completed")
    long = personal.submit("--time", "8m", "--", "true")
    personal.wait_for(personal.submit("--time", "4m", "--", "true"), "completed")
    assert "remaining time" in personal.why_waiting(long)


def test_jobs_of_a_cancelled_worker_run_again_on_the_next(outer: Outer, personal: Cluster) -> None:
    personal.apply(outer.site(max_workers=1))
    gate = personal.gate()
    job = personal.submit_shell(f"echo $$ >> pids; {gate.wait}")
    pids = personal.work / "pids"
    wait_until(lambda: pids.exists() and pids.read_text(), "the job to start")
    outer.run("scancel", *outer.queue())
    wait_until(lambda: len(pids.read_text().split()) == 2, "the job to start again")
    assert not is_alive(int(pids.read_text().split()[0]))
    gate.open()
    personal.wait_for(job, "completed")


def test_a_restart_keeps_the_maximum_and_the_token_stays_private(outer: Outer, personal: Cluster) -> None:
    personal.apply(outer.site("--hold"))
    gate = personal.gate()
    array = personal.submit_shell(gate.wait, "--array=1-9")
    queued = outer.wait_for_length(2)
    wait_until(lambda: all("Submitted" in node["reason"] for node in personal.nodes().values()))
    assert "Submitted batch job" in personal.why_waiting(f"{array}_1")
    tokens = [path.read_text().strip() for path in secrets_of(personal)]
    assert [path.stat().st_mode & 0o077 for path in secrets_of(personal)] == [0, 0]
    shown = outer.run("scontrol", "show", "job") + outer.run("scontrol", "write", "batch_script", queued[0], "-")
    assert "allot-worker" in shown

    personal.kill(personal.master_pid())
    personal.allot("up", "--master-only")
    for job in queued:
        outer.run("scontrol", "release", job)
    personal.wait_for_count(array, "running", 2)
    assert outer.queue() == queued
    assert not any(token in shown + os.fsdecode(command_lines()) + personal.logs() for token in tokens)

    personal.kill(personal.master_pid())
    personal.allot("up", "--master-only")
    gate.open()
    personal.allot("wait", array)
    assert personal.logs().count("was submitted") == 2


def test_a_worker_that_leaves_keeps_the_results_that_it_could_not_deliver(personal: Cluster, allot: Outer) -> None:
    personal.apply(allot.site())
    (personal.work / "result").mkdir()
    job = personal.submit_shell("pwd; echo 1 >result", "--fetch", "result")
    personal.wait_for(job, "failed")
    allot.wait_for_length(0)
    kept = Path((personal.work / f"allot-{job}.out").read_text().strip())
    assert (kept / "result").read_text() == "1\n"
    assert [path.name for path in kept.parents[1].iterdir()] == ["runs"]
    shutil.rmtree(kept.parents[2])


def test_a_wide_job_gets_several_workers(personal: Cluster, allot: Outer) -> None:
    personal.apply(allot.site(max_workers=3))
    ran = personal.allot("run", "--nodes", 2, "--", "printenv", "ALLOT_NODE")
    assert sorted(ran.stdout.split()) == ["big-1", "big-2"]
    allot.wait_for_length(0)


def test_a_worker_that_is_no_longer_wanted_cannot_join(personal: Cluster, allot: Outer) -> None:
    personal.apply(allot.site("--hold", max_workers=1))
    job = personal.submit("--", "true")
    (queued,) = allot.wait_for_length(1)
    personal.allot("hold", job)
    personal.allot("nodes", "remove", "big-1")
    allot.run("scontrol", "release", queued)
    allot.wait_for_length(0)
    assert "no longer wants" in (personal.directory / f"overflow/slurm-{queued}.out").read_text()
    assert personal.nodes() == {}


def test_a_failing_command_is_reported_until_it_is_mended(personal: Cluster, allot: Outer) -> None:
    personal.apply(allot.site("--no-such-option"))
    job = personal.submit("--", "true")
    wait_until(lambda: "no-such-option" in personal.job(job)["reason"], "the failure to be told")
    assert "submit command failed" in personal.why_waiting(job)
    personal.apply(allot.site())
    personal.wait_for(job, "completed")
    allot.wait_for_length(0)


def test_an_ordinary_user_overflows_when_their_own_node_is_full(
    outer: Outer, start_cluster: StartCluster, amy: User
) -> None:
    mine = start_cluster(outer.site() + '\n[[nodes]]\nnames = "desk"\nhardware = { cpus = 1 }\n', owner=amy)
    assert mine.start(mine.gate())["nodes"] == ["desk"]
    assert outer.queue() == []
    assert mine.output(mine.submit_shell("whoami; echo $ALLOT_NODE")) == "amy\nbig-1\n"
    outer.wait_for_length(0)
