"""Parsl's Slurm provider, unmodified."""

import parsl
import pytest
from parsl.executors import HighThroughputExecutor
from parsl.jobs.states import JobState
from parsl.launchers import SimpleLauncher, SrunLauncher
from parsl.providers import SlurmProvider

from harness import PATIENCE, wait_until
from harness.clients import become_user_of

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _slurm_user(cluster, monkeypatch):
    become_user_of(cluster, "slurm", monkeypatch)


def test_apps_run_on_a_block_of_two_nodes(cluster):
    provider = SlurmProvider(nodes_per_block=2, launcher=SrunLauncher(), cmd_timeout=int(PATIENCE))
    executor = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=1, provider=provider)

    @parsl.python_app
    def share(total, parts):
        import os

        return total / parts, os.environ["SLURM_JOB_NODELIST"]

    with parsl.load(parsl.Config(executors=[executor], usage_tracking=0, run_dir=str(cluster.work / "runinfo"))):
        assert share(6, 3).result(PATIENCE) == (2, "n[1-2]")
        with pytest.raises(ZeroDivisionError):
            share(6, 0).result(PATIENCE)
    (block,) = cluster.jobs()
    assert cluster.wait_for(block["id"], "cancelled")["cpus"] == 8


def test_the_provider_sees_each_ending_as_such(cluster):
    provider = SlurmProvider(exclusive=False, launcher=SimpleLauncher(), cmd_timeout=int(PATIENCE))
    provider.script_dir = str(cluster.work)
    jobs = [provider.submit(command, 1) for command in ("true", "exit 3", "sleep 600")]

    def until(*states):
        wait_until(lambda: [status.state for status in provider.status(jobs)] == list(states), f"Parsl to see {states}")

    until(JobState.COMPLETED, JobState.FAILED, JobState.RUNNING)
    cluster.run("scancel", jobs[2])
    until(JobState.COMPLETED, JobState.FAILED, JobState.CANCELLED)
    script = next(path for path in cluster.work.glob("parsl.*") if not path.name.endswith((".stdout", ".stderr")))
    assert "warning" not in cluster.run("sbatch", "--test-only", script).stderr
