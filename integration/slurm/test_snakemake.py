"""Snakemake with its Slurm executor, unmodified."""

import signal

import pytest

from harness import PATIENCE, wait_until
from harness.clients import become_user_of

pytestmark = pytest.mark.slow

SNAKEMAKE = "snakemake --executor slurm --jobs 4 --slurm-init-seconds-before-status-checks 1 --latency-wait 1"

WORKFLOW = """
rule total:
    input: expand("{n}.part", n=[1, 2])
    output: "total"
    shell: "cat {input} > {output}"

rule part:
    output: "{n}.part"
    threads: 2
    resources: mem_mb=1000, runtime=5
    shell: "echo {wildcards.n} $SLURM_CPUS_PER_TASK > {output}"

rule broken:
    shell: "exit 3"

rule endless:
    shell: "touch began; sleep 600"
"""


@pytest.fixture
def snakemake(cluster, monkeypatch):
    become_user_of(cluster, "slurm", monkeypatch)
    cluster.write("Snakefile", WORKFLOW)
    return lambda target: cluster.spawn(*SNAKEMAKE.split(), target)


def outcome(process):
    log = "".join(process.communicate(timeout=3 * PATIENCE))
    return process.returncode, log


def test_a_workflow_completes(cluster, snakemake):
    status, log = outcome(snakemake("total"))
    assert status == 0, log
    assert "sbatch: warning" not in log
    assert (cluster.work / "total").read_text() == "1 2\n2 2\n"
    assert [job["state"] for job in cluster.jobs()] == ["completed"] * 3


def test_a_failure_is_seen_as_such(snakemake):
    status, log = outcome(snakemake("broken"))
    assert status == 1
    assert "SLURM status is: 'FAILED'" in log


def test_a_cancellation_is_seen_as_such(cluster, snakemake):
    process = snakemake("endless")
    wait_until((cluster.work / "began").exists, "the rule to begin")
    cluster.run("scancel", "1")
    assert "SLURM status is: 'CANCELLED'" in outcome(process)[1]


def test_interrupting_it_cancels_its_jobs(cluster, snakemake):
    process = snakemake("endless")
    wait_until((cluster.work / "began").exists, "the rule to begin")
    process.send_signal(signal.SIGINT)
    outcome(process)
    cluster.wait_for("1", "cancelled")
