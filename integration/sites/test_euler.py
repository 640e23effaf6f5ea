"""Euler VI, through bsub."""

import re

import pytest

from harness import site_text
from harness.submitters import bsub

SITE = site_text("euler")
NEW = {"new1", "new2", "new3"}


def in_phase(phase, portion=0.1):
    return SITE.replace("open-beta", phase).replace("portion = 0.1", f"portion = {portion}")


@pytest.fixture
def euler(start_site):
    return start_site("euler", "lsf")


@pytest.fixture
def hosts_of(euler):
    return lambda line, **how: set(euler.wait_for(bsub(euler, line, **how), "completed")["nodes"])


def refusal(euler, line, **how):
    result = euler.shell(f"bsub {line}", check=False, **how)
    assert (result.returncode, result.stdout) == (255, "")
    assert result.stderr.endswith("Job not submitted.\n")
    return result.stderr


def test_e2_beta_and_the_model_ask_for_the_new_nodes_and_stable_avoids_them(euler, hosts_of):
    assert hosts_of("-R beta true") <= NEW
    assert hosts_of('-R "select[model==EPYC_7742]" true') <= NEW
    assert not hosts_of("-R stable true") & NEW
    assert set(euler.shell("bhosts -noheader -o hname -R 'select[model==EPYC_7742]'").stdout.split()) == NEW


def test_e1_the_phases_let_in_more_and_more_jobs(euler, hosts_of, amy, bob):
    euler.allot("drain", "old[1-4]", admin=True)
    euler.apply(in_phase("closed-beta"))
    assert hosts_of("-R beta true", user=amy) <= NEW
    assert "testers" in refusal(euler, "-R beta true", user=bob)

    euler.apply(in_phase("open-beta"))
    assert hosts_of("-R beta true", user=bob) <= NEW
    plain, stable = bsub(euler, "true"), bsub(euler, "-R stable true")
    euler.why_waiting(plain)

    euler.apply(in_phase("gradual", 1))
    assert set(euler.wait_for(plain, "completed")["nodes"]) <= NEW
    euler.why_waiting(stable)

    euler.apply(in_phase("production"))
    assert set(euler.wait_for(stable, "completed")["nodes"]) <= NEW


def test_e3_after_the_rollout_beta_jobs_are_told_why_they_cannot_run(euler):
    held = bsub(euler, "-H -R beta true")
    euler.apply(re.sub(r"rollout = .*", "", SITE))
    euler.run("bresume", held)
    assert "rollout" in euler.run("bjobs", "-p").stdout
    assert "rollout" in refusal(euler, "-R beta true")


def test_e4_a_job_gets_a_single_new_node_unless_it_says_otherwise(euler, hosts_of):
    gate = euler.gate()
    euler.wait_for(bsub(euler, f'-R beta -n 192 -R "span[ptile=64]" {gate.wait}'), "running")
    assert len(hosts_of('-R beta -n 128 -R "span[ptile=64]" true')) == 2
    whole = bsub(euler, "-R beta -n 128 true")
    euler.why_waiting(whole)
    gate.open()
    assert len(euler.wait_for(whole, "completed")["nodes"]) == 1
    spread = bsub(euler, """-R beta -n 256 -R "span[ptile=128]" 'echo $LSB_MCPU_HOSTS'""")
    assert re.fullmatch(r"new\d 128 new\d 128\n", euler.output(spread))


def test_e5_an_old_mpi_works_on_one_new_node_only(euler, hosts_of):
    old, new = {"LOADEDMODULES": "openmpi/3.0.1"}, {"LOADEDMODULES": "openmpi/4.0.2"}
    wide = '-R beta -n 256 -R "span[ptile=128]" true'
    assert "Load openmpi/4.0.2" in refusal(euler, wide, env=old)
    assert len(hosts_of("-R beta -n 128 true", env=old)) == 1
    assert len(hosts_of(wide, env=new)) == 2


def test_e6_broken_software_is_refused_or_kept_off_however_it_is_submitted(euler):
    euler.write("job.sh", "#!/bin/sh\nmodule load abaqus/6.14-1\ntrue\n")
    for form in ("< job.sh", "job.sh", "./job.sh", "-E true < job.sh", "'module load abaqus/6.14-1; true'"):
        assert "Load abaqus/2018, or submit with -R stable." in refusal(euler, f"-R beta {form}")
    euler.apply(in_phase("production"))
    euler.allot("drain", "old[1-4]", admin=True)
    job = bsub(euler, "< job.sh")
    assert "abaqus" in euler.why_waiting(job)
    euler.allot("resume", "old[1-4]", admin=True)
    assert not NEW & set(euler.wait_for(job, "completed")["nodes"])
