"""A lost node loses no job. A stopped worker is as silent as one behind a cut cable."""

import os
import signal

import pytest

from harness import SMALL_SITE, is_alive, wait_until
from harness.tracking import start_tracked, words_in


@pytest.fixture
def cluster(start_cluster):
    return start_cluster('node_timeout = "5s"\n' + SMALL_SITE)


def test_a_job_is_requeued_and_its_old_attempt_killed_when_the_node_returns(cluster):
    gate = cluster.gate()
    cluster.allot("drain", "n2")
    job, old_pid = start_tracked(cluster, gate)
    cluster.allot("resume", "n2")
    os.kill(cluster.worker_pid("n1"), signal.SIGSTOP)
    wait_until(lambda: len(words_in(cluster.work / f"{job}.pids")) == 2, "a second attempt")
    record = cluster.job(job)
    assert (record["attempt"], record["nodes"]) == (2, ["n2"])
    assert cluster.nodes()["n1"]["state"] == "down"

    newcomer = cluster.submit_shell(f"! kill -0 {old_pid}", "--include", "n1")
    os.kill(cluster.worker_pid("n1"), signal.SIGCONT)
    cluster.wait_for(newcomer, "completed")
    gate.open()
    assert cluster.output(job) == "began\nbegan\n"


def test_an_attempt_that_was_not_replaced_is_adopted(cluster):
    gate = cluster.gate()
    job, pid = start_tracked(cluster, gate, "--include", "n1", then="exit 5")
    os.kill(cluster.worker_pid("n1"), signal.SIGSTOP)
    cluster.wait_for(job, "pending")
    os.kill(cluster.worker_pid("n1"), signal.SIGCONT)
    cluster.wait_for(job, "running")
    assert is_alive(pid)
    assert cluster.nodes()["n1"]["free_cpus"] == 3

    gate.open()
    assert cluster.wait_for(job, "failed")["exit_code"] == 5
    assert words_in(cluster.work / f"{job}.pids") == [str(pid)]


def test_a_no_requeue_job_fails_and_never_starts_twice(cluster):
    job, pid = start_tracked(cluster, cluster.gate(), "--no-requeue")
    (node,) = cluster.job(job)["nodes"]
    os.kill(cluster.worker_pid(node), signal.SIGSTOP)
    assert "lost" in cluster.wait_for(job, "failed")["reason"]
    os.kill(cluster.worker_pid(node), signal.SIGCONT)
    wait_until(lambda: not is_alive(pid), "the abandoned attempt to be killed")
    cluster.wait_for_node(node, "idle")
    assert words_in(cluster.work / f"{job}.pids") == [str(pid)]
