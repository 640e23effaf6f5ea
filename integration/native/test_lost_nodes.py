"""Silence is not death. A stopped worker is as silent as one behind a cut cable."""

import os
import signal

import pytest

from harness import SMALL_SITE, is_alive, wait_until
from harness.tracking import start_tracked, words_in

SITE = 'node_timeout = "5s"\nkill_grace = "1s"\nresources = { licence = 1 }\n' + SMALL_SITE


@pytest.fixture
def cluster(start_cluster):
    return start_cluster(SITE)


def start_on_n1(cluster, gate, *options, then="true"):
    cluster.allot("drain", "n2")
    started = start_tracked(cluster, gate, *options, then=then)
    cluster.allot("resume", "n2")
    return started


def lose_n1(cluster, job):
    os.kill(cluster.worker_pid("n1"), signal.SIGSTOP)
    wait_until(lambda: "n1 is unreachable" in cluster.job(job)["reason"], "the node to count as lost")


def await_second_attempt(cluster, job):
    wait_until(lambda: len(words_in(cluster.work / f"{job}.pids")) == 2, "a second attempt")
    record = cluster.job(job)
    assert (record["attempt"], record["nodes"]) == (2, ["n2"])


def test_a_job_keeps_its_state_and_its_licence_and_its_real_outcome_counts(cluster):
    gate = cluster.gate()
    job, pid = start_on_n1(cluster, gate, "--resource", "licence=1", then="exit 5")
    rival = cluster.submit("--resource", "licence=1", "--", "true")
    lose_n1(cluster, job)
    assert (cluster.job(job)["state"], cluster.nodes()["n1"]["state"]) == ("running", "down")
    assert "licence" in cluster.why_waiting(rival)
    why = cluster.allot("why", job).stdout
    assert f"allot requeue {job}" in why
    assert "allot nodes remove n1" in why

    gate.open()
    os.kill(cluster.worker_pid("n1"), signal.SIGCONT)
    assert cluster.wait_for(job, "failed")["exit_code"] == 5
    assert words_in(cluster.work / f"{job}.pids") == [str(pid)]
    cluster.wait_for(rival, "completed")


def test_a_node_that_shuts_down_says_so_and_its_job_moves_on(cluster):
    job, pid = start_on_n1(cluster, cluster.gate())
    cluster.run("allot-worker", "--name", "n1", "--evict")
    assert not is_alive(pid)
    await_second_attempt(cluster, job)


def test_a_no_requeue_job_that_succeeds_unheard_lets_its_dependent_run(cluster):
    gate = cluster.gate()
    job, pid = start_on_n1(cluster, gate, "--no-requeue")
    dependent = cluster.submit("--after", job, "--", "true")
    lose_n1(cluster, job)
    cluster.kill(cluster.worker_pid("n1"))
    gate.open()
    wait_until(lambda: not is_alive(pid), "the job to end")
    cluster.up()
    cluster.wait_for(job, "completed")
    cluster.wait_for(dependent, "completed")


@pytest.mark.parametrize("consent", ["option", "site", "requeue"])
def test_with_consent_it_starts_again_and_the_old_attempt_is_killed_when_the_node_returns(cluster, consent):
    gate = cluster.gate()
    job, old_pid = start_on_n1(cluster, gate, *(["--requeue-on-silence"] if consent == "option" else []))
    if consent == "requeue":
        lose_n1(cluster, job)
        cluster.allot("requeue", job)
    else:
        cluster.apply(("requeue_on_silence = true\n" if consent == "site" else "") + SITE)
        os.kill(cluster.worker_pid("n1"), signal.SIGSTOP)
    await_second_attempt(cluster, job)

    newcomer = cluster.submit_shell(f"! kill -0 {old_pid}", "--include", "n1")
    os.kill(cluster.worker_pid("n1"), signal.SIGCONT)
    cluster.wait_for(newcomer, "completed")
    gate.open()
    assert cluster.output(job) == "began\nbegan\n"


