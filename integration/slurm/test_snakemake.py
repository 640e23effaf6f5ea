"""Snakemake with its Slurm executor, unmodified."""

import csv
import signal

import pytest

from harness import PATIENCE, wait_until
from harness.clients import become_user_of
from harness.tiers import long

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

rule pair:
    input: "1.half", "2.half"

# The plugin has each task of an array clear the first one's output, so none may write before all have begun.
rule half:
    output: "{n}.half"
    resources: mem_mb=1000
    shell: "touch {wildcards.n}.began; until [ -e 1.began -a -e 2.began ]; do sleep 0.1; done; "
           "echo $SLURM_ARRAY_TASK_ID > {output}"

rule busy:
    resources: mem_mb=1000
    run:
        import time
        ballast = b"x" * (200 << 20)
        until = time.process_time() + 1
        while time.process_time() < until:
            pass

rule broken:
    shell: "exit 3"

rule endless:
    shell: "touch began; sleep 600"
"""


@pytest.fixture
def snakemake(cluster, monkeypatch):
    become_user_of(cluster, "slurm", monkeypatch)
    cluster.write("Snakefile", WORKFLOW)
    return lambda target, *options: cluster.spawn(*SNAKEMAKE.split(), target, *options)


def outcome(process):
    log = "".join(process.communicate(timeout=3 * PATIENCE))
    return process.returncode, log


def test_a_workflow_completes(cluster, snakemake):
    status, log = outcome(snakemake("total"))
    assert status == 0, log
    assert "sbatch: warning" not in log
    assert (cluster.work / "total").read_text() == "1 2\n2 2\n"
    assert [job["state"] for job in cluster.jobs()] == ["completed"] * 3


@long
def test_the_jobs_of_a_rule_run_as_one_array(cluster, snakemake):
    # It takes the state of the task with the array's number for that of all, and then waits for their files.
    status, log = outcome(snakemake("pair", "--slurm-array-jobs=half", f"--latency-wait={PATIENCE:.0f}"))
    assert status == 0, log
    assert sorted(path.read_text() for path in cluster.work.glob("*.half")) == ["1\n", "2\n"]
    cluster.wait_for_count("1", "completed", 2)
    listing = cluster.run("sacct", "-nPX", "-o", "jobid,state").stdout
    assert listing.split() == ["1_1|COMPLETED", "1_2|COMPLETED"]


@long
def test_the_efficiency_report_has_what_each_rule_used(cluster, snakemake):
    status, log = outcome(snakemake("busy", "--slurm-efficiency-report"))
    assert status == 0, log
    (report,) = cluster.work.glob("efficiency_report_*.csv")
    (step,) = csv.DictReader(report.read_text().splitlines())
    assert (step["JobID"], step["RuleName"], float(step["RequestedMem_MB"])) == ("1.0", "rule_busy", 1000)
    assert float(step["TotalCPU_sec"]) >= 1
    assert float(step["CPU Efficiency (%)"]) > 0
    assert 20 <= float(step["Memory Usage (%)"]) < 100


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
