"""allot notebook, where it needs no Jupyter. The recipe's test has the real one."""

import shutil
import signal
from pathlib import Path

import pytest

from harness import PATIENCE, wait_until


def test_a_missing_jupyter_is_explained(lab, amy):
    if shutil.which("jupyter-lab", path=lab.env["PATH"]):
        pytest.skip("this host has a jupyter-lab of its own")
    complaint = lab.refused("notebook", "--gpus", "1", user=amy)
    assert "found no jupyter-lab" in complaint
    assert "pip install jupyterlab" in complaint


def test_an_interrupt_cancels_a_notebook_that_still_waits(lab):
    command = lab.spawn("allot", "notebook", "--name", "late", "--begin", "+1h")
    (job,) = wait_until(lambda: [row["id"] for row in lab.jobs() if row["name"] == "late"], "the job to be submitted")
    wait_until(lambda: len(list(Path(f"/proc/{command.pid}/task").iterdir())) > 1, "it to watch for signals")
    command.send_signal(signal.SIGINT)
    command.wait(PATIENCE)
    assert lab.job(job)["state"] == "cancelled"


def test_bad_requests_are_explained_and_submit_nothing(lab):
    job = lab.start(lab.gate())["id"]
    before = len(lab.jobs())
    assert "is no notebook" in lab.refused("notebook", "--attach", job)
    assert "no option but --port" in lab.refused("notebook", "--attach", job, "--gpus", "1")
    assert "--attach JOB" in lab.refused("notebook", job)
    assert "--port" in lab.refused("notebook", "--port", "70000")
    assert "GPU" in lab.refused("notebook", "--gpus", "99")
    assert len(lab.jobs()) == before
