"""A listing needs about as much memory for a long queue as for a short one."""

import sys

import pytest

from harness.sanitizers import sanitizers

TASKS = 60_000
NAME = "n" * 200

# Prints the peak memory of a shell line, in megabytes.
MEASURE = """
import resource, subprocess, sys
subprocess.run(["bash", "-c", sys.argv[1]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""


@pytest.fixture(scope="module")
def crowded(start_shared_cluster):
    """An array that is held, and another that was cancelled."""
    cluster = start_shared_cluster()
    held, cancelled = (cluster.submit("--hold", "--name", NAME, "--array", f"1-{TASKS}", "--", "true") for _ in "ab")
    cluster.allot("cancel", cancelled)
    assert held == "1"
    return cluster


def peak_of(cluster, dialect, line):
    return int(cluster.run(sys.executable, "-c", MEASURE, f'eval "$(allot env {dialect})"; {line} > listed').stdout)


@pytest.mark.parametrize(
    ("dialect", "line", "first", "last"),
    [
        ("slurm", "squeue -r -h -S -K -o '%K %j%j%j%j'", f"{TASKS} ", "1 "),
        ("gridengine", "qstat -g d -xml -r", "<tasks>1<", f"<tasks>{TASKS}<"),
        ("lsf", "bjobs -json -o 'jobindex name name name name'", '"JOBINDEX":"1"', f'"JOBINDEX":"{TASKS}"'),
        ("htcondor", "condor_q -af:h ProcId JobBatchName JobBatchName Cmd JobBatchName", "\n0 ", f"\n{TASKS - 1} "),
        ("htcondor", "condor_history -af ProcId JobBatchName JobBatchName JobBatchName", "0 ", f"\n{TASKS - 1} "),
    ],
)
def test_rows_that_must_be_sorted_or_counted_are_not_kept_in_memory(crowded, dialect, line, first, last):
    idle = peak_of(crowded, dialect, "allot status")
    peak = peak_of(crowded, dialect, line)
    text = (crowded.work / "listed").read_text()
    assert text.count(NAME) >= TASKS
    assert text.index(first) < text.rindex(last)
    assert len(text) > 30 << 20
    assert peak < idle + 25 or sanitizers()  # those keep what was freed


@pytest.fixture(scope="module")
def bulky(start_shared_cluster):
    """Held jobs whose arguments come to 50 MB."""
    cluster = start_shared_cluster()
    for _ in range(100):
        cluster.submit("--hold", "--name", "bulky", "--", "true", *["x" * 100_000] * 5)
    return cluster


@pytest.mark.parametrize(
    ("dialect", "line"),
    [
        ("slurm", "allot status"),
        ("slurm", "allot status --json"),
        ("slurm", "squeue"),
        ("slurm", "squeue --json"),
        ("slurm", "sacct"),
        ("slurm", "sacct --json"),
        ("slurm", "scontrol show job"),
        ("torque", "qstat"),
        ("gridengine", "qstat -f"),
        ("gridengine", "qstat -j bulky"),
        ("lsf", "bjobs"),
        ("htcondor", "condor_q -af JobBatchName"),
    ],
)
def test_jobs_are_not_kept_in_memory(bulky, dialect, line):
    idle = peak_of(bulky, dialect, "allot nodes")
    peak = peak_of(bulky, dialect, line)
    assert (bulky.work / "listed").read_text().count("bulky") == 100
    assert peak < idle + 25 or sanitizers()
