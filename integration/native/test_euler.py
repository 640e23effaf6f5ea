"""Euler VI: bringing new nodes in by phases, and keeping broken software off them."""

import re

import pytest

from harness import site_text

SITE = site_text("euler")
NEW = {"new1", "new2", "new3"}


def in_phase(phase, portion=0.1):
    return SITE.replace("open-beta", phase).replace("portion = 0.1", f"portion = {portion}")


@pytest.fixture
def euler(start_cluster):
    return start_cluster(SITE)


def nodes_of(cluster, *arguments, **how):
    return set(cluster.wait_for(cluster.submit(*arguments, **how), "completed")["nodes"])


def test_in_closed_beta_only_testers_who_ask_get_the_new_nodes(start_cluster, amy, bob):
    euler = start_cluster(in_phase("closed-beta"))
    assert nodes_of(euler, "--on", "beta", "--", "true", user=amy) <= NEW
    assert "testers" in euler.refused("submit", "--on", "beta", "--", "true", user=bob)
    euler.allot("drain", "old[1-4]")
    assert "beta" in euler.why_waiting(euler.submit("--", "true", user=amy))


def test_in_open_beta_anyone_who_asks_does(euler):
    euler.allot("drain", "old[1-4]")
    waiting = [euler.submit(*options, "--", "true") for options in ([], ["--on", "stable"])]
    for selector in ("beta", "model==EPYC_7742"):
        assert nodes_of(euler, "--on", selector, "--", "true") <= NEW
    for job in waiting:
        euler.why_waiting(job)
    euler.allot("resume", "old[1-4]")
    for job in waiting:
        assert not NEW & set(euler.wait_for(job, "completed")["nodes"])


def test_in_the_gradual_phase_a_portion_of_other_jobs_does(start_cluster):
    euler = start_cluster(in_phase("gradual", 0.2))
    euler.allot("drain", "old[1-4]")
    stable = euler.submit("--on", "stable", "--", "true")
    jobs = euler.submit("--each-line", euler.write("lines", f"{euler.gate().wait}\n" * 100)).split()

    def admitted():
        return {job["id"] for job in euler.jobs(*jobs) if job["state"] == "running"}

    few = admitted()
    assert 8 <= len(few) <= 32
    euler.apply(in_phase("gradual", 0.6))
    assert 45 <= len(admitted()) <= 75
    euler.why_waiting(stable)


def test_in_production_stable_jobs_run_there_and_later_beta_jobs_cannot(euler):
    euler.allot("drain", "old[1-4]")
    stable = euler.submit("--on", "stable", "--", "true")
    euler.apply(in_phase("production"))
    assert set(euler.wait_for(stable, "completed")["nodes"]) <= NEW

    beta = euler.submit("--hold", "--on", "beta", "--", "true")
    report = euler.apply(re.sub(r"rollout = .*", "", SITE))
    assert re.search(rf"\b{beta}\b.*beta", report.stdout + report.stderr)
    euler.allot("release", beta)
    assert "rollout" in euler.why_waiting(beta)
    assert "rollout" in euler.refused("submit", "--on", "beta", "--", "true")
    assert nodes_of(euler, "--on", "stable", "--", "true") <= NEW


def test_a_job_that_fits_one_new_node_is_not_spread_unless_it_says_so(euler):
    gate = euler.gate()
    euler.start(gate, "--on", "beta", "--nodes", 3, "--cpus", 64)
    assert len(nodes_of(euler, "--on", "beta", "--tasks", 128, "--tasks-per-node", 64, "--", "true")) == 2
    whole = euler.submit("--on", "beta", "--tasks", 128, "--", "true")
    euler.why_waiting(whole)
    gate.open()
    assert len(euler.wait_for(whole, "completed")["nodes"]) == 1
    assert len(nodes_of(euler, "--on", "beta", "--tasks", 256, "--tasks-per-node", 128, "--", "true")) == 2


def test_an_old_mpi_is_refused_across_the_new_nodes_only(euler):
    old, new = {"LOADEDMODULES": "gcc/8.2.0:openmpi/3.0.1"}, {"LOADEDMODULES": "openmpi/4.0.2"}
    for spread in (["--nodes", 2], ["--tasks", 129]):
        assert "Load openmpi/4.0.2, or stay on one node." in euler.refused(
            "submit", "--on", "beta", *spread, "--", "true", env=old
        )
    assert euler.jobs() == []
    assert len(nodes_of(euler, "--on", "beta", "--tasks", 128, "--", "true", env=old)) == 1
    assert len(nodes_of(euler, "--on", "beta", "--nodes", 2, "--", "true", env=new)) == 2
    assert len(nodes_of(euler, "--on", "stable", "--nodes", 2, "--", "true", env=old)) == 2


def test_software_known_to_fail_is_refused_or_kept_off(start_cluster):
    euler = start_cluster(in_phase("production"))
    script = euler.write("job.sh", "#!/bin/sh\nmodule load gcc abaqus/6.14-1\ntrue\n")
    on_new = ("submit", "--on", "model==EPYC_7742")
    assert "Load abaqus/2018, or submit with -R stable." in euler.refused(*on_new, script)
    assert "Load intel/19.1.0." in euler.refused(*on_new, "--", "true", env={"LOADEDMODULES": "intel/18.0.1"})
    assert euler.jobs() == []

    euler.allot("drain", "old[1-4]")
    job = euler.submit(script)
    assert "abaqus" in euler.why_waiting(job)
    euler.allot("resume", "old[1-4]")
    assert not NEW & set(euler.wait_for(job, "completed")["nodes"])
