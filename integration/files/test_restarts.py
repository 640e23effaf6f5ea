"""Transfers while daemons come and go."""

import os
import signal

import pytest

from harness import wait_until
from harness.disks import small_disk
from harness.far_hosts import FarHost, cluster_without_shared_disk
from harness.tiers import long


def test_sent_files_and_results_survive_restarts(start_cluster):
    lab, far = cluster_without_shared_disk(start_cluster)
    lab.write("data", "as submitted\n", 0o644)
    gate = far.own.gate()
    job = lab.submit_shell(f"cp data copy; {gate.wait}", "--send", "data", "--fetch", "copy", "--hold")
    (lab.work / "data").unlink()
    lab.kill(lab.master_pid())
    lab.up()
    lab.allot("release", job)
    wait_until(lambda: far.cached(f"runs/{job}.1/copy"), "the job to have its file")
    far.restart_worker()

    lab.kill(lab.master_pid())
    gate.open()
    wait_until(lambda: far.cached(f"runs/{job}.1.ended"), "the job to end without its master")
    lab.up()
    assert lab.wait_for(job, "completed")["attempt"] == 1
    assert (lab.work / "copy").read_text() == "as submitted\n"
    wait_until(lambda: not any(path.is_file() for path in (lab.directory / "spool").rglob("*")), "an empty spool")


def test_a_job_waits_for_the_host_of_its_submission_and_says_so(start_cluster, amy):
    lab, far = cluster_without_shared_disk(start_cluster)
    login = FarHost(lab, start_cluster, "far2").own
    lab.allot("drain", "far2")
    login.write("data", "from a workstation\n", 0o644)
    job = login.submit_shell("cp data copy", "--send", "data", "--fetch", "copy", "--hold", user=amy)
    worker = login.worker_pid("far2")
    os.kill(worker, signal.SIGTERM)
    lab.wait_for_node("far2", "down")

    lab.allot("release", job)
    wait_until(lambda: "waiting to reach far2" in (lab.job(job)["reason"] or ""), "the job to say why it waits")
    login.allot("join", "--name", "far2")
    lab.wait_for(job, "completed")
    assert (login.work / "copy").read_text() == "from a workstation\n"
    assert far.cached("runs/*") == []


@long
@pytest.mark.parametrize("daemon", ["master", "worker"])
def test_a_large_transfer_goes_on_when_a_daemon_is_killed_in_its_midst(start_cluster, daemon):
    lab, far = cluster_without_shared_disk(start_cluster)
    lab.shell("head -c 600M /dev/urandom >data; mkdir many; cd many; seq 3000 | split -l 1 -a 4")

    def restart():
        if daemon == "master":
            lab.kill(lab.master_pid())
            lab.up()
        else:
            far.restart_worker()

    job = lab.submit_shell("mkdir out; cp -r data many out", "--send", "data", "--send", "many", "--fetch", "out")
    wait_until(lambda: far.cached("files/*"), "the files to be on their way")
    restart()
    wait_until(lambda: far.cached(f"runs/{job}.1.ended"), "the results to be on their way")
    restart()
    assert lab.wait_for(job, "completed")["attempt"] == 1
    lab.shell("cmp data out/data && diff -r many out/many && [ $(ls -A out | wc -l) = 2 ]")


def test_a_full_spool_refuses_the_submission_and_a_full_node_fails_the_job(start_cluster):
    spare = start_cluster(up=False)
    with small_disk(spare.work / "scratch", 2) as scratch:
        lab = start_cluster(f'scratch_directory = "{scratch}"')
        lab.shell("head -c 3M /dev/zero >data")
        assert "too full" in lab.wait_for(lab.submit_shell("true", "--send", "data"), "failed")["reason"]
        lab.wait_for(lab.submit_shell("true"), "completed")

        (spool := lab.directory / "spool").rename(lab.root / "old-spool")
        with small_disk(spool, 2):
            assert "too full" in lab.refused("submit", "--send", "data", "--", "true")
            assert [path.name for path in spool.rglob("*")] == ["0", "contents"]
        assert len(lab.jobs()) == 2
