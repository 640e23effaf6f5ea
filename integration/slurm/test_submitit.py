"""submitit, unmodified."""

import operator
import time

import pytest
import submitit

from harness import wait_until
from harness.clients import become_user_of

pytestmark = pytest.mark.slow


@pytest.fixture
def executor(cluster, monkeypatch):
    become_user_of(cluster, "slurm", monkeypatch)
    # Its one watcher remembers the states of job ids, which the next cluster uses again.
    submitit.SlurmJob.watcher.clear()
    automatic = submitit.AutoExecutor(folder=cluster.work / "logs")
    assert automatic.cluster == "slurm"
    return automatic


def until_state(job, state):
    wait_until(lambda: job.get_info(mode="force").get("State") == state, f"submitit to see {state}")


def test_an_array_returns_its_results(cluster, executor):
    executor.update_parameters(slurm_array_parallelism=2, mem_gb=1)
    jobs = executor.map_array(operator.mul, [1, 2, 3], [10, 10, 10])
    assert [job.result() for job in jobs] == [10, 20, 30]
    for job in jobs:
        until_state(job, "COMPLETED")
    assert "warning" not in cluster.run("sbatch", "--test-only", jobs[0].paths.submission_file).stderr


def test_tasks_know_their_ranks(executor):
    def place():
        here = submitit.JobEnvironment()
        return here.global_rank, here.local_rank, here.hostnames[here.node]

    executor.update_parameters(nodes=2, tasks_per_node=2)
    assert executor.submit(place).results() == [(0, 0, "n1"), (1, 1, "n1"), (2, 0, "n2"), (3, 1, "n2")]


def test_a_failure_is_seen_as_such(executor):
    job = executor.submit(operator.truediv, 1, 0)
    with pytest.raises(submitit.core.utils.FailedJobError, match="ZeroDivisionError"):
        job.result()
    until_state(job, "FAILED")


def test_a_cancellation_is_seen_as_such(executor):
    job = executor.submit(time.sleep, 600)
    wait_until(lambda: "Starting with JobEnvironment" in (job.stdout() or ""), "the task to begin")
    job.cancel()
    until_state(job, "CANCELLED")
    assert job.done()


def test_a_job_checkpoints_and_is_requeued_on_timeout(cluster, executor):
    class Patient(submitit.helpers.Checkpointable):
        runs = 0

        def __call__(self):
            self.runs += 1
            print("working", flush=True)
            time.sleep(600 if self.runs == 1 else 0)
            return self.runs

    executor.update_parameters(timeout_min=10)
    job = executor.submit(Patient())
    wait_until(lambda: "working" in (job.stdout() or ""), "the first run")
    # The warning comes 90 s before the limit, which is brought forward to spare the wait.
    cluster.run("scontrol", "update", f"JobId={job.job_id}", "TimeLimit=1")
    assert job.result() == 2
    until_state(job, "COMPLETED")
    assert cluster.run("sacct", "-nPX", "-j", job.job_id, "-o", "restarts").stdout == "1\n"
