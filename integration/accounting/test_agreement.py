"""Every listing tells the same story, which is the one that was charged, and no command succeeds without effect."""

import getpass
import re

import pytest

from harness import SMALL_SITE, Cluster

SITE = f"""
default_memory_per_cpu = "512M"
{SMALL_SITE}
[[queues]]
name = "main"
default_time = "1h"

[fairshare.shares]
"ml/{getpass.getuser()}" = 1
"""


@pytest.fixture
def site(start_cluster):
    return start_cluster(SITE)


def said(cluster: Cluster, dialect: str, line: str) -> str:
    return cluster.shell(f'eval "$(allot env {dialect})"; {line}').stdout


def test_a_job_is_listed_under_the_project_that_pays(site):
    ran = site.wait_for(site.submit("--", "true"))["id"]
    held, cancelled = site.submit("--hold", "--", "true"), site.submit("--hold", "--", "true")
    site.allot("cancel", cancelled)
    assert [row["account"] for row in site.listing("usage", "--by", "account")] == ["ml"]
    assert [job["account"] for job in site.jobs()] == ["ml"] * 3
    assert said(site, "slurm", "sacct -nPX -A ml -o jobid").split() == [ran, held, cancelled]
    assert said(site, "slurm", "squeue -h -A ml -o '%i %a'").split() == [held, "ml"]
    assert said(site, "torque", "qselect -A ml").startswith(held)
    assert "project      ml" in said(site, "gridengine", f"qacct -P ml -j {ran}")
    assert said(site, "lsf", "bjobs -noheader -P ml -o jobid").split() == [held]
    assert said(site, "htcondor", "condor_q -af AcctGroup") == "ml\n"

    site.apply(SITE.replace("ml/", "vision/"))
    assert [job["account"] for job in site.jobs()] == ["ml", "vision", "ml"]


def test_the_sites_default_memory_is_what_a_job_asks_for(site):
    job = site.submit("--hold", "--cpus", 2, "--", "true")
    assert site.job(job)["memory_mb"] == 1024
    assert said(site, "slurm", f"sacct -nPX -j {job} -o reqmem") == "1G\n"
    assert "MinMemoryCPU=512M" in said(site, "slurm", f"scontrol show job {job}")
    assert "Resource_List.mem = 1gb" in said(site, "torque", f"qstat -f {job}")
    assert said(site, "htcondor", "condor_q -af RequestMemory") == "1024\n"
    site.allot("release", job)
    assert site.wait_for(job)["memory_mb"] == 1024
    assert said(site, "slurm", f"sacct -nPX -j {job} -o reqmem") == "1G\n"


def test_a_finished_array_has_the_time_limit_of_its_tasks(site):
    array = site.submit("--array", "1-2", "--", "true")
    site.allot("wait", array)
    assert {task["time_limit_s"] for task in site.jobs(array)} == {3600}
    assert re.search(r"Time limit +1h\n", site.allot("status", array).stdout)


def test_a_job_that_ran_out_of_memory_has_one_peak(site):
    job = site.submit("--memory", "64M", "--", "python3", "-c", "import time; x = b'x' * (300 << 20); time.sleep(600)")
    site.wait_for(job, "failed")
    peaks = re.findall(r"(?:its peak was|Peak memory) +(\S+)", site.allot("status", job).stdout)
    assert len(peaks) == 2
    assert peaks[0] == peaks[1]


def test_the_accounts_cover_every_attempt(site):
    job = site.submit_shell('[ "$ALLOT_ATTEMPT" = 2 ] || { sleep 1.1; false; }', "--retries", 1, "--cpus", 2)
    site.wait_for(job, "completed")
    (usage,) = site.listing("usage")

    def sacct(options: str) -> list[list[str]]:
        lines = said(site, "slurm", f"sacct -nPX -j {job} -o state,restarts,cputimeraw {options}").split()
        return [line.split("|") for line in lines]

    each, (summed,) = sacct("-D"), sacct("")
    assert [row[:2] for row in each] == [["REQUEUED", "0"], ["COMPLETED", "1"]]
    assert sacct("-D -s RQ") == each[:1]
    assert int(summed[2]) == sum(int(row[2]) for row in each) >= 2
    # Each of two attempts on two cpus loses less than a second to rounding.
    assert 0 <= usage["cpu_hours"] * 3600 - int(summed[2]) < 4
    report = said(site, "slurm", f"seff {job}")
    assert "Attempts: 2" in report
    assert "Wall-clock time: 00:00:00" not in report
    assert re.findall(r"exit_status +(\d+)", said(site, "gridengine", f"qacct -j {job}")) == ["1", "0"]
    assert "2 attempts" in site.allot("status", job).stdout


def test_a_job_that_waits_again_keeps_its_count_of_starts(site):
    job = site.wait_for(site.submit("--", "true"))["id"]
    site.allot("drain", "n[1-2]")
    site.allot("requeue", job)
    assert "Restarts=1" in said(site, "slurm", f"scontrol show job {job}")
    assert said(site, "htcondor", "condor_q -af NumJobStarts") == "1\n"
    assert said(site, "slurm", f"sacct -nPXD -j {job} -o state").split() == ["REQUEUED", "PENDING"]


@pytest.mark.parametrize("setting", ["Priority=100000", "Nice=-100", "QOS=high"])
def test_an_update_that_could_not_let_a_job_pass_is_refused(site, setting):
    job = site.submit("--hold", "--", "true")
    before = site.job(job)
    site.use_dialect("slurm")
    assert site.run("scontrol", "update", f"JobId={job}", setting, check=False).returncode == 1
    assert site.job(job) == before


def test_a_reservation_that_would_not_repeat_is_refused(site):
    site.use_dialect("slurm")
    done = site.shell("scontrol create reservation Duration=60 Nodes=ALL Flags=MAINT,WEEKLY", check=False)
    assert "WEEKLY" in done.stderr
    assert site.listing("maintenance", "list") == []


@pytest.mark.parametrize(
    ("dialect", "line", "warns"),
    [
        ("slurm", "sbatch -H --qos=high --wrap true", True),
        ("slurm", "sbatch -H --qos=normal --wrap true", False),
        ("slurm", "sbatch -H --contiguous --wrap true", True),
        ("slurm", "sbatch -H -M elsewhere --wrap true", True),
        ("torque", "echo true | qsub -h -l qos=high", True),
        ("gridengine", "echo true | qsub -h -soft -l ssd", True),
        ("lsf", "bsub -H -G staff true", True),
        ("htcondor", "printf 'executable = /bin/true\\nrank = Memory\\nqueue\\n' | condor_submit", True),
    ],
)
def test_a_wish_that_is_not_heeded_is_accepted_with_a_warning(site, dialect, line, warns):
    assert ("has no effect" in said(site, dialect, f"{line} 2>&1")) == warns
    (job,) = site.jobs()
    assert job["labels"]
