"""Parsl's Slurm provider, unmodified."""

import operator
import os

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
    divide, getenv = parsl.python_app(operator.truediv), parsl.python_app(os.getenv)
    with parsl.load(parsl.Config(executors=[executor], usage_tracking=0, run_dir=str(cluster.work / "runinfo"))):
        assert divide(6, 3).result(PATIENCE) == 2
        assert getenv("SLURM_JOB_NODELIST").result(PATIENCE) == "n[1-2]"
        with pytest.raises(ZeroDivisionError):
            divide(6, 0).result(PATIENCE)
    (block,) = cluster.jobs()
    assert cluster.wait_for(block["id"], "cancelled")["cpus"] == 8


# A provider each, because Parsl's next poll resets any job that has ended to COMPLETED.
@pytest.mark.parametrize(
    ("command", "state"), [("true", JobState.COMPLETED), ("exit 3", JobState.FAILED), ("sleep 600", JobState.CANCELLED)]
)
def test_the_provider_sees_each_ending_as_such(cluster, command, state):
    provider = SlurmProvider(launcher=SimpleLauncher(), cmd_timeout=int(PATIENCE))
    provider.script_dir = str(cluster.work)
    job = provider.submit(command, 1)
    if state == JobState.CANCELLED:
        wait_until(lambda: provider.status([job])[0].state == JobState.RUNNING, "Parsl to see it run")
        cluster.run("scancel", job)
    wait_until(lambda: provider.status([job])[0].terminal, "Parsl to see it end")
    assert provider.status([job])[0].state == state
    script = next(path for path in cluster.work.glob("parsl.*") if not path.name.endswith((".stdout", ".stderr")))
    assert "warning" not in cluster.run("sbatch", "--test-only", script).stderr
