"""dask-jobqueue, unmodified, with its cluster for each dialect."""

import operator
import os

import dask_jobqueue
import pytest
from distributed import Client

from harness import PATIENCE, wait_until
from harness.clients import become_user_of

pytestmark = pytest.mark.slow

CLUSTERS = {
    "slurm": (dask_jobqueue.SLURMCluster, {}),
    "torque": (dask_jobqueue.PBSCluster, {}),
    "lsf": (dask_jobqueue.LSFCluster, {}),
    "gridengine": (dask_jobqueue.SGECluster, {}),
    "htcondor": (dask_jobqueue.HTCondorCluster, {"disk": "10MB"}),
}


@pytest.fixture
def cluster(start_cluster):
    """With scratch space, which dask must ask HTCondor for."""
    return start_cluster('[[nodes]]\nnames = "n[1-2]"\nhardware = { cpus = 4, memory = "8G", scratch = "1G" }\n')


@pytest.fixture(params=CLUSTERS)
def dialect(request):
    return request.param


@pytest.fixture
def pool(cluster, dialect, monkeypatch):
    become_user_of(cluster, dialect, monkeypatch)
    kind, options = CLUSTERS[dialect]
    on_loopback = {
        "interface": "lo",
        "scheduler_options": {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
        "worker_extra_args": ["--dashboard-address", "127.0.0.1:0"],
    }
    with kind(
        cores=2, processes=1, memory="2GiB", nanny=False, death_timeout=PATIENCE, **on_loopback, **options
    ) as made:
        yield made


def test_a_worker_computes_fails_and_is_missed_when_cancelled(cluster, dialect, pool):
    pool.scale(1)
    with Client(pool) as client:
        client.wait_for_workers(1, timeout=PATIENCE)
        (job,) = cluster.jobs()
        # For Grid Engine dask asks for no cpus or memory.
        if dialect != "gridengine":
            assert job["cpus"] == 2
            assert job["memory_mb"] == pytest.approx(2048, rel=0.05)
        assert client.submit(os.getenv, "ALLOT_NODE").result(PATIENCE) == job["nodes"][0]
        assert client.gather(client.map(operator.neg, range(5))) == [0, -1, -2, -3, -4]
        with pytest.raises(ZeroDivisionError):
            client.submit(operator.truediv, 1, 0).result(PATIENCE)
        cluster.allot("cancel", job["id"])
        wait_until(lambda: not client.nthreads(), "dask to miss its worker")


def test_closing_cancels_jobs_that_still_wait(cluster, pool):
    """Running workers would leave by themselves, which proves nothing."""
    cluster.allot("drain", "n1", "n2")
    pool.scale(jobs=2)
    wait_until(lambda: sum(job.job_id is not None for job in list(pool.workers.values())) == 2, "two submissions")
    pool.close()
    assert [job["state"] for job in cluster.jobs()] == ["cancelled"] * 2


def test_its_script_draws_no_warning(cluster, dialect, pool):
    script = cluster.write("worker.job", pool.job_script())
    assert "warning" not in cluster.allot("submit", "--dialect", dialect, "--check", script).stderr