def test_an_attempt_that_was_not_replaced_is_adopted(cluster):
    gate = cluster.gate()
    job, pid = start_tracked(cluster, gate, "--include", "n1", "--requeue-on-silence", then="exit 5")
    os.kill(cluster.worker_pid("n1"), signal.SIGSTOP)
    cluster.wait_for(job, "pending")
    os.kill(cluster.worker_pid("n1"), signal.SIGCONT)
    cluster.wait_for(job, "running")
    assert is_alive(pid)
    assert cluster.nodes()["n1"]["free_cpus"] == 3

    gate.open()
    assert cluster.wait_for(job, "failed")["exit_code"] == 5
    assert words_in(cluster.work / f"{job}.pids") == [str(pid)]


def test_it_starts_again_once_its_time_limit_has_ended_it(cluster):
    job, old_pid = start_on_n1(cluster, cluster.gate(), "--time", "5s")
    os.kill(cluster.worker_pid("n1"), signal.SIGSTOP)
    await_second_attempt(cluster, job)
    assert not is_alive(old_pid)


def test_it_starts_again_once_the_fence_command_succeeds(cluster):
    job, old_pid = start_on_n1(cluster, cluster.gate())
    switch = cluster.gate()
    fence = f"echo $ALLOT_NODE >{cluster.work}/fenced; {switch.wait}; kill -9 {old_pid}"
    cluster.apply(f"{SITE}\n[hooks]\nfence = '{fence}'\n")
    lose_n1(cluster, job)
    assert wait_until(lambda: words_in(cluster.work / "fenced"), "the fence command") == ["n1"]
    assert "being fenced" in cluster.allot("why", job).stdout
    assert cluster.job(job)["attempt"] == 1
    switch.open()
    await_second_attempt(cluster, job)


@pytest.mark.parametrize(
    ("dialect", "command"),
    [
        (None, "allot cancel --force"),
        ("torque", "qdel -p"),
        ("gridengine", "qdel -f"),
        ("lsf", "bkill -r"),
        ("htcondor", "condor_rm -forcex"),
    ],
)
def test_a_cancellation_says_that_it_waits_and_can_be_forced(cluster, dialect, command):
    job, pid = start_on_n1(cluster, cluster.gate())
    cluster.kill(cluster.worker_pid("n1"))
    cluster.wait_for_node("n1", "down")
    assert "until node n1 answers" in cluster.allot("cancel", job).stderr
    assert cluster.job(job)["state"] == "running"
    if dialect:
        cluster.use_dialect(dialect)
    cluster.shell(f"{command} {job}")
    assert cluster.job(job)["state"] == "cancelled"
    cluster.up()
    wait_until(lambda: not is_alive(pid), "the abandoned attempt to be killed")


def test_an_order_that_a_stopped_worker_reads_late_starts_nothing(cluster):
    cluster.allot("drain", "n2")
    os.kill(cluster.worker_pid("n1"), signal.SIGSTOP)
    job = cluster.submit_shell("echo $ALLOT_NODE >> began")
    lose_n1(cluster, job)
    cluster.allot("resume", "n2")
    cluster.allot("requeue", job)
    cluster.wait_for(job, "completed")
    os.kill(cluster.worker_pid("n1"), signal.SIGCONT)
    cluster.wait_for(cluster.submit("--include", "n1", "--cpus", 4, "--", "true"), "completed")
    assert words_in(cluster.work / "began") == ["n2"]


def test_a_failed_prolog_does_not_use_up_a_jobs_one_attempt(cluster):
    cluster.apply(f"{SITE}\n[hooks]\nprolog = '[ $ALLOT_NODE = n2 ]'\n")
    cluster.allot("drain", "n2")
    job = cluster.submit_shell("echo $ALLOT_NODE", "--no-requeue")
    cluster.wait_for_node("n1", "drained")
    cluster.allot("resume", "n2")
    assert cluster.output(job) == "n2\n"
